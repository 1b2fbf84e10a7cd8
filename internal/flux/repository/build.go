package repository

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Build is what kustomize or Flux makes of a repository: HelmReleases, and the objects that they refer to.
type Build struct {
	Releases []Release
	// Kustomizations holds the Kustomizations that a walk has built.
	Kustomizations []*Kustomization
	// Input holds all objects of the build.
	Input  *engine.Input
	Unseen Unseen
	// Failures holds an error for each Kustomization that could not be built.
	Failures []error

	// Cluster names the cluster by the folder that the walk started from, and by its kubeConfig if IsRemote is set.
	Cluster string
	// IsRemote is set for a cluster that the walk reached through a Kustomization's kubeConfig.
	IsRemote bool
	// UsesHelm3Defaults is set if the build turns on helm-controller's feature gate of that name.
	UsesHelm3Defaults bool

	objects []*manifest.Object
	// supplied holds the ConfigMaps and Secrets with optional values that were read from the cluster.
	supplied   []*manifest.Object
	repository *Repository
	// ownSource is the NAMESPACE/NAME of the source that stands for this repository. It is "" unless the top folder
	// holds the Kustomization that applies it.
	ownSource string
	// unfollowed holds the Kustomizations that failed, or whose source or path is unknown.
	unfollowed []*Kustomization
	// unsetVariables holds, for each object, the variables that have no default and that nothing sets.
	unsetVariables map[*manifest.Object][]string
	// replicasIgnored holds the objects whose replicas a Kustomization's spec.ignore covers.
	replicasIgnored map[manifest.Position]bool
}

func newBuild(input *engine.Input, r *Repository) *Build {
	setsHelm3Defaults := func(o *manifest.Object) bool { return helm3DefaultsFlag().Match(o.Text()) }
	return &Build{
		Input:             input,
		UsesHelm3Defaults: slices.ContainsFunc(r.StandIns, setsHelm3Defaults),
		repository:        r,
		unsetVariables:    map[*manifest.Object][]string{},
		replicasIgnored:   map[manifest.Position]bool{},
	}
}

// isWalked reports whether the build comes from a walk, and not from the user.
func (b *Build) isWalked() bool { return b.repository.Root != "" }

// ReadBuild reads a build that the user has made. It parses the input again, for the kinds that the post-renderer
// skips.
func (r *Repository) ReadBuild(input *engine.Input) (*Build, error) {
	b := newBuild(input, r)
	for _, stream := range input.Streams {
		if _, err := b.addStream(stream); err != nil {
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

// addFile adds a file's objects to the build and returns them. The limits on input apply to each file separately,
// since a cluster may have hundreds.
func (b *Build) addFile(file engine.File) ([]*manifest.Object, error) {
	input, err := engine.Read(file)
	if err != nil {
		return nil, err
	}
	b.Input.Streams = append(b.Input.Streams, input.Streams...)
	return b.addStream(input.Streams[0])
}

func (b *Build) addStream(stream *manifest.Stream) ([]*manifest.Object, error) {
	objects, err := stream.AllObjects()
	for _, o := range objects {
		if o.Kind() == "ResourceSet" {
			b.Unseen.add(unseenResourceSet, b.namespacedName(o))
		}
	}
	// The flag may be in the controller's Deployment, in a patch for it, or in the values of Flux's own chart.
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

func (b *Build) namespacedName(o *manifest.Object) string {
	return b.namespaceOf(o) + "/" + flux.Identify(o).Name
}

// standIn returns the object that the user passed with --with in place of the named one, or nil.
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

// find returns the object that a reference names. namespace is used if the reference states none. A stand-in wins
// over an object of the build, and that over one read from the cluster.
func (b *Build) find(reference manifest.Value, namespace string) (*manifest.Object, error) {
	kind := reference.Get("kind").Str()
	given := b.standIn(kind, cmp.Or(reference.Get("namespace").Text(), namespace), reference.Get("name").Text())
	built := b.findAmong(b.objects, reference, namespace)
	supplied := b.findAmong(b.supplied, reference, namespace)
	if o := cmp.Or(given, built, supplied); o != nil {
		return o, nil
	}
	where := "the input"
	if b.isWalked() {
		where = "the repository"
	}
	return nil, fmt.Errorf("%s %s is not in %s", kind, sourceKey(reference, namespace), where)
}

func (b *Build) findAmong(objects []*manifest.Object, reference manifest.Value, namespace string) *manifest.Object {
	kind := reference.Get("kind").Str()
	key := sourceKey(reference, namespace)
	for _, o := range objects {
		if o.Kind() == kind && b.namespacedName(o) == key {
			return o
		}
	}
	return nil
}

// relatedObjects returns the objects of the build that affect a release, such as a LimitRange in its namespace, or an
// autoscaler for one of its workloads.
func (b *Build) relatedObjects(r Release, render engine.File) ([]*manifest.Object, error) {
	rendered, err := engine.ReadRelease(render, r.TargetNamespace())
	if err != nil {
		return nil, err
	}
	isRelated := func(o *manifest.Object) bool {
		if !scaling.Known(o) || slices.Contains(scaling.TemplateKinds(), o.Kind()) {
			return false
		}
		if b.namespaceOf(o) != r.TargetNamespace() {
			return false
		}
		target := o.Get("spec", "scaleTargetRef", "name")
		isTarget := func(w *scaling.Workload) bool { return w.Name == target.Text() }
		return !target.IsSet() || slices.ContainsFunc(rendered.Workloads, isTarget)
	}
	return slices.DeleteFunc(slices.Clone(b.objects), func(o *manifest.Object) bool { return !isRelated(o) }), nil
}

const kindCRD = "CustomResourceDefinition"

// apiVersions returns what the CRDs among the objects add to Helm's .Capabilities.APIVersions.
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
