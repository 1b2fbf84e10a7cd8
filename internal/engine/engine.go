// Package engine runs the rules over a release, whatever that was read from: a
// render, a Helm record, kyaml's nodes or a cluster. It knows the phases of a run, and
// no rule by name. It does no I/O but to read the files that options name.
package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

// An Engine is the options, read and checked. It never changes, and is safe for concurrent use.
type Engine struct {
	settings fixes.Settings
	rules    []fixes.Rule
	// isPartial is set if the user chose only some rules.
	isPartial bool
	// outside holds the objects of --with, which rules read and never edit.
	outside []*manifest.Object
	// additions holds the files of --add.
	additions []*manifest.Stream
	// toolkit gives the requests from the chart's values that helm-toolkit drops, and lastResort those of --requests.
	toolkit    sizing.Source
	lastResort sizing.Source
}

// New checks the options and reads the files that they name. host decides how an error spells an option.
func New(o config.Options, host finding.Host) (*Engine, error) {
	if err := fixes.CheckRuleNames(slices.Concat(o.Skip, o.Only)); err != nil {
		return nil, err
	}
	e := &Engine{
		settings: fixes.Settings{Container: o.Container, DropReplicas: o.DropReplicas, Overrides: o.Autoscalers},
	}
	e.settings.Namespace = o.Namespace
	e.settings.StatedNamespace = o.Namespace
	e.rules = slices.DeleteFunc(fixes.All(), func(r fixes.Rule) bool {
		isChosen := len(o.Only) == 0 || r.In(o.Only)
		return !isChosen || r.In(o.Skip)
	})
	e.isPartial = len(o.Only) > 0 && !slices.Contains(o.Only, "all")
	err := fixes.CheckDropPolicy(o.DropReplicas)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", finding.DropReplicas.For(host), err)
	}
	// The checks before replicas is dropped rely on the repairs of other rules. A user who asks for one rule
	// alone has turned those off, so the default is then to drop it always.
	if len(e.rules) == 1 && slices.Contains(o.Only, e.rules[0].Name) {
		e.settings.DropReplicas = cmp.Or(e.settings.DropReplicas, fixes.DropAlways)
	}
	if e.settings.Version, err = scaling.ParseVersion(o.KubeVersion); err != nil {
		return nil, fmt.Errorf("%s: %w", finding.KubeVersion.For(host), err)
	}
	if e.lastResort, err = sizing.ParseLastResort(o.Requests); err != nil {
		return nil, fmt.Errorf("%s: %w", finding.Requests.For(host), err)
	}
	for _, a := range o.Autoscalers {
		if err := a.Check(); err != nil {
			return nil, fmt.Errorf("autoscalers %q: %w", a.Name, err)
		}
	}
	if err := e.readFiles(o); err != nil {
		return nil, err
	}
	return e, e.settings.Check(e.rules)
}

// Namespace returns the namespace that the options give, or "".
func (e *Engine) Namespace() string { return e.settings.Namespace }

// Version returns the Kubernetes version that the options give, or else an assumed one.
func (e *Engine) Version() scaling.Version { return e.settings.Version }

// LastResortRequest returns the amount that the options give as the last resort for a resource. It returns "" if there
// is none, or if the amount looks like a mistake, such as 100 cores for 100m.
func (e *Engine) LastResortRequest(resource string) string {
	answer := e.lastResort.Request(nil, scaling.Container{}, resource)
	if answer.Doubt.For(finding.Shell) != "" {
		return ""
	}
	return answer.Text
}

// WithoutAutoscalerOverlays returns a copy that leaves out the overlays for autoscalers.
func (e *Engine) WithoutAutoscalerOverlays() *Engine {
	plain := *e
	plain.settings.Overlays = slices.DeleteFunc(slices.Clone(e.settings.Overlays), (*sizing.Overlay).IsAutoscaler)
	return &plain
}

func (e *Engine) readFiles(o config.Options) (err error) {
	reader := &manifest.Reader{Files: o.Files}
	if e.settings.Overlays, err = sizing.ReadOverlays(reader, o.Overlays); err != nil {
		return err
	}
	if e.toolkit, err = sizing.ReadToolkit(reader, o.Chart, o.Values, o.Set); err != nil {
		return err
	}
	if e.settings.Recommendations, err = sizing.ReadRecommendations(reader, o.RequestsFrom, o.Namespace); err != nil {
		return err
	}
	for _, file := range o.With {
		stream, err := reader.Open(file, scaling.IsRelevantKind)
		if err != nil {
			return err
		}
		e.outside = append(e.outside, stream.Objects...)
	}
	return e.readAdditions(reader, o.Add)
}
