package cli

import (
	"cmp"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/report"
)

func checkCommand(in *invocation, f *pflag.FlagSet) func() error {
	j, view := declareJob(in, f), declareView(f)
	j.needsObject = true
	return func() error {
		if err := view.check(); err != nil {
			return err
		}
		run, err := j.run()
		if err != nil {
			return err
		}
		return cmp.Or(view.show(in, run), j.verdict(run))
	}
}

// A view is how check and doctor show a report.
type view struct {
	format  string
	verbose bool
}

func declareView(f *pflag.FlagSet) *view {
	v := &view{}
	f.StringVarP(&v.format, "output", "o", "text", "the report's `FORMAT`: text, json, sarif or github")
	f.BoolVarP(&v.verbose, "verbose", "v", false, "show every finding in full")
	return v
}

func (v *view) check() error { return checkChoice("--output", "format", v.format, report.Formats) }

func (v *view) show(in *invocation, run report.Run) error {
	if in.console.quiet && v.format == "text" {
		return nil
	}
	style := terminalStyle()
	style.Verbose = v.verbose
	output, err := run.Render(v.format, style)
	if err != nil {
		return err
	}
	return write(output)
}
