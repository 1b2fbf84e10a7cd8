package repository

import (
	"slices"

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
	// AsBuilt is the HelmRelease's identity before Flux substitutes variables.
	AsBuilt resid.ResId
	// Kustomization is the one that applies the HelmRelease. It is nil unless the build comes from a walk.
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

func (r Release) isSkipped() bool { return fixes.NamesAllRules(fixes.AnnotatedSkips(r.Object)) }

// ToCheck returns the releases that the user has not left out with an annotation.
func (b *Build) ToCheck() []Release {
	return slices.DeleteFunc(slices.Clone(b.Releases), Release.isSkipped)
}

// newEngine returns an engine for the release, without the rules that its annotation skips.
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
