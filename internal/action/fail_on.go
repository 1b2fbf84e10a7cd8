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

// FailOn is the lowest severity of a finding that fails a command. "" means warning for a command that only checks, and
// never for the others.
type FailOn string

// A FindingsError means exit status 1. Its message is empty if standard output already shows the findings.
type FindingsError struct {
	Message string
	// Lines are the log lines of the other findings that caused the failure.
	Lines []string
}

func (e FindingsError) Error() string { return e.Message }

// check returns an error if a finding stops the release, or reaches the level.
func (l FailOn) check(r Report, host finding.Host) error {
	if stopping := r.Result.Stopping(); len(stopping) > 0 && !r.IsCheck {
		// Under --quiet this is all that the user sees.
		return FindingsError{Message: "stopped: " + stopping[0].Message(host), Lines: logLines(stopping[1:], host)}
	}
	return l.checkLevel(r, host)
}

// checkLevel returns an error if a finding reaches the level. A command that only checks counts all findings, and the
// others count the unrepaired ones.
func (l FailOn) checkLevel(r Report, host finding.Host) error {
	findings := r.Result.Unrepaired()
	level := cmp.Or(l, "never")
	if r.IsCheck {
		findings = slices.Clone(r.Result.Findings)
		level = cmp.Or(l, "warning")
	}
	findings = slices.DeleteFunc(findings, func(f *finding.Finding) bool {
		return level == "never" || finding.Severity(level).Exceeds(f.Severity)
	})
	switch {
	case len(findings) == 0:
		return nil
	case r.IsCheck:
		return FindingsError{}
	}
	return FindingsError{
		Message: fmt.Sprintf("stopped by --fail-on %s; unrepaired findings: %d", level, len(findings)),
		Lines:   logLines(findings, host),
	}
}

func logLines(findings []*finding.Finding, host finding.Host) (all []string) {
	for _, f := range findings {
		all = append(all, report.Line(f, host))
	}
	return all
}

// reportCheck returns the report of a command that only checks, and an error if a finding reaches the level.
func (l FailOn) reportCheck(result engine.Report, env Env) (Report, error) {
	r := Report{Result: &result, IsCheck: true}
	return r, l.check(r, env.Host)
}

// reportUnrepaired returns a report that logs only the unrepaired findings.
func reportUnrepaired(result engine.Report) Report {
	return Report{Result: &result, Log: result.Unrepaired()}
}
