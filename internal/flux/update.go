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
)

// An Update works out the transformer files of a repository, for the clusters that share it.
type Update struct {
	*Repository
	// Paths are the folders that the clusters were bootstrapped with, and Builds are theirs, without hpafix's files.
	Paths  []string
	Builds []*Build

	lock   sync.Mutex
	stores map[string]*store // by folder on disk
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

func slotOf(r HelmRelease) slot { return slot{r.folder.dir, r.key()} }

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
func (u *Update) Files(changes []*Change) (files []FileChange, err error) {
	entries, names := map[string]map[string][]byte{}, map[string]map[string]bool{}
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
				names[r.folder.dir][r.asBuilt.Name] = true
			}
		}
	}
	for _, change := range changes {
		if at := slotOf(change.Release); entries[at.dir] != nil {
			entries[at.dir][at.release] = change.text
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(entries)) {
		// An entry for the same name in another namespace may be that of a cluster that was not given.
		maps.DeleteFunc(entries[dir], func(release string, text []byte) bool {
			return text == nil || !names[dir][filepath.Base(release)]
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
	type key struct {
		folder  *kustomization
		release string
	}
	wanted := map[key]*Change{}
	for _, change := range changes {
		wanted[key{change.Release.folder, change.Release.String()}] = change
	}
	var errs []error
	for i, path := range u.Paths {
		after, err := u.Walk(ctx, path, edited, false)
		if err != nil {
			return err
		}
		reached := map[string]any{}
		for _, r := range after.Releases {
			reached[r.folder.String()+r.String()] = r.Get("spec", "postRenderers").Any()
		}
		for _, r := range u.Builds[i].Releases {
			change := wanted[key{r.folder, r.String()}]
			if change == nil {
				continue
			}
			want := change.wanted
			if files == nil {
				want = change.stored
			}
			got, isBuilt := reached[r.folder.String()+r.String()]
			if list, _ := got.([]any); !isBuilt || !sameText(append([]any{}, list...), append([]any{}, want...)) {
				errs = append(errs,
					fmt.Errorf("%s would not get its patches from %s as they are: something else there changes "+
						"postRenderers after hpafix's file, or includes a folder with such a file", r, r.folder.path))
			}
		}
	}
	return errors.Join(errs...)
}
