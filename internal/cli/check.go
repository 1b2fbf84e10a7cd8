package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/report"
)

func checkCommand(in *invocation, f *pflag.FlagSet) func() error {
	j, view := declareJob(in, f), declareView(f)
	render := declareRendering(j, f)
	j.needsObject = true
	return func() error {
		if err := cmp.Or(view.check(), render.check()); err != nil {
			return err
		}
		outcome, err := checkInput(j, render)
		if err != nil {
			return err
		}
		run, err := in.publish(outcome, true)
		if err != nil {
			return err
		}
		err = view.show(in, run)
		render.summarise()
		return cmp.Or(err, render.failure("the report covers the others"), j.verdict(run))
	}
}

func checkInput(j *job, render *rendering) (*engine.Outcome, error) {
	e, err := j.open()
	if err != nil {
		return nil, err
	}
	if !render.isOn() {
		if count := flux.CountReleases(j.input); count > 0 {
			j.in.console.notice(
				fmt.Sprintf("warning: HelmReleases are not judged without --render, and the input has %d.", count))
		}
		return e.Run(engine.Surroundings{}, j.input)
	}
	rendered, err := renderEach(render, false, (*flux.Rendered).Check)
	if err != nil {
		return nil, err
	}
	var outcomes []*engine.Outcome
	for i, build := range render.builds {
		outcome, err := checkBeside(e, build.Input, rendered[i])
		if err != nil {
			return nil, err
		}
		outcomes = append(append(outcomes, rendered[i]...), outcome)
	}
	return engine.Merge(outcomes...), nil
}

// checkBeside judges the objects of a build that no release has judged.
func checkBeside(e *engine.Engine, input *engine.Input, rendered []*engine.Outcome) (*engine.Outcome, error) {
	outcome, err := e.Run(engine.Surroundings{}, input)
	if err != nil {
		return nil, err
	}
	// An autoscaler beside a release was judged with it, where its target can be seen.
	judged := map[manifest.Position]bool{}
	for _, other := range rendered {
		for _, v := range other.Verdicts {
			judged[v.Position()] = true
		}
	}
	general := slices.DeleteFunc(slices.Clone(outcome.Findings), func(f *finding.Finding) bool {
		return f.Autoscaler != nil
	})
	outcome.Narrow(func(v engine.Verdict) bool { return !judged[v.Position()] })
	for _, f := range general {
		if !slices.Contains(outcome.Findings, f) {
			outcome.Findings = append(outcome.Findings, f)
		}
	}
	return outcome, nil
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
