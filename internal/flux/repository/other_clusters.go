package repository

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/hpafix/hpafix/internal/flux"
)

// A transformer file reaches every cluster that builds its folder. This file finds the clusters that the user has
// not named, and the Kustomizations that hpafix could not follow.

// CheckNoOtherClusterApplies returns an error if the folder of a Kustomization may also be applied in a way that the
// builds of the named clusters do not show.
func (r *Repository) CheckNoOtherClusterApplies(ctx context.Context, named []*Build, k *Kustomization) error {
	for _, b := range named {
		if unfollowed := b.unfollowedTo(k); unfollowed != nil {
			return fmt.Errorf("%s of %s may apply the same folder, and could not be followed; pass what it lacks "+
				"with --source or --with", unfollowed, b.Cluster)
		}
	}
	r.search.Do(func() { r.others = r.walkOthers(ctx, named) })
	for _, other := range r.others {
		if other.appliesFolderOf(k) {
			return fmt.Errorf("%s applies the same folder; pass --path %[1]s too, or list it in .sourceignore if no "+
				"cluster uses it", other.top)
		}
	}
	return ctx.Err()
}

// unfollowedTo returns a Kustomization that the walk could not follow, and that may lead to the folder of k, or nil.
func (b *Build) unfollowedTo(k *Kustomization) *Kustomization {
	for _, unfollowed := range b.unfollowed {
		if unfollowed.readOnDisk[k.File] {
			return unfollowed
		}
		if unfollowed.isFromAnotherRepositoryThan(k.home) {
			continue
		}
		for above := k; above != nil; above = above.parent {
			if flux.MayMatch(filepath.ToSlash(unfollowed.path), filepath.ToSlash(above.path)) {
				return unfollowed
			}
		}
	}
	return nil
}

// isFromAnotherRepositoryThan reports whether the source is certainly not the one that a cluster was bootstrapped from.
func (k *Kustomization) isFromAnotherRepositoryThan(cluster *Build) bool {
	source, err := k.home.find(k.spec.Get("sourceRef"), k.namespace)
	own := cluster.ownGitRepository()
	if err != nil || own == nil {
		return false
	}
	if source.Kind() != kindGit {
		// Another cluster may get this repository as an image or from a bucket. One that reads it from Git does not.
		return k.target == cluster
	}
	address := source.Get("spec", "url").Str()
	return !flux.HasPlaceholder(address) && !sameRepository(address, own.Get("spec", "url").Str())
}

// An otherCluster is what can be seen from a folder that no named cluster reads.
type otherCluster struct {
	top    string
	builds []*Build
}

func (c otherCluster) appliesFolderOf(k *Kustomization) bool {
	return slices.ContainsFunc(c.builds, func(b *Build) bool {
		readsFolder := func(other *Kustomization) bool { return other.readOnDisk[k.File] }
		return slices.ContainsFunc(b.Kustomizations, readsFolder) || b.unfollowedTo(k) != nil
	})
}

// hasRead reports whether any Kustomization of some builds has read the file at a path of its source.
func hasRead(builds []*Build, name string) bool {
	return slices.ContainsFunc(builds, func(b *Build) bool {
		all := slices.Concat(b.Kustomizations, b.unfollowed)
		return slices.ContainsFunc(all, func(k *Kustomization) bool { return k.readInSource[name] })
	})
}

// walkOthers treats as another cluster each folder that nothing else reads, and that leads to a Flux Kustomization
// or to a folder of a named cluster.
func (r *Repository) walkOthers(ctx context.Context, named []*Build) (others []otherCluster) {
	index := readIndex(r.content(r.Root, ""))
	var tops []*Kustomization
	isNamed := map[string]bool{}
	for _, b := range named {
		for _, k := range b.Kustomizations {
			isNamed[k.tree.kustomizationIn(k.path)] = true
			if k.parent == nil {
				tops = append(tops, k)
			}
		}
	}
	walkFrom := func(dir string) ([]*Build, error) {
		w := &walk{Repository: r, namedTops: tops}
		err := w.run(ctx, filepath.Join(r.Root, dir))
		return w.builds, err
	}

	starts := map[string]string{} // by top folder
	for _, start := range index.starts(isNamed) {
		isReadByOther := func(c otherCluster) bool { return hasRead(c.builds, start) }
		if hasRead(named, start) || slices.ContainsFunc(others, isReadByOther) {
			continue
		}
		other := otherCluster{top: filepath.ToSlash(filepath.Dir(start))}
		if starts[other.top] != "" || r.isLinkTo(other.top, tops) {
			continue
		}
		starts[other.top] = start
		var err error
		if other.builds, err = walkFrom(other.top); err != nil {
			// Flux may build what hpafix cannot, so go on from the Flux Kustomizations that the folder lists.
			for _, dir := range index.fluxFoldersBelow(start) {
				builds, _ := walkFrom(dir)
				other.builds = append(other.builds, builds...)
			}
		}
		// A folder that this one applies is no cluster of its own.
		others = slices.DeleteFunc(others, func(c otherCluster) bool { return hasRead(other.builds, starts[c.top]) })
		others = append(others, other)
	}
	return others
}

// isLinkTo reports whether a folder is one of some top folders under another name.
func (r *Repository) isLinkTo(dir string, tops []*Kustomization) bool {
	target, _ := realPath(filepath.Join(r.Root, dir))
	return slices.ContainsFunc(tops, func(top *Kustomization) bool { return filepath.Join(r.Root, top.path) == target })
}

// bootstrapsLike reports whether a Kustomization is the one that bootstraps a named cluster. That is often kept in a
// folder of its own, to be applied once by hand, and such a folder is no other cluster.
func (k *Kustomization) bootstrapsLike(top *Kustomization) bool {
	// A top folder has a name only if it applies itself, and then it is a cluster of its own.
	if k.parent.name != "" {
		return false
	}
	if k.path != top.path || k.name != cmp.Or(top.name, bootstrapSource) {
		return false
	}
	for _, field := range []string{"patches", "components", "postBuild", "kubeConfig"} {
		if !reflect.DeepEqual(k.spec.Get(field).Any(), top.spec.Get(field).Any()) {
			return false
		}
	}
	return true
}
