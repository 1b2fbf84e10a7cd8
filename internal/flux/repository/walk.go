package repository

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/manifest"
)

// Edits are changes to the repository that only one walk sees.
type Edits struct {
	// Files take the place of those on disk.
	Files map[string][]byte
	// Hide, if set, is called with the kustomization.yaml of each Kustomization. It returns a file that reads as empty
	// while that Kustomization is built, or "".
	Hide func(kustomization string) string
}

// A walk follows the Kustomizations of one cluster.
type walk struct {
	*Repository
	// builds holds the cluster itself, and then each cluster that it deploys to through a kubeConfig.
	builds []*Build
	edits  Edits
	// namedTops holds the top folders of the named clusters. It is set only in the walk of another cluster.
	namedTops []*Kustomization
	// unbuilt holds the Kustomizations that wait for their source, and unsubstituted those that wait for variables.
	unbuilt, unsubstituted []*Kustomization
	// seen holds the Key of each Kustomization that was queued.
	seen map[string]bool
}

// Walk builds a cluster from the folder that it was bootstrapped with, as kustomize-controller would, and then
// each cluster that it reaches through a kubeConfig.
func (r *Repository) Walk(ctx context.Context, dir string, edits Edits) ([]*Build, error) {
	w := &walk{Repository: r, edits: edits}
	if err := w.run(ctx, dir); err != nil {
		return nil, err
	}
	return w.builds, nil
}

func (w *walk) run(ctx context.Context, dir string) error {
	top, err := realPath(dir)
	if err != nil {
		return err
	}
	path, isInside := relativeTo(w.Root, top)
	if !isInside {
		return fmt.Errorf("%s is not in the repository of the first --path", dir)
	}
	root := w.newTop(path)
	if err := w.bootstrap(root); err != nil {
		root.home.unfollowed = append(root.home.unfollowed, root)
		return fmt.Errorf("%s: %w", dir, err)
	}
	return w.runFrom(ctx, root)
}

// runFiles walks without building the top folder. It uses the objects in the files instead.
func (w *walk) runFiles(ctx context.Context, path string, files []string) error {
	root := w.newTop(path)
	for _, file := range files {
		root.built = append(root.built, root.objectsIn(file)...)
	}
	root.built = slices.DeleteFunc(root.built, func(o *manifest.Object) bool { return !affectsReleases(o) })
	return w.runFrom(ctx, root)
}

func (w *walk) newTop(path string) *Kustomization {
	own := w.cluster(filepath.ToSlash(path))
	return &Kustomization{folder: folder{tree: w.content(w.Root, ""), path: path}, home: own, target: own}
}

func (w *walk) runFrom(ctx context.Context, root *Kustomization) error {
	w.seen = map[string]bool{}
	w.unsubstituted = []*Kustomization{root}
	for len(w.unbuilt)+len(w.unsubstituted) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := w.advance(); err != nil {
			return err
		}
	}
	return nil
}

// cluster returns the build of the cluster with that name, and adds it if it is new.
func (w *walk) cluster(name string) *Build {
	if i := slices.IndexFunc(w.builds, func(b *Build) bool { return b.Cluster == name }); i >= 0 {
		return w.builds[i]
	}
	b := newBuild(&engine.Input{}, w.Repository)
	b.Cluster = name
	b.IsRemote = len(w.builds) > 0
	w.builds = append(w.builds, b)
	return b
}

// bootstrap builds the top folder. That folder often holds the Kustomization that applies it. If so, it is built again
// with that Kustomization's settings.
func (w *walk) bootstrap(root *Kustomization) error {
	if err := w.build(root); err != nil {
		return err
	}
	for _, o := range root.built {
		if isKustomization(o) && inSource(o.Get("spec", "path").Text()) == root.path {
			root.name = flux.Identify(o).Name
			root.namespace = root.home.namespaceOf(o)
			root.spec = o.Get("spec")
			root.home.ownSource = sourceKey(o.Get("spec", "sourceRef"), root.namespace)
			return w.build(root)
		}
	}
	return nil
}

// advance processes one batch of waiting Kustomizations. It prefers those that lack nothing. If all lack something, it
// goes on without the missing variables, and starts with the Kustomizations that apply others, which may supply what
// the rest wait for. Those whose source is unknown come last.
func (w *walk) advance() error {
	hasVariables := func(k *Kustomization) bool { return len(w.variablesOf(k).missingSources) == 0 }
	hasChildren := func(k *Kustomization) bool { return slices.ContainsFunc(k.built, isKustomization) }
	always := func(*Kustomization) bool { return true }
	for _, stage := range []struct {
		queue   *[]*Kustomization
		isReady func(*Kustomization) bool
		process func(*Kustomization) error
	}{
		{&w.unbuilt, w.hasSource, w.buildFromSource},
		{&w.unsubstituted, hasVariables, w.substituteAndAdd},
		{&w.unsubstituted, hasChildren, w.substituteAndAdd},
		{&w.unsubstituted, always, w.substituteAndAdd},
		{&w.unbuilt, always, w.buildFromSource},
	} {
		ready := slices.DeleteFunc(slices.Clone(*stage.queue), func(k *Kustomization) bool { return !stage.isReady(k) })
		if len(ready) == 0 {
			continue
		}
		if err := processAll(ready, stage.process); err != nil {
			return err
		}
		*stage.queue = slices.DeleteFunc(*stage.queue, func(k *Kustomization) bool { return slices.Contains(ready, k) })
		return nil
	}
	return nil
}

