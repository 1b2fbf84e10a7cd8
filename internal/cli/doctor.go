package cli

import (
	"cmp"
	"context"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
)

// doctorJob is `hpafix doctor`.
type doctorJob struct {
	*scope
	*gate
	view *view
}

func doctorCommand(in *invocation, f *pflag.FlagSet) func() error {
	j := &doctorJob{view: declareView(f), gate: declareGate(in, f), scope: declareScope(in, f)}
	f.StringArrayVar(&j.options.Skip, "skip", nil, "do not run these `RULES`, separated by commas")
	f.StringArrayVar(&j.options.Only, "only", nil, "run only these `RULES`")
	return j.run
}

func (j *doctorJob) run() error {
	layers, err := j.read()
	if err = cmp.Or(j.checkLevel(), j.view.check(), err); err != nil {
		return err
	}
	// The other options say how to change a release, and metric-order is about its manifests.
	options := layers.merged()
	e, err := engine.New(config.Options{
		Skip: append(options.Skip, "metric-order"), Only: options.Only, Autoscalers: options.Autoscalers,
	}, finding.Shell)
	if err != nil {
		return err
	}
	ctx := context.Background()
	c, snapshot, err := j.open(ctx, layers)
	if err != nil {
		return err
	}
	around := engine.Surroundings{Running: true, Version: snapshot.Version, MetricsAPIs: c.MetricsAPIs(ctx)}
	outcome, err := e.Run(around, &engine.Input{Streams: []*manifest.Stream{snapshot.Stream}})
	if err != nil {
		return err
	}
	if err := j.checkNames(outcome.Release); err != nil {
		return err
	}
	outcome.Narrow(func(v engine.Verdict) bool { return j.selects(v.Autoscaler) })
	run, err := j.in.publish(outcome, true)
	if err != nil {
		return err
	}
	return cmp.Or(j.view.show(j.in, run), j.verdict(run))
}
