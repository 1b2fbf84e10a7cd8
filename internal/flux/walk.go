package flux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
)

const kustomizationGroup = "kustomize.toolkit.fluxcd.io"

// A Repository is the Git checkout that clusters are bootstrapped from.
type Repository struct {
	// Root has no links in its path.
	Root string
	// Sources holds the folders that stand in for other sources, by NAME or NAMESPACE/NAME.
	Sources map[string]string
	// Namespace is that of the objects that state none.
	Namespace string
}

// RootOf returns the root of the Git repository that holds a folder.
func RootOf(dir string) (string, error) {
	root, err := realPath(dir)
	if err != nil {
		return "", err
	}
	for ; root != filepath.Dir(root); root = filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, ".git")); err == nil {
			return root, nil
		}
	}
	return "", fmt.Errorf("%s is in no Git repository, so the paths of its Kustomizations have no root", dir)
}

func realPath(name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// A kustomization is a Flux Kustomization in a walk.
type kustomization struct {
	folder
	name, namespace string
	parent          *kustomization
	// dir is the folder on disk, or "" if it is made of several.
	dir string
	// built holds the objects before substitution, once it has been built.
	built []*manifest.Object
}

func (k *kustomization) String() string {
	if k.name == "" {
		return k.path
	}
	return fmt.Sprintf("Kustomization %s/%s", k.namespace, k.name)
}

// A walk follows the Kustomizations of one cluster.
type walk struct {
	Repository
	*Build
	edited map[string][]byte
	// unbuilt ones wait for their source, and unsubstituted ones for their variables.
	unbuilt, unsubstituted []*kustomization
	seen                   map[string]bool
}

// Walk builds a cluster from the folder that it was bootstrapped with, as kustomize-controller would. edited
// takes the place of files on disk. With withoutOwn, the transformer file of each folder is left out of its build.
func (r Repository) Walk(ctx context.Context, dir string, edited map[string][]byte, withoutOwn bool) (*Build, error) {
	top, err := realPath(dir)
	if err != nil {
		return nil, err
	}
	path, isInside := below(r.Root, top)
	if !isInside {
		return nil, fmt.Errorf("%s is not in the repository of the first --path", dir)
	}
	w := &walk{Repository: r, edited: edited, seen: map[string]bool{}}
	w.Build = &Build{Input: &engine.Input{}, namespace: r.Namespace, repository: &r, withoutOwn: withoutOwn}
	root := &kustomization{folder: folder{tree: wholeFolder(r.Root), path: path}}
	if err := w.bootstrap(root); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	w.unsubstituted = []*kustomization{root}
	for len(w.unbuilt)+len(w.unsubstituted) > 0 {
		if err := cmp.Or(ctx.Err(), w.advance()); err != nil {
			return nil, err
		}
	}
	return w.Build, nil
}

// bootstrap builds the top folder. That often holds the very Kustomization that applies it, whose settings then count.
func (w *walk) bootstrap(root *kustomization) error {
	if err := w.build(root); err != nil {
		return err
	}
	for _, o := range root.built {
		if isKustomization(o) && filepath.Clean(o.Get("spec", "path").Text()) == root.path {
			root.name, root.namespace, root.spec = identify(o).Name, w.namespaceOf(o), o.Get("spec")
			w.ownSource = sourceKey(o.Get("spec", "sourceRef"), root.namespace)
			return w.build(root)
		}
	}
	return nil
}

func isKustomization(o *manifest.Object) bool {
	return o.Kind() == "Kustomization" && identify(o).Group == kustomizationGroup
}

// advance goes on with those that lack nothing. If all wait, it goes on with what there is, one kind at a time.
func (w *walk) advance() error {
	hasChildren := func(k *kustomization) bool { return slices.ContainsFunc(k.built, isKustomization) }
	for _, next := range []struct {
		waiting *[]*kustomization
		isReady func(*kustomization) bool
		take    func(*kustomization) error
	}{
		{&w.unbuilt, w.hasSource, w.buildFromSource},
		{&w.unsubstituted, func(k *kustomization) bool { return len(w.variablesOf(k).missing) == 0 }, w.substitute},
		{&w.unsubstituted, hasChildren, w.substitute},
		{&w.unsubstituted, func(*kustomization) bool { return true }, w.substitute},
		{&w.unbuilt, func(*kustomization) bool { return true }, w.buildFromSource},
	} {
		ready := slices.DeleteFunc(slices.Clone(*next.waiting), func(k *kustomization) bool { return !next.isReady(k) })
		for _, k := range ready {
			switch err := next.take(k); {
			case errors.Is(err, errLeaves), errors.Is(err, errCycle):
				return fmt.Errorf("%s: %w", k, err)
			case err != nil:
				w.Failures = append(w.Failures, fmt.Errorf("%s: %w", k, err))
			}
		}
		if len(ready) > 0 {
			*next.waiting = slices.DeleteFunc(*next.waiting, func(k *kustomization) bool {
				return slices.Contains(ready, k)
			})
			return nil
		}
	}
	return nil
}

func (w *walk) hasSource(k *kustomization) bool {
	_, isKnown := w.source(k.spec.Get("sourceRef"), k.namespace)
	return isKnown
}

func (w *walk) buildFromSource(k *kustomization) error {
	reference := k.spec.Get("sourceRef")
	source, isKnown := w.source(reference, k.namespace)
	// A source that no folder defines was made at bootstrap, and is this repository if that has the path.
	isFromBootstrap := !isKnown && reference.Get("kind").Str() != kindArtifact
	if _, hasPath := wholeFolder(w.Root).list(k.path); isFromBootstrap && hasPath && k.path != "." {
		source = wholeFolder(w.Root)
	}
	switch name := reference.Get("name").Text(); {
	case hasPlaceholder(k.path + name):
		w.Unseen.add(unseenFolder, fmt.Sprintf("%s, whose path or source is an unknown variable", k))
		return nil
	case source == nil:
		w.Unseen.add(unseenFolder,
			fmt.Sprintf("%s, from %s %s; pass --source %[3]s=DIR", k, reference.Get("kind").Str(), name))
		return nil
	}
	k.tree = source
	if err := w.build(k); err != nil {
		return err
	}
	w.unsubstituted = append(w.unsubstituted, k)
	return nil
}

func (w *walk) build(k *kustomization) error {
	k.edited, k.remote = w.edited, nil
	if own := k.tree.kustomizationIn(k.path); own != "" {
		file, _ := k.tree.onDisk(own)
		k.dir = filepath.Dir(file)
		if w.withoutOwn {
			if stored, err := readStore(file); err == nil && stored.isListed {
				k.edited = map[string][]byte{stored.file: nil}
			}
		}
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
		w.Unseen.add(unseenBase, address)
	}
	return nil
}

// variablesOf also looks among objects that wait for variables themselves, as a folder's own ConfigMap does.
func (w *walk) variablesOf(k *kustomization) variables {
	return readVariables(k.spec.Get("postBuild"), func(reference manifest.Value) *manifest.Object {
		found, _ := w.find(reference, k.namespace)
		for _, waiting := range w.unsubstituted {
			found = cmp.Or(found, w.findAmong(waiting.built, reference, k.namespace))
		}
		return found
	})
}

var errCycle = errors.New("the Kustomizations form a cycle")

// substitute adds a folder's objects to the build, and its Kustomizations to the walk.
func (w *walk) substitute(k *kustomization) error {
	variables := w.variablesOf(k)
	for _, name := range variables.missing {
		w.Unseen.add(unseenVariables, name)
	}
	var texts [][]byte
	for _, o := range k.built {
		text := string(o.Text())
		if !isExempt(o) && affectsReleases(o) {
			var err error
			if text, err = variables.substitute(text,
				func(name string) { w.Unseen.add(unseenVariable, name) }); err != nil {
				return fmt.Errorf("%s %s has a ${...} that cannot be substituted", o.Kind(), identify(o).Name)
			}
		}
		texts = append(texts, []byte(text))
	}
	objects, err := w.add(engine.File{Name: k.path, Content: manifest.JoinTexts(texts...)})
	if err != nil {
		return err
	}
	if len(objects) != len(k.built) {
		return errors.New("a variable's value breaks the objects apart")
	}
	w.folders = append(w.folders, k)
	for i, o := range objects {
		switch {
		case isHelmRelease(o):
			release := newRelease(o, w.namespace)
			release.asBuilt, release.folder = identify(k.built[i]), k
			w.Releases = append(w.Releases, release)
		case isKustomization(o):
			err = cmp.Or(err, w.follow(o, k))
		}
	}
	k.built = nil
	return err
}

func (w *walk) follow(o *manifest.Object, parent *kustomization) error {
	k := &kustomization{name: identify(o).Name, namespace: w.namespaceOf(o), parent: parent}
	k.spec, k.path = o.Get("spec"), filepath.Clean("./"+o.Get("spec", "path").Text())
	// One that applies itself is how a cluster is bootstrapped.
	if k.String() == parent.String() {
		return nil
	}
	for above := parent; above != nil; above = above.parent {
		if above.String() == k.String() {
			return fmt.Errorf("%w, through %s", errCycle, k)
		}
	}
	if !w.seen[k.String()] {
		w.seen[k.String()], w.unbuilt = true, append(w.unbuilt, k)
	}
	return nil
}
