package repository

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/manifest"
)

const kustomizationGroup = "kustomize.toolkit.fluxcd.io"

// A Kustomization is one of Flux's, or the folder that a walk starts from.
type Kustomization struct {
	folder
	// File is the kustomization.yaml on disk. It is "" if Flux makes one.
	File string

	name, namespace string
	parent          *Kustomization
	// home is the cluster that holds it, and target the one that it is applied to. They differ under a kubeConfig.
	home, target *Build
	// built holds the objects before substitution, once it has been built.
	built []*manifest.Object
	// defined has the HelmReleases of its files, which are read when the first is asked for.
	defined     []definition
	definitions sync.Once
}

func (k *Kustomization) String() string {
	if k.name == "" {
		return k.path
	}
	return fmt.Sprintf("Kustomization %s/%s", k.namespace, k.name)
}

// Key tells it from every other Kustomization of any cluster.
func (k *Kustomization) Key() string { return k.home.Cluster + ": " + k.String() }

// Path returns its folder, from the root of its source.
func (k *Kustomization) Path() string { return k.path }

// Edits are changes to the repository that only one walk sees.
type Edits struct {
	// Files take the place of those on disk.
	Files map[string][]byte
	// Hide, if set, returns a file that reads as empty while the folder of a kustomization.yaml is built, or "".
	Hide func(kustomization string) string
}

