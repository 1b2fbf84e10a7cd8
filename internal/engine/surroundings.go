package engine

import (
	"cmp"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

// Surroundings are what a caller has found out about one run, beyond the options.
// The zero value knows nothing, and is the safest: no field may rest on a guess.
type Surroundings struct {
	// Namespace is the release's. It wins over the options'.
	Namespace string
	// Version is the cluster's. The options' wins over it.
	Version scaling.Version
	// Objects are those around the release, which are read and never written.
	Objects []*manifest.Object
	// MetricsAPIs says, by API group, why a metrics API of the cluster cannot be used.
	MetricsAPIs map[string]string

	// ChartRequests, if set, is asked after what the user has measured, and before any other source.
	ChartRequests sizing.Source
	// DeployedRequests, if set, is asked last.
	DeployedRequests sizing.Source

	// Owned holds, by autoscaler, the workloads that already run without a count.
	Owned map[resid.ResId]resid.ResId
	// Adopts is set if the caller readies a running release for losing its counts.
	Adopts bool
	// SparesPods is set if no running workload can be reset to one pod by this run.
	SparesPods bool
	// Replaced says when the caller replaces workloads.
	Replaced scaling.Replacement

	// Stored is set for a past revision, which the options' additions were no part of.
	Stored bool
	// Running is set for objects from a cluster. They are judged as they are, with no repair.
	Running bool
	// Unseen names the kinds that could not be listed there.
	Unseen []string
}

// complete adds what the options say.
func (e *Engine) complete(around Surroundings) Surroundings {
	around.Namespace = cmp.Or(around.Namespace, e.namespace)
	around.Objects = slices.Concat(e.outside, around.Objects)
	if !e.settings.Version.Assumed || around.Version == (scaling.Version{}) {
		around.Version = e.settings.Version
	}
	return around
}

func (e *Engine) settingsFor(around Surroundings) fixes.Settings {
	s := e.settings
	s.Version, s.MetricsAPIs, s.Replaced = around.Version, around.MetricsAPIs, around.Replaced
	s.Running, s.Unseen = around.Running, around.Unseen
	s.Owned, s.Adopts, s.SparesPods = around.Owned, around.Adopts, around.SparesPods
	sources := sizing.Sources{s.Recommendations, around.ChartRequests, e.toolkit, e.lastResort, around.DeployedRequests}
	s.Sources = slices.DeleteFunc(sources, func(source sizing.Source) bool { return source == nil })
	return s
}

// Inspect parses one file as a release, to be looked at and not repaired.
func (e *Engine) Inspect(around Surroundings, file File) (*scaling.Release, error) {
	around = e.complete(around)
	return ReadRelease(file, around.Objects, around.Namespace)
}
