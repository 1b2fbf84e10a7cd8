package flux

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
)

// An Update works out the transformer files of a repository, for the clusters that share it.
type Update struct {
	*Repository
	// Paths are the folders that the clusters were bootstrapped with, and Builds are theirs, without hpafix's files.
	Paths  []string
	Builds []*Build

	lock   sync.Mutex
	stores map[string]*store // by folder on disk
	// others are the repository's other clusters, once they have been looked for.
	others []*Build
	search sync.Once
}

// AlsoApplies returns a cluster of the repository that was not given, and that builds a release's folder, or "".
func (u *Update) AlsoApplies(ctx context.Context, r HelmRelease) string {
	return u.otherClusterOf(ctx, r.folder.dir)
}

func (u *Update) otherClusterOf(ctx context.Context, dir string) string {
	u.search.Do(func() { u.others = u.otherClusters(ctx, u.Builds) })
	for _, b := range u.others {
		if slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool {
			return b.files[filepath.Join(dir, name)]
		}) {
			return b.Cluster
		}
	}
	return ""
}

func (u *Update) storeOf(k *kustomization) (*store, error) {
	u.lock.Lock()
	defer u.lock.Unlock()
	if u.stores == nil {
		u.stores = map[string]*store{}
	}
	if u.stores[k.dir] == nil {
		kustomization, _ := k.tree.onDisk(k.tree.kustomizationIn(k.path))
		s, err := readStore(kustomization)
		if err != nil {
			return nil, err
		}
		u.stores[k.dir] = s
	}
	return u.stores[k.dir], nil
}

// unwritable says why a folder cannot hold a file, or returns nil.
func (u *Update) unwritable(k *kustomization) error {
	switch _, isInside := below(u.Root, k.dir); {
	case k.dir == "":
		return fmt.Errorf("%s has no kustomization.yaml, and Flux would take hpafix's file for a resource; "+
			"run `kustomize create --autodetect --recursive` there", k.path)
	case !isInside:
		return fmt.Errorf("%s is not in this repository; run hpafix in its own", k.dir)
	}
	return nil
}

// Plan changes nothing, and is safe for concurrent use.
func (u *Update) Plan(r *Rendered) (*Change, error) {
	if refusal := u.unwritable(r.folder); refusal != nil {
		change, err := new(Transformer).Plan(r)
		if err == nil && change.text != nil {
			return nil, fmt.Errorf("it needs patches, but %w", refusal)
		}
		return change, err
	}
	s, err := u.storeOf(r.folder)
	if err != nil {
		return nil, err
	}
	return s.Plan(r)
}

// A slot is the place of one release's patches. Several clusters, or Kustomizations, may build the same
// release from one folder.
type slot struct{ dir, release string }

func slotOf(r HelmRelease) slot {
	if r.folder == nil {
		return slot{"", r.key()}
	}
	return slot{r.folder.dir, r.key()}
}

// SharesPatchesWith reports whether two releases get their patches from one entry of one file.
func (r HelmRelease) SharesPatchesWith(other HelmRelease) bool { return slotOf(r) == slotOf(other) }

// Agree returns the changes that all releases of their slot agree on, and why each of the others is refused.
func (u *Update) Agree(changes []*Change) (agreed []*Change, refusals []error) {
	planned, users := map[slot][]*Change{}, map[slot]int{}
	for _, change := range changes {
		planned[slotOf(change.Release)] = append(planned[slotOf(change.Release)], change)
	}
	for _, b := range u.Builds {
		for _, r := range b.Releases {
			users[slotOf(r)]++
		}
	}
	for _, change := range changes {
		r := change.Release
		others := planned[slotOf(r)]
		switch {
		case slices.ContainsFunc(others, func(other *Change) bool { return !bytes.Equal(other.text, change.text) }):
			refusals = append(refusals,
				fmt.Errorf("%s: the clusters or Kustomizations that share %s need different patches; give each a "+
					"folder of its own, with a kustomization.yaml that lists this one under resources", r,
					r.folder.path))
		case len(others) < users[slotOf(r)] && change.Stale:
			refusals = append(refusals, fmt.Errorf("%s: it shares %s with a release that failed", r, r.folder.path))
		case len(others) == users[slotOf(r)]:
			agreed = append(agreed, change)
		}
	}
	return agreed, refusals
}

// Files returns what must be written for some changes. A release without a change keeps its patches.
func (u *Update) Files(ctx context.Context, changes []*Change) (files []FileChange, err error) {
	entries, names := map[string]map[string][]byte{}, map[string]map[string]bool{}
	isWhole := !slices.ContainsFunc(u.Builds, func(b *Build) bool { return len(b.Failures) > 0 })
	for _, b := range u.Builds {
		for _, k := range b.folders {
			if u.unwritable(k) != nil || entries[k.dir] != nil {
				continue
			}
			if s, err := u.storeOf(k); err == nil {
				entries[k.dir], names[k.dir] = s.texts(), map[string]bool{}
			}
		}
		for _, r := range b.Releases {
			if names[r.folder.dir] != nil {
				names[r.folder.dir][r.asBuilt.Name], names[r.folder.dir][r.key()] = true, true
			}
		}
	}
	for _, change := range changes {
		if at := slotOf(change.Release); entries[at.dir] != nil {
			entries[at.dir][at.release] = change.text
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(entries)) {
		maps.DeleteFunc(entries[dir], func(release string, text []byte) bool {
			if text == nil || names[dir][release] {
				return text == nil
			}
			// An entry for the same name in another namespace may be that of a build that was not seen.
			return !names[dir][filepath.Base(release)] || isWhole && u.otherClusterOf(ctx, dir) == ""
		})
		changed, err := u.stores[dir].changes(entries[dir])
		if err != nil {
			return nil, err
		}
		files = append(files, changed...)
	}
	return files, nil
}

// Prove walks the clusters with some files changed, and returns an error unless each release then has its block.
// With no files, it proves the stored blocks.
func (u *Update) Prove(ctx context.Context, files []FileChange, changes []*Change) error {
	edited := map[string][]byte{}
	for _, file := range files {
		edited[file.Name] = file.After
	}
	key := func(r HelmRelease) string { return r.folder.key() + r.String() }
	reached := map[string]any{}
	for _, path := range u.Paths {
		builds, err := u.Walk(ctx, path, edited, false)
		if err != nil {
			return err
		}
		for _, b := range builds {
			for _, r := range b.Releases {
				reached[key(r)] = r.Get("spec", "postRenderers").Any()
			}
		}
	}
	var errs []error
	for _, change := range changes {
		r, want := change.Release, change.wanted
		if files == nil {
			want = change.stored
		}
		got, isBuilt := reached[key(r)]
		if list, _ := got.([]any); !isBuilt || !sameText(append([]any{}, list...), append([]any{}, want...)) {
			errs = append(errs,
				fmt.Errorf("%s would not get its patches from %s as they are: something else there changes "+
					"postRenderers after hpafix's file, or includes a folder with such a file", r, r.folder.path))
		}
	}
	return errors.Join(errs...)
}
