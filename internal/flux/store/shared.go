package store

import (
	"fmt"
	"slices"

	"github.com/hpafix/hpafix/internal/flux/patch"
	"github.com/hpafix/hpafix/internal/flux/repository"
)

// A slot is the place of one release's patches. Several clusters, or Kustomizations, may build the same
// release from one folder.
type slot struct {
	// kustomization is the folder's kustomization.yaml, or "".
	kustomization string
	release       string
}

func slotOf(r repository.Release) slot {
	if r.Kustomization == nil {
		return slot{release: keyOf(r)}
	}
	return slot{kustomization: r.Kustomization.File, release: keyOf(r)}
}

// SharesPatchesWith reports whether two changes go to one entry of one file.
func (c *Change) SharesPatchesWith(other *Change) bool {
	return slotOf(c.Release) == slotOf(other.Release)
}

// WithoutConflicts returns the changes for which every release in the same slot needs the same block. It returns an
// error for each change that conflicts with another, and for each stale one that shares its slot with an unchecked
// release.
func WithoutConflicts(builds []*repository.Build, changes []*Change) (agreed []*Change, refusals []error) {
	planned := map[slot][]*Change{}
	for _, change := range changes {
		planned[slotOf(change.Release)] = append(planned[slotOf(change.Release)], change)
	}
	releases := map[slot]int{}
	for _, b := range builds {
		for _, r := range b.Releases {
			releases[slotOf(r)]++
		}
	}
	for _, change := range changes {
		r := change.Release
		sharers := planned[slotOf(r)]
		differs := func(other *Change) bool { return !patch.Same(other.Block, change.Block) }
		switch {
		case slices.ContainsFunc(sharers, differs):
			refusals = append(refusals,
				fmt.Errorf("%s: the clusters or Kustomizations that share %s need different patches; give each a "+
					"folder of its own, with a kustomization.yaml that lists this one under resources",
					r.Origin(), r.Kustomization.Path()))
		case len(sharers) == releases[slotOf(r)]:
			agreed = append(agreed, change)
		case change.Stale:
			refusals = append(refusals,
				fmt.Errorf("%s: it shares %s with a release that has failed or is skipped, and that would get its "+
					"patches too; fix that one, or give each a folder of its own", r.Origin(), r.Kustomization.Path()))
		}
	}
	return agreed, refusals
}
