package cli

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/charts"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/wrapper"
)

// onChart makes a command of what is to be done with the chart that Helm's arguments name.
func (j *helmJob) onChart(do func(context.Context, *wrapper.Wrapper, *charts.Chart) error) func() error {
	return j.run(func(ctx context.Context, w *wrapper.Wrapper) (err error) {
		scratch, err := os.MkdirTemp("", "hpafix-chart-")
		if err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, os.RemoveAll(scratch)) }()
		chart, err := charts.Open(ctx, w.Helm, w.Command, scratch)
		if err != nil {
			return err
		}
		return do(ctx, w, chart)
	})
}

func valuesCommand(in *invocation, f *pflag.FlagSet) func() error {
	j := declareHelmJob(in, f)
	declareAdoption(f) // so that one line serves for install and values
	return j.onChart(func(ctx context.Context, w *wrapper.Wrapper, chart *charts.Chart) error {
		if w.First != nil {
			return errors.New("values searches the chart's own render; leave out --post-renderer")
		}
		if err := w.Offline(cmp.Or(j.connection.Namespace, j.configNamespace)); err != nil {
			return err
		}
		mending, err := chart.Mend(ctx, w.Repair)
		if err != nil {
			return err
		}
		run, err := in.publish(mending.Outcome, false)
		if err != nil {
			return err
		}
		in.console.log(run.Unrepaired(), run.Host)
		return cmp.Or(write(mending.File(run.Host)), j.threshold(run))
	})
}

func lintCommand(in *invocation, f *pflag.FlagSet) func() error {
	j, view := declareHelmJob(in, f), declareView(f)
	return j.onChart(func(ctx context.Context, w *wrapper.Wrapper, chart *charts.Chart) error {
		e, err := engine.New(w.Options, in.host)
		if err = cmp.Or(view.check(), err); err != nil {
			return err
		}
		outcome, err := chart.Lint(ctx, e)
		if err != nil {
			return err
		}
		run, err := in.publish(outcome, true)
		if err != nil {
			return err
		}
		return cmp.Or(view.show(in, run), j.verdict(run))
	})
}
