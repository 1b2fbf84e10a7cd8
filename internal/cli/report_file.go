package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/report"
)

var errReport = errors.New("cannot write the report")

// publish tells of an outcome's notices, and serves --report.
func (in *invocation) publish(outcome *engine.Outcome, checking bool) (report.Run, error) {
	for _, notice := range outcome.Notices {
		in.console.notice(notice)
	}
	run := report.Run{Outcome: outcome, Checking: checking, Version: in.version}
	return run, in.writeReport(run)
}

func (in *invocation) writeReport(run report.Run) error {
	if in.reportFile == "" {
		return nil
	}
	format := strings.TrimPrefix(filepath.Ext(strings.Replace(strings.ToLower(in.reportFile), ".sarif.json", ".sarif", 1)), ".")
	if format == "yaml" || format == "yml" {
		// Most likely a manifest, taken for the flag's value.
		return fmt.Errorf("%w to %s: it is .json, .sarif or text, never YAML", errReport, in.reportFile)
	}
	content, err := run.Render(format, report.Style{})
	if err == nil {
		err = os.WriteFile(in.reportFile, content, 0o666)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errReport, err)
	}
	return nil
}