// A walk follows the Kustomizations of one cluster.
type walk struct {
	*Repository
	// builds has the cluster first, and then each that it deploys to.
	builds []*Build
	edits  Edits
	// namedTops has the top folders of the named clusters, in a walk of another one.
	namedTops []*Kustomization
	// unbuilt ones wait for their source, and unsubstituted ones for their variables.
	unbuilt, unsubstituted []*Kustomization
	seen                   map[string]bool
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
	path, isInside := below(w.Root, top)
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

// runFiles takes the objects in some files for the build of the top folder.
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

// cluster returns the build with a name, which it adds if that is new.
func (w *walk) cluster(name string) *Build {
	if i := slices.IndexFunc(w.builds, func(b *Build) bool { return b.Cluster == name }); i >= 0 {
		return w.builds[i]
	}
	b := newBuild(&engine.Input{}, w.Repository)
	b.Cluster, b.IsRemote = name, len(w.builds) > 0
	w.builds = append(w.builds, b)
	return b
}

// bootstrap builds the top folder. That often holds the very Kustomization that applies it, whose settings then count.
func (w *walk) bootstrap(root *Kustomization) error {
	if err := w.build(root); err != nil {
		return err
	}
	for _, o := range root.built {
		if isKustomization(o) && inSource(o.Get("spec", "path").Text()) == root.path {
			root.name, root.namespace, root.spec = flux.Identify(o).Name, root.home.namespaceOf(o), o.Get("spec")
			root.home.ownSource = sourceKey(o.Get("spec", "sourceRef"), root.namespace)
			return w.build(root)
		}
	}
	return nil
}

func isKustomization(o *manifest.Object) bool {
	return o.Kind() == "Kustomization" && flux.Identify(o).Group == kustomizationGroup
}

// advance goes on with those that lack nothing. If all wait, it goes on with what there is, one kind at a time.
func (w *walk) advance() error {
	hasChildren := func(k *Kustomization) bool { return slices.ContainsFunc(k.built, isKustomization) }
	for _, next := range []struct {
		waiting *[]*Kustomization
		isReady func(*Kustomization) bool
		take    func(*Kustomization) error
	}{
		{&w.unbuilt, w.hasSource, w.buildFromSource},
		{&w.unsubstituted, func(k *Kustomization) bool { return len(w.variablesOf(k).missing) == 0 }, w.substitute},
		{&w.unsubstituted, hasChildren, w.substitute},
		{&w.unsubstituted, func(*Kustomization) bool { return true }, w.substitute},
		{&w.unbuilt, func(*Kustomization) bool { return true }, w.buildFromSource},
	} {
		ready := slices.DeleteFunc(slices.Clone(*next.waiting), func(k *Kustomization) bool { return !next.isReady(k) })
		for _, k := range ready {
			switch err := next.take(k); {
			case errors.Is(err, errLeaves), errors.Is(err, errCycle):
				return fmt.Errorf("%s: %w", k, err)
			case err != nil:
				k.target.Failures = append(k.target.Failures, fmt.Errorf("%s: %w", k, err))
				k.target.unfollowed = append(k.target.unfollowed, k)
			}
		}
		if len(ready) > 0 {
			*next.waiting = slices.DeleteFunc(*next.waiting, func(k *Kustomization) bool {
				return slices.Contains(ready, k)
			})
			return nil
		}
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
	// A source that no folder defines was made at bootstrap, and is this repository if that has the path.
	isFromBootstrap := !isKnown && reference.Get("kind").Str() != kindArtifact
	_, isFolder := w.content(w.Root, "").list(k.path)
	isSubfolder := isFolder && k.path != "."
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

func (k *Kustomization) leaveUnfollowed(why string) {
	k.target.Unseen.add(unseenFolder, k.String()+", "+why)
	k.target.unfollowed = append(k.target.unfollowed, k)
}

func (w *walk) build(k *Kustomization) error {
	k.edited = w.edits.Files
	k.remote = nil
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
	for _, address := range k.remote {
		k.target.Unseen.add(unseenBase, address)
	}
	return nil
}

// variablesOf also looks among objects that wait for variables themselves, as a folder's own ConfigMap does.
func (w *walk) variablesOf(k *Kustomization) variables {
	return readVariables(k.spec.Get("postBuild"), func(reference manifest.Value) *manifest.Object {
		found, _ := k.home.find(reference, k.namespace)
		for _, waiting := range w.unsubstituted {
			if waiting.target == k.home {
				found = cmp.Or(found, k.home.findAmong(waiting.built, reference, k.namespace))
			}
		}
		return found
	})
}

var errCycle = errors.New("the Kustomizations form a cycle")

// substitute adds a folder's objects to the build, and its Kustomizations to the walk.
func (w *walk) substitute(k *Kustomization) error {
	b, variables := k.target, w.variablesOf(k)
	for _, name := range variables.missing {
		b.Unseen.add(unseenVariables, name)
	}
	var texts [][]byte
	unset := make([][]string, len(k.built))
	for i, o := range k.built {
		text := string(o.Text())
		if !isExempt(o) && affectsReleases(o) {
			var err error
			if text, unset[i], err = variables.substitute(text,
				func(name string) { b.Unseen.add(unseenVariable, name) }); err != nil {
				return fmt.Errorf("%s %s has a ${...} that cannot be substituted", o.Kind(), flux.Identify(o).Name)
			}
		}
		texts = append(texts, []byte(text))
	}
	objects, err := b.add(engine.File{Name: k.path, Content: manifest.JoinTexts(texts...)})
	if err != nil {
		return err
	}
	if len(objects) != len(k.built) {
		return errors.New("a variable's value breaks the objects apart")
	}
	b.Kustomizations = append(b.Kustomizations, k)
	for i, o := range objects {
		b.unset[o] = unset[i]
		switch {
		case flux.IsHelmRelease(o):
			release := b.newRelease(o)
			release.AsBuilt = flux.Identify(k.built[i])
			release.Kustomization = k
			b.addRelease(release)
		case k.ignoresReplicas(o):
			b.countLeftAlone[o.Position()] = true
		case isKustomization(o):
			err = cmp.Or(err, w.follow(o, k))
		}
	}
	k.built = nil
	return err
}

func (w *walk) follow(o *manifest.Object, parent *Kustomization) error {
	k := &Kustomization{name: flux.Identify(o).Name, namespace: parent.target.namespaceOf(o), parent: parent}
	k.spec, k.path = o.Get("spec"), inSource(o.Get("spec", "path").Text())
	k.home, k.target = parent.target, parent.target
	if access := k.spec.Get("kubeConfig"); access.IsSet() {
		name := cmp.Or(access.Get("secretRef", "name").Text(), access.Get("configMapRef", "name").Text())
		k.target = w.cluster(fmt.Sprintf("%s, kubeConfig %s/%s", k.home.Cluster, k.namespace, name))
	}
	// One that applies itself is how a cluster is bootstrapped.
	if k.Key() == parent.Key() || slices.ContainsFunc(w.namedTops, k.bootstrapsLike) {
		return nil
	}
	for above := parent; above != nil; above = above.parent {
		if above.Key() == k.Key() {
			return fmt.Errorf("%w, through %s", errCycle, k)
		}
	}
	if !w.seen[k.Key()] {
		w.seen[k.Key()], w.unbuilt = true, append(w.unbuilt, k)
	}
	return nil
}
