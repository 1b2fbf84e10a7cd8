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

// CheckNoOtherClusterApplies returns an error if the folder of k may also be applied by a cluster that was not named,
// or by a Kustomization that could not be followed.
func (r *Repository) CheckNoOtherClusterApplies(ctx context.Context, named []*Build, k *Kustomization) error {
	for _, b := range named {
		if unfollowed := b.unfollowedTo(k); unfollowed != nil {
			return fmt.Errorf("%s of %s may apply the same folder, and could not be followed; pass what it lacks "+
				"with --source or --with", unfollowed, b.Cluster)
		}
	}
	r.othersOnce.Do(func() { r.others = r.walkOthers(ctx, named) })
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
		if k.mayBeReachedFrom(unfollowed.path) {
			return unfollowed
		}
	}
	return nil
}

// mayBeReachedFrom reports whether a path, which may hold placeholders, could be the path of k or of a Kustomization
// that leads to k.
func (k *Kustomization) mayBeReachedFrom(path string) bool {
	for above := k; above != nil; above = above.parent {
		if flux.MayMatch(filepath.ToSlash(path), filepath.ToSlash(above.path)) {
			return true
		}
	}
	return false
}

// isFromAnotherRepositoryThan reports whether the source of k is certainly not the repository that a cluster was
// bootstrapped from.
func (k *Kustomization) isFromAnotherRepositoryThan(cluster *Build) bool {
	source, err := k.home.find(k.spec.Get("sourceRef"), k.namespace)
	own := cluster.ownGitRepository()
	if err != nil || own == nil {
		return false
	}
	if source.Kind() != kindGit {
		// Another cluster may get this repository as an OCI artifact or from a bucket. The cluster that already reads
		// it from Git does not.
		return k.target == cluster
	}
	address := source.Get("spec", "url").Str()
	return !flux.HasPlaceholder(address) && !sameRepository(address, own.Get("spec", "url").Str())
}

// An otherCluster is a cluster that may exist although the user did not name it. Its top folder is one that no named
// cluster reads.
type otherCluster struct {
	// top is the top folder, and start is the file in it by which the cluster was found.
	start, top string
	builds     []*Build
	// listed holds the files that the top folder lists. It is set only if that folder was not built.
	listed []string
	// operatorPaths holds the folders that the Flux Operator applies in the cluster.
	operatorPaths []string
}

func (c otherCluster) appliesFolderOf(k *Kustomization) bool {
	if slices.Contains(c.listed, k.tree.kustomizationIn(k.path)) {
		return true
	}
	if slices.ContainsFunc(c.operatorPaths, k.mayBeReachedFrom) {
		return true
	}
	return slices.ContainsFunc(c.builds, func(b *Build) bool {
		readsFolder := func(other *Kustomization) bool { return other.readOnDisk[k.File] }
		return slices.ContainsFunc(b.Kustomizations, readsFolder) || b.unfollowedTo(k) != nil
	})
}

func (c otherCluster) hasRead(name string) bool {
	return hasRead(c.builds, name) || slices.Contains(c.listed, name)
}

// hasRead reports whether any Kustomization of the builds has read a file, given by its path in the source.
func hasRead(builds []*Build, name string) bool {
	return slices.ContainsFunc(builds, func(b *Build) bool {
		all := slices.Concat(b.Kustomizations, b.unfollowed)
		return slices.ContainsFunc(all, func(k *Kustomization) bool { return k.readInSource[name] })
	})
}

