package repository

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Build is what kustomize or Flux makes of a repository: HelmReleases, and the objects that they refer to.
type Build struct {
	Releases []Release
	// Kustomizations has those that a walk has built.
	Kustomizations []*Kustomization
	// Input holds all of its objects.
	Input  *engine.Input
	Unseen Unseen
	// Failures has the Kustomizations that could not be built.
	Failures []error

	// Cluster is the folder that a walk started from. IsRemote is set for a cluster that it reaches through a
	// kubeConfig.
	Cluster  string
	IsRemote bool
	// UsesHelm3Defaults is set if the build turns that feature gate of helm-controller on.
	UsesHelm3Defaults bool

	objects []*manifest.Object
	// supplied has the sources of optional values that were read from the cluster.
	supplied   []*manifest.Object
	repository *Repository
	// ownSource names the source that is the repository, as NAMESPACE/NAME, if the top folder says.
	ownSource string
	// unfollowed has the Kustomizations that failed, or whose source or path is out of sight.
	unfollowed []*Kustomization
	// unset has the variables in each object that no source can set.
	unset          map[*manifest.Object][]string
	countLeftAlone map[manifest.Position]bool
}

func newBuild(input *engine.Input, r *Repository) *Build {
	return &Build{
		UsesHelm3Defaults: slices.ContainsFunc(r.StandIns, func(o *manifest.Object) bool {
			return helm3DefaultsFlag().Match(o.Text())
		}),
		Input: input, repository: r, unset: map[*manifest.Object][]string{},
		countLeftAlone: map[manifest.Position]bool{},
	}
}

func (b *Build) isWalked() bool { return b.repository.Root != "" }

// ReadBuild reads an input again, for the kinds that the post-renderer passes over.
func (r *Repository) ReadBuild(input *engine.Input) (*Build, error) {
	b := newBuild(input, r)
	for _, stream := range input.Streams {
		if _, err := b.take(stream); err != nil {
			return nil, err
		}
	}
	seen := map[string]bool{}
	for _, o := range b.objects {
		if !flux.IsHelmRelease(o) {
			continue
		}
		release := b.newRelease(o)
		if seen[release.String()] {
			return nil, o.Root().Errorf("a second %s; pass one environment's build at a time", release)
		}
		seen[release.String()] = true
		b.addRelease(release)
	}
	return b, nil
}

// BuildOf returns a build that holds one HelmRelease and nothing else.
func (r *Repository) BuildOf(helmRelease *manifest.Object) *Build {
	b := newBuild(&engine.Input{}, r)
	b.addRelease(b.newRelease(helmRelease))
	return b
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
			b.Unseen.add(unseenSet, b.namespaceOf(o)+"/"+flux.Identify(o).Name)
		}
	}
	// The flag may stand in the controller's Deployment, in a patch for it, or in the values of Flux's own chart.
	if helm3DefaultsFlag().Match(stream.Text) {
		b.UsesHelm3Defaults = true
	}
	b.objects = append(b.objects, objects...)
	return objects, err
}

var helm3DefaultsFlag = lazy.Regexp(`UseHelm3Defaults\s*=\s*[tT1]`)

func (b *Build) namespaceOf(o *manifest.Object) string {
	return cmp.Or(flux.Identify(o).Namespace, b.repository.Namespace)
}

// standIn returns the object that the user gives in the place of another, or nil.
func (b *Build) standIn(kind, namespace, name string) *manifest.Object {
	for _, o := range b.repository.StandIns {
		id := flux.Identify(o)
		isNamed := id.Kind == kind && id.Name == name
		fitsNamespace := id.Namespace == "" || id.Namespace == namespace
		if isNamed && fitsNamespace {
			return o
		}
	}
	return nil
}

// find follows a reference from a namespace.
func (b *Build) find(reference manifest.Value, namespace string) (*manifest.Object, error) {
	given := b.standIn(reference.Get("kind").Str(), cmp.Or(reference.Get("namespace").Text(), namespace),
		reference.Get("name").Text())
	own := b.findAmong(b.objects, reference, namespace)
	if o := cmp.Or(given, own, b.findAmong(b.supplied, reference, namespace)); o != nil {
		return o, nil
	}
	where := "the input"
	if b.isWalked() {
		where = "the repository"
	}
	return nil, fmt.Errorf("%s %s is not in %s", reference.Get("kind").Str(), sourceKey(reference, namespace), where)
}

func (b *Build) findAmong(objects []*manifest.Object, reference manifest.Value, namespace string) *manifest.Object {
	kind, key := reference.Get("kind").Str(), sourceKey(reference, namespace)
	for _, o := range objects {
		if o.Kind() == kind && b.namespaceOf(o)+"/"+flux.Identify(o).Name == key {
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
	if o.Kind() == "ConfigMap" || o.Kind() == kindSecret {
		return true
	}
	isOfFlux := strings.HasSuffix(flux.Identify(o).Group, ".fluxcd.io")
	return isOfFlux || scaling.Known(o)
}

// checkSubstituted returns an error if Flux has yet to substitute in some text of an object.
func (b *Build) checkSubstituted(o *manifest.Object, text []byte) error {
	name := flux.FirstVariable(text)
	if name == "" || isExempt(o) || b.isWalked() {
		return nil
	}
	if o.Kind() == kindSecret {
		name = "${...}"
	}
	return fmt.Errorf("%s %s has an unresolved %s; use --path, or annotate it with %s: disabled if that is plain text",
		o.Kind(), flux.Identify(o).Name, name, substituteKey)
}

// beside returns the objects next to a release that bear on it, such as a LimitRange, or an autoscaler for
// one of its workloads.
func (b *Build) beside(r Release, render engine.File) ([]*manifest.Object, error) {
	rendered, err := engine.ReadRelease(render, r.TargetNamespace())
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(b.objects), func(o *manifest.Object) bool {
		if !scaling.Known(o) || b.namespaceOf(o) != r.TargetNamespace() ||
			slices.Contains(scaling.TemplateKinds(), o.Kind()) {
			return true
		}
		target := o.Get("spec", "scaleTargetRef", "name")
		return target.IsSet() && !slices.ContainsFunc(rendered.Workloads, func(w *scaling.Workload) bool {
			return w.Name == target.Text()
		})
	}), nil
}

const kindCRD = "CustomResourceDefinition"

// apiVersions returns what the CRDs among some objects add to a cluster's capabilities.
func apiVersions(objects []*manifest.Object) (versions []string) {
	for _, o := range objects {
		if o.Kind() != kindCRD {
			continue
		}
		for _, version := range o.Get("spec", "versions").Items() {
			groupVersion := o.Get("spec", "group").Text() + "/" + version.Get("name").Text()
			versions = append(versions, groupVersion, groupVersion+"/"+o.Get("spec", "names", "kind").Text())
		}
	}
	return versions
}

// HasOldFlux reports whether the build's own CRD for HelmReleases lacks serverSideApply. Such a Flux runs Helm 3.
func (b *Build) HasOldFlux() bool {
	return slices.ContainsFunc(slices.Concat(b.objects, b.repository.StandIns), func(o *manifest.Object) bool {
		definesHelmRelease := o.Kind() == kindCRD && flux.Identify(o).Name == "helmreleases."+flux.HelmReleaseGroup
		return definesHelmRelease && !bytes.Contains(o.Text(), []byte("serverSideApply"))
	})
}
