package engine

import (
	"cmp"
	"slices"

	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

// ClusterInfo is what a caller has found out about one run.
type ClusterInfo = fixes.ClusterInfo

// withOptions adds the namespace, the objects of --with and the Kubernetes version from the options.
func (e *Engine) withOptions(info ClusterInfo) ClusterInfo {
	info.Namespace = cmp.Or(info.Namespace, e.settings.Namespace)
	info.Objects = slices.Concat(e.outside, info.Objects)
	if !e.settings.Version.Assumed || info.Version == (scaling.Version{}) {
		info.Version = e.settings.Version
	}
	return info
}

// settingsFor returns the settings of one run, with the sources of requests in the order in which they are asked.
func (e *Engine) settingsFor(info ClusterInfo) fixes.Settings {
	s := e.settings
	s.ClusterInfo = info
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
	info = e.withOptions(info)
	files, err := write(in.Streams, info.Namespace)
	if err != nil {
		return nil, err
	}
	release := scaling.NewRelease(in.objects(), info.Objects, info.Namespace)
	release.Version = info.Version
	// Nothing is repaired here, so a misspelt skip annotation must not be an error. Running has that effect.
	info.Running = true
	checker, err := fixes.NewChecker(release, &finding.Log{}, e.settingsFor(info), nil)
	if err != nil {
		return nil, err
	}
	return &Outcome{Report: Report{Files: files}, Release: release, checker: checker}, nil
}
