package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/report"
)

var failLevels = []string{"error", "warning", "never"}

// A gate is --fail-on.
type gate struct{ level string }

func declareGate(in *invocation, f *pflag.FlagSet) *gate {
	g := &gate{}
	f.StringVar(&g.level, "fail-on", "",
		"exit 1 on findings of this `LEVEL`: error, warning or never (default: warning for check and "+
			"doctor, else never)")
	f.StringVar(&in.reportFile, "report", "",
		"also write the findings, or the fatal error, to this `FILE`: .json, .sarif or text")
	return g
}

func (g *gate) checkLevel() error {
	return checkChoice("--fail-on", "level", g.level, failLevels)
}

// A findingsError means exit status 1. Its message is empty where standard
// output has said it all.
type findingsError struct {
	message string
	// failing holds the log lines of the findings that are the cause.
	failing []string
}

func (e findingsError) Error() string { return e.message }

// verdict returns an error if a finding stops the release, or is at the level of --fail-on.
func (g *gate) verdict(run report.Run) error {
	stopping := run.Stopping()
	if len(stopping) == 0 || run.Checking {
		return g.threshold(run)
	}
	var others []string
	for _, f := range stopping[1:] {
		others = append(others, report.Line(f, run.Host))
	}
	// Under --quiet this is all that the user sees.
	return findingsError{"stopped: " + stopping[0].Message(run.Host), others}
}

// threshold judges all findings in a check, and elsewhere those that are left.
func (g *gate) threshold(run report.Run) error {
	findings, level := run.Unrepaired(), cmp.Or(g.level, "never")
	if run.Checking {
		findings, level = run.Findings, cmp.Or(g.level, "warning")
	}
	var failing []string
	for _, f := range findings {
		if level != "never" && (f.Severity == finding.Error || string(f.Severity) == level) {
			if run.Checking {
				return findingsError{}
			}
			failing = append(failing, report.Line(f, run.Host))
		}
	}
	if len(failing) == 0 {
		return nil
	}
	return findingsError{fmt.Sprintf("stopped by --fail-on %s; unrepaired findings: %d", level, len(failing)), failing}
}
