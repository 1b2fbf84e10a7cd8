package action

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/hpafix/hpafix/internal/charts"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/render"
)

// HelmCommand is what the commands that take Helm's arguments have in common.
type HelmCommand struct {
	Line    helm.CommandLine
	Options config.Chosen
	FailOn  FailOn
}

// A preparedChart is ready to render.
type preparedChart struct {
	render.Chart
	// first is the user's own post-renderer, which runs before the repairs, or nil.
	first helm.Filter
	// engine and info repair a render that is not applied to a cluster.
	engine  *engine.Engine
	info    engine.ClusterInfo
	scratch string
}

func (a HelmCommand) open(ctx context.Context, env Env) (c preparedChart, err error) {
	// Report bad options now, and not after a slow dry run.
	if c.engine, err = engine.New(a.Options.Options, env.Host); err != nil {
		return c, err
	}
	c.info = engine.ClusterInfo{Namespace: a.Line.Value("namespace"), KeepsPods: true}
	if c.Helm, err = env.helm(ctx); err != nil {
		return c, err
	}
	if name := a.Line.Value("post-renderer"); name != "" {
		if c.first, err = c.Helm.PostRenderer(ctx, name, a.Line.Values("post-renderer-args")); err != nil {
			return c, err
		}
	}
	if c.Command, err = a.Line.Without("post-renderer", "post-renderer-args").Buffer(env.In); err != nil {
		return c, err
	}
	_, done := env.Progress("fetching the chart")
	defer done()
	if c.scratch, err = env.Scratch(); err != nil {
		return c, err
	}
	c.Command, err = c.Helm.PullIfRemote(ctx, c.Command, c.scratch)
	return c, err
}

// Template is `helm template` with the repairs. It reads no cluster.
type Template struct{ HelmCommand }

// Run implements Action.
func (a Template) Run(ctx context.Context, env Env) (r Report, _ error) {
	chart, err := a.open(ctx, env)
	if err != nil {
		return r, err
	}
	if chart.Helm.Major == 3 && a.Line.Value("output-dir") != "" {
		return r, errors.New("under --output-dir, Helm 3 writes its files without the repairs; " +
			"redirect the output instead")
	}
	// The output may be applied by any tool, and such a tool does not adopt running workloads.
	chart.info.KeepsPods = false
	var printed bytes.Buffer
	call := chart.Command.Call()
	call.Stdout = &printed
	err = chart.Helm.Run(ctx, call, func(rendered []byte) ([]byte, error) {
		release, err := chart.Rendered(ctx, rendered, nil).PostRender(chart.first)
		if err != nil {
			return nil, err
		}
		outcome, err := release.Repair(chart.engine, chart.info)
		if err != nil {
			return nil, err
		}
		r = Report{Result: &outcome.Report, Log: outcome.Findings}
		return outcome.Manifests(), a.FailOn.check(r, env.Host)
	})
	r.Output = [][]byte{printed.Bytes()}
	return r, err
}

func (a HelmCommand) load(ctx context.Context, env Env) (*charts.Chart, error) {
	c, err := a.open(ctx, env)
	if err != nil {
		return nil, err
	}
	return charts.Open(c.Chart, c.engine, c.info, c.scratch)
}

// Values prints the repairs as a values file of the chart.
type Values struct{ HelmCommand }

// Run implements Action.
func (a Values) Run(ctx context.Context, env Env) (Report, error) {
	if a.Line.Value("post-renderer") != "" {
		return Report{}, errors.New("values searches the chart's own render; leave out --post-renderer")
	}
	chart, err := a.load(ctx, env)
	if err != nil {
		return Report{}, err
	}
	values, err := chart.FindValues(ctx)
	if err != nil {
		return Report{}, err
	}
	r := reportUnrepaired(values.Report)
	r.Output = [][]byte{values.File(env.Host)}
	return r, a.FailOn.checkLevel(r, env.Host)
}

// Lint checks some charts, with each of their autoscalers on.
type Lint struct{ HelmCommand }

// Run implements Action.
func (a Lint) Run(ctx context.Context, env Env) (Report, error) {
	if len(a.Line.Positional()) == 0 {
		return Report{}, errors.New("name a chart")
	}
	line, err := a.Line.Buffer(env.In)
	if err != nil {
		return Report{}, err
	}
	var results []engine.Report
	var failures []error
	names := line.Positional()
	for i, name := range names {
		a.Line = line.WithPositional(name)
		doing := "linting " + name
		if len(names) > 1 {
			doing = fmt.Sprintf("linting chart %d of %d, %s", i+1, len(names), name)
		}
		if result, err := a.lint(ctx, env, doing); err != nil {
			failures = append(failures, err)
		} else {
			results = append(results, result)
		}
	}
	if len(results) == 0 {
		return Report{}, errors.Join(failures...)
	}
	r, err := a.FailOn.reportCheck(engine.Merge(results...), env)
	if len(failures) > 0 {
		return r, errors.Join(failures...)
	}
	return r, err
}

func (a Lint) lint(ctx context.Context, env Env, doing string) (engine.Report, error) {
	progress, done := env.Progress(doing)
	defer done()
	chart, err := a.load(ctx, env)
	if err != nil {
		return engine.Report{}, err
	}
	return chart.Lint(ctx, progress)
}
