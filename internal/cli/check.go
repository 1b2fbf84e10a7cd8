package cli

import (
	"cmp"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/report"
)

func checkCommand(in *invocation, f *pflag.FlagSet) func() error {
	j := declareJob(in, f)
	j.needsObject = true
	format := f.StringP("output", "o", "text", "the report's `FORMAT`: text, json, sarif or github")
	return func() error {
		if err := checkChoice("--output", "format", *format, report.Formats); err != nil {
			return err
		}
		run, err := j.run()
		if err != nil {
			return err
		}
		if in.console.quiet && *format == "text" {
			return j.verdict(run)
		}
		output, err := run.Render(*format, terminalStyle())
		if err != nil {
			return err
		}
		return cmp.Or(write(output), j.verdict(run))
	}
}
