package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/report"
	"github.com/hpafix/hpafix/internal/scaling"
)

var errReport = errors.New("cannot write the report")

// publish tells of an outcome's notices, and serves --report.
func (in *invocation) publish(outcome *engine.Outcome, checking bool) (report.Run, error) {
	for _, notice := range outcome.Notices {
		in.console.notice(notice)
	}
	run := report.Run{
		Outcome: outcome, Host: in.host, Checking: checking, Live: in.command.name == "doctor", Version: in.version,
		Locate: locator(in.settingsFiles...),
	}
	return run, in.writeReport(run)
}

func (in *invocation) writeReport(run report.Run) error {
	if in.reportFile == "" {
		return nil
	}
	format := strings.TrimPrefix(filepath.Ext(strings.Replace(strings.ToLower(in.reportFile), ".sarif.json", ".sarif",
		1)), ".")
	if err := in.checkReportFile(format); err != nil {
		return fmt.Errorf("%w to %s: %w", errReport, in.reportFile, err)
	}
	content, err := run.Render(format, report.Style{Verbose: true})
	if err == nil {
		err = os.WriteFile(in.reportFile, content, 0o666)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errReport, err)
	}
	return nil
}

// checkReportFile catches a manifest that was taken for the flag's value.
func (in *invocation) checkReportFile(format string) error {
	if format == "yaml" || format == "yml" {
		return errors.New("it is .json, .sarif or text, never YAML")
	}
	target, err := os.Stat(in.reportFile)
	if err != nil || !target.Mode().IsRegular() {
		return nil //nolint:nilerr // there is nothing to lose
	}
	isTarget := func(info os.FileInfo, err error) bool { return err == nil && os.SameFile(info, target) }
	if isTarget(os.Stdin.Stat()) ||
		slices.ContainsFunc(in.named, func(name string) bool { return isTarget(os.Stat(name)) }) {
		return errors.New("it is one of the inputs")
	}
	content, err := new(manifest.Reader).ReadFile(in.reportFile)
	if err != nil {
		return err
	}
	// A manifest that does not parse is known by its top lines.
	stream, err := manifest.Read(in.reportFile, content, scaling.Matters)
	if err == nil && stream.HasObject() || regexp.MustCompile(`(?m)^\s*"?apiVersion"?\s*:`).Match(content) {
		return errors.New("it holds Kubernetes objects")
	}
	return nil
}
