package flux

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Build is what kustomize or Flux makes of a repository: HelmReleases, and the objects that they refer to.
type Build struct {
	Releases []HelmRelease
	// Input holds all of its objects.
	Input  *engine.Input
	Unseen Unseen
	// Failures has the Kustomizations that could not be built.
	Failures []error

	objects []*manifest.Object
	// namespace is that of the objects that state none.
	namespace string

	// The rest is set by a walk.
	repository *Repository
	// ownSource names the source that is the repository, as NAMESPACE/NAME, if the top folder says.
	ownSource  string
	folders    []*kustomization
	withoutOwn bool
}

// ReadBuild reads an input again, for the kinds that the post-renderer passes over.
func ReadBuild(input *engine.Input, namespace string) (*Build, error) {
	b := &Build{Input: input, namespace: namespace}
	for _, stream := range input.Streams {
		if _, err := b.take(stream); err != nil {
			return nil, err
		}
	}
	seen := map[string]bool{}
	for _, o := range b.objects {
		if r := newRelease(o, namespace); isHelmRelease(o) {
			if seen[r.String()] {
				return nil, o.Root().Errorf("a second %s; pass one environment's build at a time", r)
			}
			b.Releases, seen[r.String()] = append(b.Releases, r), true
		}
	}
	return b, nil
}

// add returns the objects of one more file. Each file has the limits to itself, since a cluster may have hundreds.
func (b *Build) add(file engine.File) ([]*manifest.Object, error) {
	input, err := engine.Read(file)
	if err != nil {
		return nil, err
	}
	b.Input.Streams = append(b.Input.Streams, input.Streams...)
	return b.take(input.Streams[0])
}

func (b *Build) take(stream *manifest.Stream) ([]*manifest.Object, error) {
	objects, err := stream.Everything()
	for _, o := range objects {
		if o.Kind() == "ResourceSet" {
			b.Unseen.add(unseenSet, b.namespaceOf(o)+"/"+identify(o).Name)
		}
	}
	b.objects = append(b.objects, objects...)
	return objects, err
}

// CountReleases returns how many HelmReleases an input holds.
func CountReleases(input *engine.Input) (count int) {
	for _, stream := range input.Streams {
		if !bytes.Contains(stream.Text, []byte(kindHelmRelease)) {
			continue
		}
		if read, err := manifest.Read(stream.Name, stream.Text, mayHoldRelease); err == nil {
			count += len(read.Objects)
		}
	}
	return count
}

func (b *Build) namespaceOf(o *manifest.Object) string {
	return cmp.Or(identify(o).Namespace, b.namespace)
}

// find follows a reference from a namespace.
func (b *Build) find(reference manifest.Value, namespace string) (*manifest.Object, error) {
	if o := b.findAmong(b.objects, reference, namespace); o != nil {
		return o, nil
	}
	where := "the input"
	if b.repository != nil {
		where = "the repository"
	}
	return nil, fmt.Errorf("%s %s is not in %s", reference.Get("kind").Str(), sourceKey(reference, namespace), where)
}

func (b *Build) findAmong(objects []*manifest.Object, reference manifest.Value, namespace string) *manifest.Object {
	kind, key := reference.Get("kind").Str(), sourceKey(reference, namespace)
	for _, o := range objects {
		if o.Kind() == kind && b.namespaceOf(o)+"/"+identify(o).Name == key {
			return o
		}
	}
	return nil
}

const substituteKey = "kustomize.toolkit.fluxcd.io/substitute"

func isExempt(o *manifest.Object) bool {
	return o.Get("metadata", "annotations", substituteKey).Str() == "disabled" ||
		o.Get("metadata", "labels", substituteKey).Str() == "disabled"
}

// affectsReleases reports whether hpafix reads an object, so that a variable in it matters.
func affectsReleases(o *manifest.Object) bool {
	return scaling.Known(o) || strings.HasSuffix(identify(o).Group, ".fluxcd.io") || o.Kind() == "ConfigMap" ||
		o.Kind() == kindSecret
}

var errEncrypted = errors.New("is encrypted with SOPS")

// checkPlain returns an error if Flux would decrypt, or has yet to substitute in, some text of an object.
func (b *Build) checkPlain(o *manifest.Object, text []byte) error {
	switch name, what := variable(text), o.Kind()+" "+identify(o).Name; {
	case isEncrypted(string(text)):
		b.Unseen.add(unseenSOPS, what)
		return fmt.Errorf("%s %w; pass it decrypted, or with stand-in values", what, errEncrypted)
	case name != "" && !isExempt(o) && b.repository == nil:
		if o.Kind() == kindSecret {
			name = "${...}"
		}
		return fmt.Errorf("%s has an unresolved %s; use --path, or annotate it with %s: disabled if that is plain text",
			what, name, substituteKey)
	}
	return nil
}

// beside returns the objects next to a release that bear on it, such as a LimitRange, or an autoscaler for
// one of its workloads.
func (b *Build) beside(r HelmRelease, render engine.File) ([]*manifest.Object, error) {
	rendered, err := engine.ReadRelease(render, r.targetNamespace())
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(b.objects), func(o *manifest.Object) bool {
		if !scaling.Known(o) || b.namespaceOf(o) != r.targetNamespace() ||
			slices.Contains(scaling.TemplateKinds(), o.Kind()) {
			return true
		}
		target := o.Get("spec", "scaleTargetRef", "name")
		return target.IsSet() && !slices.ContainsFunc(rendered.Workloads, func(w *scaling.Workload) bool {
			return w.Name == target.Text()
		})
	}), nil
}

// apiVersions returns what the build's CRDs add to a cluster's capabilities.
func (b *Build) apiVersions() (versions []string) {
	for _, o := range b.objects {
		if o.Kind() != "CustomResourceDefinition" {
			continue
		}
		for _, version := range o.Get("spec", "versions").Items() {
			groupVersion := o.Get("spec", "group").Text() + "/" + version.Get("name").Text()
			versions = append(versions, groupVersion, groupVersion+"/"+o.Get("spec", "names", "kind").Text())
		}
	}
	return append(versions, helm.BuiltInKinds()...)
}
