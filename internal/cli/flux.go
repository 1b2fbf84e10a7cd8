package cli

import (
	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/flux"

	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/hpafix/hpafix/internal/report"
)

// fluxJob is `hpafix flux`.
type fluxJob struct {
	*job
	helmRelease, name string
	checkOnly         bool
}

func fluxCommand(in *invocation, f *pflag.FlagSet) func() error {
	j := &fluxJob{job: declareJob(in, f)}
	j.needsObject = true
	f.StringVar(&j.helmRelease, "helmrelease", "", "write the block into the HelmRelease in this `FILE`")
	f.StringVar(&j.name, "name", "", "the HelmRelease's `NAME`, if the file holds several")
	f.BoolVar(&j.checkOnly, "check", false, "with --helmrelease: write nothing, and exit 1 with a diff if the block is stale")
	return j.writePatches
}

func (j *fluxJob) writePatches() error {
	if j.helmRelease == "" && (j.checkOnly || j.name != "") {
		return errors.New("--check and --name need --helmrelease FILE")
	}
	run, err := j.run()
	if err != nil {
		return err
	}
	j.in.console.log(run.Unrepaired(), run.Host)
	if err := j.verdict(run); err != nil {
		return err
	}
	if j.helmRelease != "" {
		return j.updateHelmRelease(run)
	}
	output, err := flux.Block(run.Outcome)
	if err != nil {
		return err
	}
	j.in.console.warnOfReset(run)
	return write(output)
}

func (j *fluxJob) updateHelmRelease(run report.Run) error {
	console := j.in.console
	file, err := readInput(j.helmRelease)
	if err != nil {
		return err
	}
	updated, err := flux.Update(file, j.name, run.Outcome)
	switch {
	case err != nil:
		return err
	case bytes.Equal(updated.Text, updated.Repaired()):
		console.notice(j.helmRelease + " is up to date.")
		return nil
	case j.checkOnly:
		return cmp.Or[error](write([]byte(updated.Diff)), findingsError{message: "the block in " + j.helmRelease + " is stale; run this again without --check"})
	}
	if err := replaceFile(j.helmRelease, updated.Repaired()); err != nil {
		return err
	}
	console.notice("updated " + j.helmRelease + ".")
	console.warnOfReset(run)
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
