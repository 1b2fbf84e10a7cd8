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

// ClusterInfo is what a caller has found out about one run, beyond the options.
// The zero value knows nothing, and is the safest: no field may rest on a guess.
type ClusterInfo struct {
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
	// KeepsPods is set if no running workload can be reset to one pod by this run.
	KeepsPods bool
	// Replaced says when the caller replaces workloads.
	Replaced scaling.Replacement

	// Stored is set for a past revision, which the options' additions were no part of.
	Stored bool
	// Running is set for objects from a cluster. They are checked as they are, with no repair.
	Running bool
	// Unseen names the kinds that could not be listed there.
	Unseen []string
}

// complete adds what the options say.
func (e *Engine) complete(info ClusterInfo) ClusterInfo {
	info.Namespace = cmp.Or(info.Namespace, e.namespace)
	info.Objects = slices.Concat(e.outside, info.Objects)
	if !e.settings.Version.Assumed || info.Version == (scaling.Version{}) {
		info.Version = e.settings.Version
	}
	return info
}

func (e *Engine) settingsFor(info ClusterInfo) fixes.Settings {
	s := e.settings
	s.Version, s.MetricsAPIs, s.Replaced = info.Version, info.MetricsAPIs, info.Replaced
	s.Running, s.Unseen = info.Running, info.Unseen
	s.Owned, s.Adopts, s.KeepsPods = info.Owned, info.Adopts, info.KeepsPods
	sources := sizing.Sources{s.Recommendations, info.ChartRequests, e.toolkit, e.lastResort, info.DeployedRequests}
	s.Sources = slices.DeleteFunc(sources, func(source sizing.Source) bool { return source == nil })
	return s
}

// Inspect parses one file as a release, and runs no rule.
func (e *Engine) Inspect(info ClusterInfo, file File) (*Outcome, error) {
	in, err := Read(file)
	if err != nil {
		return nil, err
	}
	info = e.complete(info)
	files, err := write(in.Streams, info.Namespace)
	return &Outcome{Report: Report{Files: files}, Release: scaling.NewRelease(in.objects(), info.Objects, info.Namespace)}, err
}
