// Package engine runs the rules over a release, whatever that was read from: a
// render, a Helm record, kyaml's nodes or a cluster. It does no I/O but to
// read the files that options name.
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

// An Engine is the options, read and checked. A host that knows more than the
// user said may add to its fields before the first Run. From then on it is safe
// for concurrent use.
type Engine struct {
	fixes.Settings
	// Namespace is the release's, or "".
	Namespace string
	// Outside holds the objects around the release, which are read and never written.
	Outside []*manifest.Object
	// Additions hold the objects that join the release.
	Additions []*manifest.Stream
	Host      finding.Host
	// ReadOnly leaves every repair unmade, so that the rules judge what is running.
	ReadOnly bool

	rules []fixes.Rule
}

// New checks the options and reads the files that they name.
func New(o config.Options, host finding.Host) (*Engine, error) {
	if err := fixes.CheckNames(slices.Concat(o.Skip, o.Only)); err != nil {
		return nil, err
	}
	e := &Engine{Namespace: o.Namespace, Host: host, Settings: fixes.Settings{Container: o.Container}}
	e.rules = slices.DeleteFunc(fixes.All(), func(r fixes.Rule) bool { return r.In(o.Skip) || len(o.Only) > 0 && !r.In(o.Only) })
	var err error
	if e.DropReplicas, err = fixes.ParseDropPolicy(o.DropReplicas); err != nil {
		return nil, fmt.Errorf("%s: %w", finding.DropReplicas.For(host), err)
	}
	// Whoever asks for this rule alone has withheld the repairs that the judgement rests on.
	if len(e.rules) == 1 && slices.Contains(o.Only, "replicas") {
		e.DropReplicas = cmp.Or(e.DropReplicas, fixes.DropAlways)
	}
	e.UnderHelm = host == finding.PostRenderer
	if e.Version, err = scaling.ParseVersion(o.KubeVersion); err != nil {
		return nil, fmt.Errorf("%s: %w", finding.KubeVersion.For(host), err)
	}
	lastResort, err := sizing.ParseLastResort(o.Requests)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", finding.Requests.For(host), err)
	}
	for _, a := range o.Autoscalers {
		override, err := config.Override(a)
		if err != nil {
			return nil, fmt.Errorf("autoscalers %q: %w", a.Name, err)
		}
		e.Overrides = append(e.Overrides, override)
	}
	if err := e.readFiles(o); err != nil {
		return nil, err
	}
	e.Sources = append(e.Sources, lastResort)
	return e, e.Check(e.rules)
}

func (e *Engine) readFiles(o config.Options) (err error) {
	reader := &manifest.Reader{Files: o.Files}
	if e.Overlays, err = sizing.ReadOverlays(reader, o.Overlays); err != nil {
		return err
	}
	toolkit, err := sizing.ReadToolkit(reader, o.Chart, o.Values, o.Set)
	if err != nil {
		return err
	}
	recommendations, err := sizing.ReadRecommendations(reader, o.RequestsFrom, o.Namespace)
	if err != nil {
		return err
	}
	e.Recommendations = recommendations
	e.Sources = sizing.Sources{recommendations, toolkit}
	for _, file := range o.With {
		stream, err := reader.Open(file, scaling.Matters)
		if err != nil {
			return err
		}
		e.Outside = append(e.Outside, stream.Objects...)
	}
	return e.readAdditions(reader, o.Add)
}
