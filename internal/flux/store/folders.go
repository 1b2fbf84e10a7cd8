package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hpafix/hpafix/internal/flux/patch"
	"github.com/hpafix/hpafix/internal/flux/repository"
)

// Folders is the Store of `flux --path`: a transformer file in each folder that needs one.
type Folders struct {
	Repository *repository.Repository
	// Paths are the folders that the clusters were bootstrapped with.
	Paths []string

	lock     sync.Mutex
	listings map[string]*listing // by kustomization.yaml
}

// ListedTransformer returns the transformer file that a kustomization.yaml lists and hpafix wrote, or "".
func ListedTransformer(kustomization string) string {
	l, err := readListing(kustomization)
	if err != nil || !l.isListed {
		return ""
	}
	return l.file
}

func (f *Folders) listingOf(k *repository.Kustomization) (*listing, error) {
	f.lock.Lock()
	defer f.lock.Unlock()
	if f.listings == nil {
		f.listings = map[string]*listing{}
	}
	if f.listings[k.File] == nil {
		l, err := readListing(k.File)
		if err != nil {
			return nil, err
		}
		f.listings[k.File] = l
	}
	return f.listings[k.File], nil
}

// checkWritable returns an error if hpafix cannot put a transformer file in a Kustomization's folder.
func (f *Folders) checkWritable(k *repository.Kustomization) error {
	switch {
	case k.File == "":
		return fmt.Errorf("%s has no kustomization.yaml, and Flux would take hpafix's file for a resource; "+
			"run `kustomize create --autodetect --recursive` there, and take out what .sourceignore lists",
			k.Path())
	case !f.Repository.Holds(k.File):
		return fmt.Errorf("%s is not in this repository; run hpafix in its own", filepath.Dir(k.File))
	}
	return nil
}

// Plan implements Store.
func (f *Folders) Plan(r *repository.Rendered) (*Change, error) {
	if refusal := f.checkWritable(r.Kustomization); refusal != nil {
		change, err := entries(nil).plan(r)
		if err == nil && len(change.Block) > 0 {
			return nil, fmt.Errorf("it needs patches, but %w", refusal)
		}
		return change, err
	}
	l, err := f.listingOf(r.Kustomization)
	if err != nil {
		return nil, err
	}
	return l.entries.plan(r)
}

// Propose implements Store.
func (f *Folders) Propose(ctx context.Context, builds []*repository.Build, changes []*Change) (Proposal, error) {
	folders := map[string]*repository.Kustomization{}
	for _, b := range builds {
		for _, k := range b.Kustomizations {
			if f.checkWritable(k) == nil {
				folders[k.File] = k
			}
		}
	}
	var p Proposal
	for _, file := range slices.Sorted(maps.Keys(folders)) {
		l, err := f.listingOf(folders[file])
		if err != nil { // Plan has already returned this error for the folder's releases.
			continue
		}
		wanted := f.stillNeeded(ctx, builds, folders[file], l.entries)
		for _, change := range changes {
			if change.Release.Kustomization.File == file {
				wanted.put(change)
			}
		}
		files, err := l.filesFor(wanted)
		if err != nil {
			return p, err
		}
		p.Files = append(p.Files, files...)
		for _, changed := range files {
			if changed.Name == l.file {
				p.Diff += diff(changed.ShortName(), changed.Before, changed.After)
			}
		}
	}
	return p, nil
}

// stillNeeded returns the stored entries of a folder, without those of releases that are no longer in it.
func (f *Folders) stillNeeded(
	ctx context.Context, builds []*repository.Build, k *repository.Kustomization, stored entries,
) entries {
	keys := map[string]bool{}
	names := map[string]bool{}
	hasFailures := false
	for _, b := range builds {
		hasFailures = hasFailures || len(b.Failures) > 0
		for _, r := range b.Releases {
			if r.Kustomization.File == k.File {
				keys[keyOf(r)] = true
				names[r.AsBuilt.Name] = true
			}
		}
	}
	needed := entries{}
	for key, e := range stored {
		isNeeded := keys[key]
		if !isNeeded && names[path.Base(key)] {
			// The entry is for the same name in another namespace. It may belong to a Kustomization that failed to
			// build, or to a cluster that was not named.
			isNeeded = hasFailures || f.Repository.CheckNoOtherClusterApplies(ctx, builds, k) != nil
		}
		if isNeeded {
			needed[key] = e
		}
	}
	return needed
}

// Prove implements Store. It walks the clusters again, with the files changed in memory.
func (f *Folders) Prove(ctx context.Context, files []File, changes []*Change) error {
	reached, err := f.postRenderersWith(ctx, files)
	if err != nil {
		return err
	}
	var errs []error
	for _, change := range changes {
		r := change.Release
		want := change.chain.With(change.Block)
		if got, isBuilt := reached[placeOf(r)]; !isBuilt || !patch.Same(got, want) {
			errs = append(errs,
				fmt.Errorf("%s would not get its patches from %s as they are: something else there changes "+
					"postRenderers after hpafix's file, or includes a folder with such a file",
					r, r.Kustomization.Path()))
		}
		delete(reached, placeOf(r))
	}
	if len(files) > 0 && len(reached) > 0 {
		errs = append(errs, f.proveUnchanged(ctx, reached))
	}
	return errors.Join(errs...)
}

// proveUnchanged returns an error if a new patch would reach a release that has no change, because it was skipped or
// has failed. after holds the post-renderers that those releases would have once the files are written.
func (f *Folders) proveUnchanged(ctx context.Context, after map[string][]any) error {
	before, err := f.postRenderersWith(ctx, nil)
	if err != nil {
		return err
	}
	for _, place := range slices.Sorted(maps.Keys(after)) {
		if !patch.Same(before[place], after[place]) {
			return fmt.Errorf("%s was not checked, and would get the patches of a folder that it includes", place)
		}
	}
	return nil
}

// placeOf returns a name for a release that is unique across all clusters.
func placeOf(r repository.Release) string { return r.Kustomization.Key() + ": " + r.String() }

// postRenderersWith returns the post-renderers that each release would have once the files are written, by placeOf.
func (f *Folders) postRenderersWith(ctx context.Context, files []File) (map[string][]any, error) {
	edits := repository.Edits{Files: map[string][]byte{}}
	for _, file := range files {
		edits.Files[file.Name] = file.After
	}
	renderers := map[string][]any{}
	for _, path := range f.Paths {
		builds, err := f.Repository.Walk(ctx, path, edits)
		if err != nil {
			return nil, err
		}
		for _, b := range builds {
			for _, r := range b.Releases {
				renderers[placeOf(r)], _ = r.Get("spec", "postRenderers").Any().([]any)
			}
		}
	}
	return renderers, nil
}