// processAll records a Kustomization's failure in its build and goes on. Only a cycle, or a path that leaves the
// repository, ends the walk.
func processAll(ready []*Kustomization, process func(*Kustomization) error) error {
	for _, k := range ready {
		err := process(k)
		if err == nil {
			continue
		}
		err = fmt.Errorf("%s: %w", k, err)
		if errors.Is(err, errLeavesRepository) || errors.Is(err, errCycle) {
			return err
		}
		k.target.Failures = append(k.target.Failures, err)
		k.target.unfollowed = append(k.target.unfollowed, k)
	}
	return nil
}

func (w *walk) hasSource(k *Kustomization) bool {
	_, isKnown := k.home.source(k.spec.Get("sourceRef"), k.namespace)
	return isKnown
}

func (w *walk) buildFromSource(k *Kustomization) error {
	reference := k.spec.Get("sourceRef")
	source, isKnown := k.home.source(reference, k.namespace)
	// A source that no folder defines was created at bootstrap. Assume that it is this repository if the path is here.
	isFromBootstrap := !isKnown && reference.Get("kind").Str() != kindArtifact
	isSubfolder := w.content(w.Root, "").isFolder(k.path) && k.path != "."
	if isFromBootstrap && isSubfolder {
		source = w.content(w.Root, "")
	}
	name := reference.Get("name").Text()
	if flux.HasPlaceholder(k.path + name) {
		k.leaveUnfollowed("whose path or source is an unknown variable")
		return nil
	}
	if source == nil {
		k.leaveUnfollowed(fmt.Sprintf("from %s %s; pass --source %[2]s=DIR", reference.Get("kind").Str(), name))
		return nil
	}
	k.tree = source
	if err := w.build(k); err != nil {
		return err
	}
	w.unsubstituted = append(w.unsubstituted, k)
	return nil
}

// build runs kustomize on a Kustomization's folder, and keeps the objects in k.built.
func (w *walk) build(k *Kustomization) error {
	k.edited = w.edits.Files
	k.remoteBases = nil
	k.readOnDisk = map[string]bool{}
	k.readInSource = map[string]bool{}
	if own := k.tree.kustomizationIn(k.path); own != "" {
		k.File, _ = k.tree.onDisk(own)
	}
	if k.File != "" && w.edits.Hide != nil {
		k.edited = map[string][]byte{w.edits.Hide(k.File): nil}
	}
	text, err := k.build()
	if err != nil {
		return err
	}
	stream, err := manifest.Read(k.path, text, manifest.AnyKind)
	if err != nil {
		return err
	}
	k.built = stream.Objects
	for _, address := range k.remoteBases {
		k.target.Unseen.add(unseenBase, address)
	}
	return nil
}

var errCycle = errors.New("the Kustomizations form a cycle")

// follow queues the Kustomization o, which parent applies.
func (w *walk) follow(o *manifest.Object, parent *Kustomization) error {
	k := &Kustomization{
		folder:    folder{spec: o.Get("spec"), path: inSource(o.Get("spec", "path").Text())},
		name:      flux.Identify(o).Name,
		namespace: parent.target.namespaceOf(o),
		parent:    parent,
		home:      parent.target,
		target:    parent.target,
	}
	if access := k.spec.Get("kubeConfig"); access.IsSet() {
		name := cmp.Or(access.Get("secretRef", "name").Text(), access.Get("configMapRef", "name").Text())
		k.target = w.cluster(fmt.Sprintf("%s, kubeConfig %s/%s", k.home.Cluster, k.namespace, name))
	}
	// A Kustomization that applies itself is not a cycle: that is how a cluster is bootstrapped.
	if k.Key() == parent.Key() || slices.ContainsFunc(w.namedTops, k.bootstrapsNamedCluster) {
		return nil
	}
	for above := parent; above != nil; above = above.parent {
		if above.Key() == k.Key() {
			return fmt.Errorf("%w, through %s", errCycle, k)
		}
	}
	if !w.seen[k.Key()] {
		w.seen[k.Key()] = true
		w.unbuilt = append(w.unbuilt, k)
	}
	return nil
}
