package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hpafix/hpafix/internal/report"
)

func flux(in *invocation, j job, run report.Run) error {
	switch {
	case in.helmRelease == "" && (in.checkOnly || in.helmReleaseName != ""):
		return errors.New("--check and --name need --helmrelease FILE")
	case in.helmRelease != "" && isEmpty(j.files):
		// Most likely `helm template` failed, earlier in the pipe.
		return fmt.Errorf("the input is empty, so %s is left as it is", in.helmRelease)
	}
	in.console.log(unrepaired(run.Findings))
	if err := in.verdict(run); err != nil {
		return err
	}
	if in.helmRelease != "" {
		return updateHelmRelease(in, j, run)
	}
	output, err := run.Flux(j.options.Namespace)
	if err != nil {
		return err
	}
	in.console.warnOfDip(run.Findings)
	return write(output)
}

func updateHelmRelease(in *invocation, j job, run report.Run) error {
	file, err := readInput(in.helmRelease)
	if err != nil {
		return err
	}
	updated, err := run.HelmRelease(file, in.helmReleaseName, j.options.Namespace)
	switch {
	case err != nil:
		return err
	case bytes.Equal(updated.Before, updated.After):
		in.console.notice(in.helmRelease + " is up to date.")
		return nil
	case in.checkOnly:
		output, err := report.Diff(updated)
		if err != nil {
			return err
		}
		return cmp.Or[error](write(output), findingsError{message: "the block in " + in.helmRelease + " is stale; run this again without --check"})
	}
	if err := replaceFile(in.helmRelease, updated.After); err != nil {
		return err
	}
	in.console.notice("updated " + in.helmRelease + ".")
	in.console.warnOfDip(run.Findings)
	return nil
}

// replaceFile swaps a file's content in one step, keeping its mode and any link to it.
func replaceFile(name string, content []byte) error {
	name, err := filepath.EvalSymlinks(name)
	if err != nil {
		return err
	}
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(name), ".hpafix-*")
	if err != nil {
		return err
	}
	_, err = temp.Write(content)
	if err = cmp.Or(err, temp.Chmod(info.Mode().Perm()), temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), name)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return nil
}
