package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/report"
	"github.com/hpafix/hpafix/internal/scaling"
)

var errReport = errors.New("cannot write the report")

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

// withoutReportFile leaves out the value of --report, which is no input. It may be an argument of the post-renderer.
func withoutReportFile(args []string) (others []string) {
	previous := ""
	for _, arg := range args {
		if arg == "--post-renderer-args" {
			continue
		}
		if strings.TrimPrefix(previous, "--post-renderer-args=") != "--report" {
			others = append(others, arg)
		}
		previous = arg
	}
	return others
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
	isTarget := func(name string) bool {
		info, _ := os.Stat(name)
		return os.SameFile(info, target)
	}
	if os.SameFile(stat(in.env.In), target) || slices.ContainsFunc(in.named, isTarget) {
		return errors.New("it is one of the inputs")
	}
	if slices.ContainsFunc(in.named, func(dir string) bool { return isPartOfChart(in.reportFile, dir) }) {
		return errors.New("it is one of the inputs, as part of the chart")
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

// isPartOfChart reports whether a file has one of Helm's own places in a chart's folder. A report may lie beside those.
func isPartOfChart(file, dir string) bool {
	if _, err := os.Stat(filepath.Join(dir, "Chart.yaml")); err != nil {
		return false
	}
	file, _ = filepath.Abs(file) // without a working directory, the names stay empty and match nothing
	dir, _ = filepath.Abs(dir)
	relative, _ := filepath.Rel(dir, file)
	top, _, _ := strings.Cut(filepath.ToSlash(relative), "/")
	return slices.Contains([]string{"templates", "charts", "crds", "values.schema.json", "Chart.lock"}, top)
}
