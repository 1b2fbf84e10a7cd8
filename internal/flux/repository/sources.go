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

	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/manifest"
)

const (
	kindArtifact = "ExternalArtifact"
	kindGit      = "GitRepository"
	kindOCI      = "OCIRepository"
	// bootstrapSource is the name that flux bootstrap and the Flux Operator give the cluster's own repository.
	bootstrapSource = "flux-system"
)

func sourceKey(reference manifest.Value, namespace string) string {
	return cmp.Or(reference.Get("namespace").Text(), namespace) + "/" + reference.Get("name").Text()
}

// localSource returns the folder that the user gave for a source, or "".
func localSource(sources map[string]string, reference manifest.Value, namespace string) string {
	return cmp.Or(sources[sourceKey(reference, namespace)], sources[reference.Get("name").Text()])
}

// source returns the content of a source, or nil if that is not on this disk. isKnown is
// false if the cluster does not define the source, or not yet.
func (b *Build) source(reference manifest.Value, namespace string) (content tree, isKnown bool) {
	o, err := b.find(reference, namespace)
	var ignore string
	if err == nil {
		ignore = o.Get("spec", "ignore").Str()
	}
	if given := localSource(b.repository.Sources, reference, namespace); given != "" {
		if dir, err := realPath(given); err == nil {
			return b.repository.content(dir, ignore), true
		}
	}
	switch kind := reference.Get("kind").Str(); {
	case !b.isWalked():
	case kind == kindArtifact:
		return b.artifact(sourceKey(reference, namespace))
	case kind == "HelmRepository":
	case sourceKey(reference, namespace) == b.ownSource, reference.Get("name").Text() == bootstrapSource,
		kind == kindGit && err == nil && b.isOwnBranch(o):
		return b.repository.content(b.repository.Root, ignore), true
	}
	return nil, err == nil
}

// IsAt reports whether the cluster's top folder is at a path of a Git repository. A URL that is not known, on either
// side, counts as the same.
func (b *Build) IsAt(url, dir string) bool {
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
		if name := flux.Identify(o).Name; o.Kind() == kindGit &&
			b.namespaceOf(o)+"/"+name == cmp.Or(b.ownSource, b.namespaceOf(o)+"/"+bootstrapSource) {
			return o
		}
	}
	return nil
}

func (b *Build) isOwnBranch(source *manifest.Object) bool {
	own := b.ownGitRepository()
	if own == nil {
		return false
	}
	hasSameRef := reflect.DeepEqual(own.Get("spec", "ref").Any(), source.Get("spec", "ref").Any())
	return hasSameRef && sameRepository(own.Get("spec", "url").Str(), source.Get("spec", "url").Str())
}

// sameRepository reports whether two Git URLs differ only in the way of reaching the host.
func sameRepository(a, b string) bool {
	first, errFirst := url.Parse(a)
	second, errSecond := url.Parse(b)
	name := func(u *url.URL) string { return u.Hostname() + strings.TrimSuffix(path.Clean(u.Path), ".git") }
	return errFirst == nil && errSecond == nil && strings.EqualFold(name(first), name(second))
}

// artifact follows the copies of the ArtifactGenerator that makes one. It knows files and whole folders that
// overwrite earlier ones. For any other pattern or strategy, the content is out of sight.
func (b *Build) artifact(key string) (content tree, isKnown bool) {
	for _, o := range b.objects {
		for _, artifact := range o.Get("spec", "artifacts").Items() {
			if o.Kind() != "ArtifactGenerator" || b.namespaceOf(o)+"/"+artifact.Get("name").Text() != key {
				continue
			}
			for _, copied := range artifact.Get("copy").Items() {
				m, ok := b.mountOf(o, copied)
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

func (b *Build) mountOf(generator *manifest.Object, copied manifest.Value) (m mount, ok bool) {
	alias, from, _ := strings.Cut(strings.TrimPrefix(copied.Get("from").Str(), "@"), "/")
	to := strings.TrimPrefix(copied.Get("to").Str(), "@artifact")
	from, isContent := strings.CutSuffix(from, "**")
	for _, reference := range generator.Get("spec", "sources").Items() {
		if reference.Get("alias").Text() != alias || reference.Get("kind").Str() == kindArtifact ||
			strings.ContainsAny(from, "*?[{") || cmp.Or(copied.Get("strategy").Str(), "Overwrite") != "Overwrite" {
			continue
		}
		source, _ := b.source(reference, b.namespaceOf(generator))
		file, err := source.onDisk(filepath.Clean(from))
		if err != nil {
			break
		}
		if _, isFolder := source.list(filepath.Clean(from)); !isContent && (isFolder || strings.HasSuffix(to, "/")) {
			to = filepath.Join(to, filepath.Base(from))
		}
		excluded := sourceignore.NewMatcher(exclusions(copied, file, source[0].from))
		return mount{filepath.Clean("./" + to), file, source[0].within, func(file string) bool {
			return source[0].leavesOut(file) || excluded.Match(segments(file), false)
		}, source[0].patterns + manifest.Inline(copied.Get("exclude").Any())}, true
	}
	return m, false
}

// exclusions reads a copy's exclude patterns, which may start at any of some folders.
func exclusions(copied manifest.Value, dirs ...string) (patterns []gitignore.Pattern) {
	for _, pattern := range copied.Get("exclude").Items() {
		for _, dir := range dirs {
			patterns = append(patterns, gitignore.ParsePattern(pattern.Text(), segments(dir)))
		}
	}
	return patterns
}
