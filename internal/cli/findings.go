package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/report"
	"github.com/hpafix/hpafix/postrender"
)

var (
	formats   = []string{"text", "json", "sarif", "github"}
	errReport = errors.New("cannot write the report")
)

func render(run report.Run, format string, style report.Style) ([]byte, error) {
	switch format {
	case "json":
		return run.JSON()
	case "sarif":
		return run.SARIF()
	case "github":
		return run.GitHub(), nil
	}
	return run.Text(style), nil
}

// writeReport serves --report.
func (in *invocation) writeReport(run report.Run) error {
	if in.reportFile == "" {
		return nil
	}
	format := strings.TrimPrefix(filepath.Ext(strings.Replace(strings.ToLower(in.reportFile), ".sarif.json", ".sarif", 1)), ".")
	if format == "yaml" || format == "yml" {
		// Most likely a manifest, taken for the flag's value.
		return fmt.Errorf("%w to %s: it is .json, .sarif or text, never YAML", errReport, in.reportFile)
	}
	content, err := render(run, format, report.Style{})
	if err == nil {
		err = os.WriteFile(in.reportFile, content, 0o666)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errReport, err)
	}
	return nil
}

func unrepaired(findings []postrender.Finding) []postrender.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f postrender.Finding) bool { return f.Fixed })
}

// A findingsError means exit status 1. Its message is empty where standard
// output has said it all.
type findingsError struct {
	message string
	failing []postrender.Finding
}

func (e findingsError) Error() string { return e.message }

// verdict applies --fail-on: to all findings in check, and elsewhere to those
// that are left.
func (in *invocation) verdict(run report.Run) error {
	findings, level := unrepaired(run.Findings), cmp.Or(in.failOn, "never")
	if run.Checking {
		findings, level = run.Findings, cmp.Or(in.failOn, "warning")
	}
	var failing []postrender.Finding
	for _, f := range findings {
		if level != "never" && (f.Severity == postrender.Error || string(f.Severity) == level) {
			failing = append(failing, f)
		}
	}
	switch {
	case len(failing) == 0:
		return nil
	case run.Checking:
		return findingsError{}
	}
	return findingsError{fmt.Sprintf("stopped by --fail-on %s; unrepaired findings: %d", level, len(failing)), failing}
}
