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
	name := strings.Replace(strings.ToLower(in.reportFile), ".sarif.json", ".sarif", 1)
	format := strings.TrimPrefix(filepath.Ext(name), ".")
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

// withoutReportFile returns the arguments without the value of --report, which is not an input.
// That flag and its value may each come after --post-renderer-args.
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

// checkReportFile refuses to overwrite an input or a manifest, as `--report deployment.yaml` would by mistake.
func (in *invocation) checkReportFile(format string) error {
	if format == "yaml" || format == "yml" {
		return errors.New("it is .json, .sarif or text, never YAML")
	}
	target, err := os.Stat(in.reportFile)
	if err != nil || !target.Mode().IsRegular() {
		return nil //nolint:nilerr // There is no file to overwrite.
	}
	isTarget := func(name string) bool {
		info, _ := os.Stat(name)
		return os.SameFile(info, target)
	}
	if os.SameFile(stat(in.env.In), target) || slices.ContainsFunc(in.possibleInputs, isTarget) {
		return errors.New("it is one of the inputs")
	}
	if slices.ContainsFunc(in.possibleInputs, func(dir string) bool { return isPartOfChart(in.reportFile, dir) }) {
		return errors.New("it is one of the inputs, as part of the chart")
	}
	content, err := new(manifest.Reader).ReadFile(in.reportFile)
	if err != nil {
		return err
	}
	stream, err := manifest.Read(in.reportFile, content, scaling.IsRelevantKind)
	hasObject := err == nil && stream.HasObject()
	// A manifest that does not parse still has a line with apiVersion.
	hasAPIVersion := regexp.MustCompile(`(?m)^\s*"?apiVersion"?\s*:`).Match(content)
	if hasObject || hasAPIVersion {
		return errors.New("it holds Kubernetes objects")
	}
	return nil
}

// isPartOfChart reports whether Helm would read a file as part of the chart in dir. A report may go elsewhere in dir.
func isPartOfChart(file, dir string) bool {
	if !isChart(dir) {
		return false
	}
	file, _ = filepath.Abs(file) // Without a working directory, the names are empty and match nothing.
	dir, _ = filepath.Abs(dir)
	relative, _ := filepath.Rel(dir, file)
	top, _, _ := strings.Cut(filepath.ToSlash(relative), "/")
	return slices.Contains([]string{"templates", "charts", "crds", "values.schema.json", "Chart.lock"}, top)
}
