package cli

import (
	"cmp"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/report"
)

func diffCommand(in *invocation, f *pflag.FlagSet) func() error {
	j := declareJob(in, f)
	return func() error {
		run, err := j.run()
		if err != nil {
			return err
		}
		in.console.log(run.Unrepaired(), run.Host)
		output, err := report.Diff(run.Files...)
		if err != nil {
			return err
		}
		return cmp.Or(write(output), j.verdict(run))
	}
}
