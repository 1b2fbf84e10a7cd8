package repository

import (
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/manifest"
)

// A Release is a HelmRelease in a build.
type Release struct {
	flux.HelmRelease
	Build *Build
	// AsBuilt is its identity before Flux substitutes variables.
	AsBuilt resid.ResId
	// Kustomization applies it. It is nil unless the build comes from a walk.
	Kustomization *Kustomization
}

func (b *Build) newRelease(o *manifest.Object) Release {
	return Release{HelmRelease: flux.NewHelmRelease(o, b.repository.Namespace), Build: b, AsBuilt: flux.Identify(o)}
}

func (b *Build) addRelease(r Release) {
	b.Releases = append(b.Releases, r)
	if r.isSkipped() {
		b.Unseen.add(unseenSkipped, r.String())
	}
}

func (r Release) isSkipped() bool { return fixes.HasAll(fixes.AnnotatedSkips(r.Object)) }

// ToCheck returns the releases that the user has not left out with an annotation.
func (b *Build) ToCheck() []Release {
	return slices.DeleteFunc(slices.Clone(b.Releases), Release.isSkipped)
}

// newEngine returns the rules for the release, less those that its annotation skips.
func (r Release) newEngine(options config.Options) (*engine.Engine, error) {
	options.Skip = slices.Concat(options.Skip, fixes.AnnotatedSkips(r.Object))
	return engine.New(options, finding.Shell)
}

// MayBeClientSide reports whether the repository suggests that Flux applies the release client-side. A release behind
// a kubeConfig counts too, because adopt cannot read its HelmRelease, and so cannot check that itself.
func (r Release) MayBeClientSide() bool {
	if r.HasKubeConfig() || r.Build.UsesHelm3Defaults {
		return !r.UpgradesServerSide(false)
	}
	return !r.UpgradesServerSide(r.InstallsServerSide())
}

// IsRemote reports whether the release runs in another cluster than the one that reads the repository.
func (r Release) IsRemote() bool { return r.Build.IsRemote || r.HasKubeConfig() }

// Origin names the release, its cluster, and the file that defines it.
func (r Release) Origin() finding.Origin {
	origin := finding.Origin{HelmRelease: strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")}
	if r.Kustomization == nil {
		return origin
	}
	origin.Cluster = r.Build.Cluster
	r.Kustomization.definitions.Do(r.Kustomization.findDefinitions)
	best := -1
	for _, d := range r.Kustomization.defined {
		// kustomize may have given it a prefix, a suffix or another namespace.
		if !strings.Contains(r.AsBuilt.Name, d.id.Name) {
			continue
		}
		fit := 2 * len(d.id.Name)
		if d.id.Namespace == r.AsBuilt.Namespace {
			fit++
		}
		if fit > best {
			best, origin.Place = fit, d.place
		}
	}
	return origin
}

// A definition is a HelmRelease as a file states it.
type definition struct {
	id    resid.ResId
	place finding.Place
}

func (k *Kustomization) findDefinitions() {
	for _, name := range k.releaseFiles {
		file, _ := k.tree.onDisk(name)
		if relative, isInside := below(k.target.repository.Root, file); isInside {
			file = filepath.ToSlash(relative)
		}
		for _, o := range k.objectsIn(name) {
			hasChart := o.Get("spec", "chart").IsSet() || o.Get("spec", "chartRef").IsSet()
			if flux.IsHelmRelease(o) && hasChart {
				place := finding.Place{File: file, Line: o.Root().Line()}
				k.defined = append(k.defined, definition{flux.Identify(o), place})
			}
		}
	}
}
