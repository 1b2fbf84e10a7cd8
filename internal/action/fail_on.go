package action

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/report"
)

// FailLevels are the values of FailOn.
var FailLevels = []string{"error", "warning", "never"}

// FailOn is the least severity of a finding that fails a command. "" is warning for a check, and else never.
type FailOn string

// A FindingsError means exit status 1. Its message is empty where standard output has said it all.
type FindingsError struct {
	Message string
	// Lines are the log lines of further findings that are the cause.
	Lines []string
}

func (e FindingsError) Error() string { return e.Message }

// check returns an error if a finding stops the release, or reaches the level.
func (l FailOn) check(r Report, host finding.Host) error {
	if stopping := r.Result.Stopping(); len(stopping) > 0 && !r.Checking {
		// Under --quiet this is all that the user sees.
		return FindingsError{"stopped: " + stopping[0].Message(host), lines(stopping[1:], host)}
	}
	return l.checkLevel(r, host)
}

// checkLevel counts all findings of a check, and elsewhere those that are not repaired.
func (l FailOn) checkLevel(r Report, host finding.Host) error {
	findings, level := r.Result.Unrepaired(), cmp.Or(l, "never")
	if r.Checking {
		findings, level = slices.Clone(r.Result.Findings), cmp.Or(l, "warning")
	}
	findings = slices.DeleteFunc(findings, func(f *finding.Finding) bool {
		return level == "never" || finding.Severity(level).Exceeds(f.Severity)
	})
	switch {
	case len(findings) == 0:
		return nil
	case r.Checking:
		return FindingsError{}
	}
	return FindingsError{
		fmt.Sprintf("stopped by --fail-on %s; unrepaired findings: %d", level, len(findings)), lines(findings, host),
	}
}

func lines(findings []*finding.Finding, host finding.Host) (all []string) {
	for _, f := range findings {
		all = append(all, report.Line(f, host))
	}
	return all
}

// checked ends a command whose output is a result.
func (l FailOn) checked(result engine.Report, env Env) (Report, error) {
	r := Report{Result: &result, Checking: true}
	return r, l.check(r, env.Host)
}

// unrepaired reports a result, and logs what is left in it.
func unrepaired(result engine.Report) Report {
	return Report{Result: &result, Log: result.Unrepaired()}
}
