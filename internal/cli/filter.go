package cli

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/hpafix/hpafix/internal/report"
)

func filter(in *invocation, j job, run report.Run) error {
	in.console.log(run.Findings)
	if err := in.verdict(run); err != nil {
		return err
	}
	output := run.Manifests()
	switch {
	case j.isResourceList:
		var err error
		if output, err = run.ResourceList(); err != nil {
			return err
		}
	case isEmpty(j.files):
		in.console.notice("the input is empty, so nothing was repaired. Helm 3 hands a post-renderer nothing under --output-dir.")
		if underHelm4() { // which takes empty output for a failure
			output = append(output, "# hpafix: no manifests\n"...)
		}
	}
	if err := write(output); err != nil {
		return err
	}
	in.console.getPastHelm(run.Findings)
	return nil
}

func check(in *invocation, _ job, run report.Run) error {
	if in.quiet && in.format == "text" {
		return in.verdict(run)
	}
	output, err := render(run, in.format, terminalStyle())
	if err != nil {
		return err
	}
	return cmp.Or(write(output), in.verdict(run))
}

func diff(in *invocation, j job, run report.Run) error {
	in.console.log(unrepaired(run.Findings))
	// patch finds a byte order mark as part of the first line.
	for i, file := range run.Files {
		if mark, ok := bytes.CutSuffix(j.files[i].Content, file.Before); ok && len(mark) > 0 {
			run.Files[i].Before, run.Files[i].After = j.files[i].Content, slices.Concat(mark, file.After)
		}
	}
	output, err := report.Diff(run.Files...)
	if err != nil {
		return err
	}
	return cmp.Or(write(output), in.verdict(run))
}
