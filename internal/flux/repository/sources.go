package repository

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"github.com/hpafix/hpafix/internal/manifest"
)

const (
	kindArtifact       = "ExternalArtifact"
	kindGit            = "GitRepository"
	kindHelmRepository = "HelmRepository"
	kindOCI            = "OCIRepository"
	// bootstrapSource is the name that flux bootstrap and the Flux Operator give the cluster's own repository.
	bootstrapSource = "flux-system"
)

// sourceKey returns the NAMESPACE/NAME that a reference points to. namespace is used if the reference states none.
func sourceKey(reference manifest.Value, namespace string) string {
	return cmp.Or(reference.Get("namespace").Text(), namespace) + "/" + reference.Get("name").Text()
}

// localSource returns the folder that the user gave for a source, or "".
func localSource(sources map[string]string, reference manifest.Value, namespace string) string {
	return cmp.Or(sources[sourceKey(reference, namespace)], sources[reference.Get("name").Text()])
}

// source returns the content of a source, or nil if that is not on disk. isKnown is false if the walk has found no
// definition of the source so far.
func (b *Build) source(reference manifest.Value, namespace string) (content tree, isKnown bool) {
	o, err := b.find(reference, namespace)
	isDefined := err == nil
	var ignore string
	if isDefined {
		ignore = o.Get("spec", "ignore").Str()
	}
	if given := localSource(b.repository.Sources, reference, namespace); given != "" {
		if dir, err := realPath(given); err == nil {
			return b.repository.content(dir, ignore), true
		}
	}
	kind := reference.Get("kind").Str()
	if !b.isWalked() || kind == kindHelmRepository {
		return nil, isDefined
	}
	if kind == kindArtifact {
		return b.artifact(sourceKey(reference, namespace))
	}
	isBootstrapSource := sourceKey(reference, namespace) == b.ownSource ||
		reference.Get("name").Text() == bootstrapSource
	isOwnBranch := isDefined && b.isOwnBranch(o)
	if isBootstrapSource || isOwnBranch {
		return b.repository.content(b.repository.Root, ignore), true
	}
	return nil, isDefined
}

// HasTopFolder reports whether the cluster's top folder is dir in the Git repository at url. If either URL is unknown,
// only the paths are compared.
func (b *Build) HasTopFolder(url, dir string) bool {
	if inSource(dir) != inSource(b.Cluster) {
		return false
	}
	own := b.ownGitRepository()
	if own == nil || url == "" {
		return true
	}
	return sameRepository(url, own.Get("spec", "url").Str())
}

// ownGitRepository returns the GitRepository that the cluster was bootstrapped from, or nil.
func (b *Build) ownGitRepository() *manifest.Object {
	for _, o := range b.objects {
		if o.Kind() != kindGit {
			continue
		}
		if b.namespacedName(o) == cmp.Or(b.ownSource, b.namespaceOf(o)+"/"+bootstrapSource) {
			return o
		}
	}
	return nil
}

// isOwnBranch reports whether a source is a GitRepository with the URL and ref that the cluster was bootstrapped from.
func (b *Build) isOwnBranch(source *manifest.Object) bool {
	if source.Kind() != kindGit {
		return false
	}
	own := b.ownGitRepository()
	if own == nil {
		return false
	}
	hasSameRef := reflect.DeepEqual(own.Get("spec", "ref").Any(), source.Get("spec", "ref").Any())
	return hasSameRef && sameRepository(own.Get("spec", "url").Str(), source.Get("spec", "url").Str())
}

// sameRepository reports whether two Git URLs have the same host and path, whatever their scheme, user and port.
func sameRepository(a, b string) bool {
	first, err := url.Parse(a)
	if err != nil {
		return false
	}
	second, err := url.Parse(b)
	if err != nil {
		return false
	}
	name := func(u *url.URL) string { return u.Hostname() + strings.TrimSuffix(path.Clean(u.Path), ".git") }
	return strings.EqualFold(name(first), name(second))
}

// artifact returns the content of an ExternalArtifact, from the copy operations of its ArtifactGenerator. It supports
// copies of files and whole folders with the strategy Overwrite. For any other pattern or strategy, content is nil.
func (b *Build) artifact(key string) (content tree, isKnown bool) {
	for _, o := range b.objects {
		for _, artifact := range o.Get("spec", "artifacts").Items() {
			if o.Kind() != "ArtifactGenerator" || b.namespaceOf(o)+"/"+artifact.Get("name").Text() != key {
				continue
			}
			for _, operation := range artifact.Get("copy").Items() {
				m, ok := b.mountOf(o, operation)
				if !ok {
					return nil, true
				}
				content = append(content, m)
			}
			return content, true
		}
	}
	return nil, false
}

// mountOf returns the mount for one copy operation. ok is false if hpafix does not support the operation, or if its
// source is not on disk.
func (b *Build) mountOf(generator *manifest.Object, operation manifest.Value) (m mount, ok bool) {
	alias, from, _ := strings.Cut(strings.TrimPrefix(operation.Get("from").Str(), "@"), "/")
	from, copiesContent := strings.CutSuffix(from, "**")
	strategy := cmp.Or(operation.Get("strategy").Str(), "Overwrite")
	if strings.ContainsAny(from, "*?[{") || strategy != "Overwrite" {
		return mount{}, false
	}
	source := b.aliasedSource(generator, alias)
	file, err := source.onDisk(filepath.Clean(from))
	if err != nil {
		return mount{}, false
	}
	to := strings.TrimPrefix(operation.Get("to").Str(), "@artifact")
	keepsName := source.isFolder(filepath.Clean(from)) || strings.HasSuffix(to, "/")
	if keepsName && !copiesContent {
		to = filepath.Join(to, filepath.Base(from))
	}
	root := source[0]
	excluded := sourceignore.NewMatcher(exclusions(operation, file, root.from))
	return mount{
		at:       filepath.Clean("./" + to),
		from:     file,
		within:   root.within,
		ignores:  func(file string) bool { return root.ignores(file) || excluded.Match(segments(file), false) },
		patterns: root.patterns + manifest.Inline(operation.Get("exclude").Any()),
	}, true
}

// aliasedSource returns the content of an ArtifactGenerator's source, or nil if that is not on disk or is itself an
// ExternalArtifact.
func (b *Build) aliasedSource(generator *manifest.Object, alias string) tree {
	for _, reference := range generator.Get("spec", "sources").Items() {
		if reference.Get("alias").Text() == alias && reference.Get("kind").Str() != kindArtifact {
			content, _ := b.source(reference, b.namespaceOf(generator))
			return content
		}
	}
	return nil
}

// exclusions returns the exclude patterns of a copy operation, once relative to each of dirs.
func exclusions(operation manifest.Value, dirs ...string) (patterns []gitignore.Pattern) {
	for _, pattern := range operation.Get("exclude").Items() {
		for _, dir := range dirs {
			patterns = append(patterns, gitignore.ParsePattern(pattern.Text(), segments(dir)))
		}
	}
	return patterns
}
