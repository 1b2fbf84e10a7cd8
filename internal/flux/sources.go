package flux

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
)

const (
	kindArtifact = "ExternalArtifact"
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
	if b.repository == nil {
		return nil, false
	}
	if given := localSource(b.repository.Sources, reference, namespace); given != "" {
		if dir, err := realPath(given); err == nil {
			return wholeFolder(dir), true
		}
	}
	switch kind := reference.Get("kind").Str(); {
	case kind == kindArtifact:
		return b.artifact(sourceKey(reference, namespace))
	case kind == "HelmRepository":
	case sourceKey(reference, namespace) == b.ownSource, reference.Get("name").Text() == bootstrapSource:
		return wholeFolder(b.repository.Root), true
	}
	_, err := b.find(reference, namespace)
	return nil, err == nil
}

// artifact follows the copies of the ArtifactGenerator that makes one. It knows files and whole folders, and
// no other pattern.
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
			strings.ContainsAny(from, "*?[{") {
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
		return mount{filepath.Clean("./" + to), file, source[0].within}, true
	}
	return m, false
}