// walkOthers treats as another cluster each folder that nothing else reads, and that leads to a Flux Kustomization
// or to a folder of a named cluster.
func (r *Repository) walkOthers(ctx context.Context, named []*Build) (others []otherCluster) {
	progress := func(float64) {}
	if r.Progress != nil {
		var done func()
		progress, done = r.Progress("searching the repository for other clusters")
		defer done()
	}
	index := readIndex(r.content(r.Root, ""))
	var tops []*Kustomization
	isOfNamedCluster := map[string]bool{}
	for _, b := range named {
		for _, k := range b.Kustomizations {
			isOfNamedCluster[k.tree.kustomizationIn(k.path)] = true
			if k.parent == nil {
				tops = append(tops, k)
			}
		}
	}
	starts := index.starts(isOfNamedCluster)
	for i, start := range starts {
		progress(float64(i) / float64(len(starts)))
		top := filepath.ToSlash(filepath.Dir(start))
		isKnown := func(c otherCluster) bool { return c.top == top || c.hasRead(start) }
		if hasRead(named, start) || slices.ContainsFunc(others, isKnown) {
			continue
		}
		if !r.mayStartCluster(start, tops) {
			continue
		}
		other := r.walkOther(ctx, index, start, tops)
		// A folder that this cluster applies is not a cluster of its own.
		others = slices.DeleteFunc(others, func(c otherCluster) bool { return other.hasRead(c.start) })
		others = append(others, other)
	}
	return others
}

// walkOther walks the cluster whose top folder holds the file start.
func (r *Repository) walkOther(ctx context.Context, x index, start string, namedTops []*Kustomization) otherCluster {
	c := otherCluster{start: start, top: filepath.ToSlash(filepath.Dir(start))}
	isBuilt := false
	// Without a kustomization.yaml, a build of a folder above a named cluster would take that cluster's objects too.
	if _, listsFiles := x.listed[start]; listsFiles || !holdsAny(c.top, namedTops) {
		w := &walk{Repository: r, namedTops: namedTops}
		isBuilt = w.run(ctx, filepath.Join(r.Root, c.top)) == nil
		c.builds = w.builds
	}
	if !isBuilt {
		// Flux may build what hpafix cannot, as when a submodule is not checked out. So follow the Flux
		// Kustomizations as their files state them.
		c.listed = x.filesOfTop(start)
		w := &walk{Repository: r, namedTops: namedTops}
		_ = w.runFiles(ctx, c.top, c.listed) // What the walk reached before an error still counts.
		c.builds = append(c.builds, w.builds...)
	}
	for file, paths := range x.operatorPaths {
		if c.hasRead(file) {
			c.operatorPaths = append(c.operatorPaths, paths...)
		}
	}
	// An operator that syncs the top folder of a named cluster only bootstraps that cluster.
	c.operatorPaths = slices.DeleteFunc(c.operatorPaths, func(path string) bool {
		return slices.ContainsFunc(namedTops, func(top *Kustomization) bool { return top.path == path })
	})
	return c
}

func holdsAny(dir string, tops []*Kustomization) bool {
	return slices.ContainsFunc(tops, func(top *Kustomization) bool {
		_, isBelow := relativeTo(dir, top.path)
		return isBelow
	})
}

// mayStartCluster reports whether a file could be in the top folder of a cluster that was not named.
func (r *Repository) mayStartCluster(start string, namedTops []*Kustomization) bool {
	dir := filepath.Dir(start)
	// Flux builds only what a folder's kustomization.yaml lists.
	own := r.content(r.Root, "").kustomizationIn(dir)
	if own != "" && own != start {
		return false
	}
	// A Git worktree may lie inside the repository.
	if root, _ := RootOf(filepath.Join(r.Root, dir)); root != r.Root {
		return false
	}
	target, _ := realPath(filepath.Join(r.Root, dir))
	isLinkToTop := func(top *Kustomization) bool { return filepath.Join(r.Root, top.path) == target }
	return !slices.ContainsFunc(namedTops, isLinkToTop)
}

// bootstrapsNamedCluster reports whether k is the Kustomization that bootstraps the named cluster with that top folder.
// Users often keep it in a folder of its own, to apply it once by hand, and such a folder is not another cluster.
func (k *Kustomization) bootstrapsNamedCluster(top *Kustomization) bool {
	// A parent with a name is a Flux Kustomization, such as a top folder that applies itself. Then k belongs to a
	// cluster of its own.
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
