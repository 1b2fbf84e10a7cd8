package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/report"
)

// fluxJob is `hpafix flux`.
type fluxJob struct {
	*job
	render                         *rendering
	helmRelease, name, transformer string
	checkOnly                      bool
}

func fluxCommand(in *invocation, f *pflag.FlagSet) func() error {
	j := &fluxJob{job: declareJob(in, f), render: declareRendering(f)}
	j.needsObject = true
	f.StringVar(&j.transformer, "transformer", "",
		"with --render: write every release's patches to this `FILE`, for a kustomization's transformers")
	f.StringVar(&j.helmRelease, "helmrelease", "", "write the block into the HelmRelease in this `FILE`")
	f.StringVar(&j.name, "name", "", "the HelmRelease's `NAME`, if the file holds several")
	f.BoolVar(&j.checkOnly, "check", false,
		"with --transformer or --helmrelease: write nothing, and exit 1 with a diff if the patches are stale")
	return j.writePatches
}

func (j *fluxJob) writePatches() error {
	switch {
	case j.render.on && j.helmRelease != "":
		return errors.New("--render writes to --transformer FILE, and --helmrelease takes a render of your own")
	case !j.render.on && j.transformer != "":
		return errors.New("--transformer needs --render")
	case j.helmRelease == "" && (j.name != "" || j.checkOnly && j.transformer == ""):
		return errors.New("--check and --name need --helmrelease FILE; with --render, --check needs --transformer FILE")
	}
	if err := j.render.check(); err != nil {
		return err
	}
	e, err := j.open()
	switch {
	case err != nil:
		return err
	case j.render.on:
		return j.updateTransformer()
	case j.helmRelease != "":
		return j.updateHelmRelease(e)
	case flux.CountReleases(j.input) > 0:
		j.in.console.notice("warning: the HelmReleases in the input are not repaired without --render.")
	}
	outcome, err := e.Run(engine.Surroundings{}, j.input)
	if err != nil {
		return err
	}
	run, err := j.judge(outcome)
	if err != nil {
		return err
	}
	output, err := flux.Block(outcome)
	if err != nil {
		return err
	}
	j.in.console.warnOfReset(run)
	return write(output)
}

// judge shows what is left unrepaired, and returns an error if that must stop the run.
func (j *fluxJob) judge(outcome *engine.Outcome) (report.Run, error) {
	run, err := j.in.publish(outcome, false)
	if err != nil {
		return run, err
	}
	j.in.console.log(run.Unrepaired(), run.Host)
	return run, j.verdict(run)
}

func (j *fluxJob) updateHelmRelease(e *engine.Engine) error {
	file, err := readInput(j.helmRelease)
	if err != nil {
		return err
	}
	updated, err := flux.Update(file, j.name, e, j.input.Joined())
	if err != nil {
		return err
	}
	run, err := j.judge(updated.Outcome)
	if err != nil {
		return err
	}
	return j.store(run, j.helmRelease, updated.Text, updated.Repaired(), updated.Stale, updated.Diff)
}

func (j *fluxJob) updateTransformer() error {
	var file engine.File
	if j.transformer != "" {
		var err error
		file, err = readInput(j.transformer)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	transformer, err := flux.ReadTransformer(file)
	if err != nil {
		return err
	}
	releases, changes, err := renderEach(j.render, j.job, transformer.Plan)
	if err != nil {
		return err
	}
	var outcomes []*engine.Outcome
	for _, change := range changes {
		outcomes = append(outcomes, change.Outcome)
	}
	run, verdict := j.judge(engine.Merge(outcomes...))
	// A release that is stopped keeps its patches, and the others go on.
	if verdict != nil && (j.transformer == "" || !errors.As(verdict, new(findingsError)) || j.threshold(run) != nil) {
		return verdict
	}
	text := transformer.Text(releases, changes)
	if j.transformer == "" {
		if j.render.failed > 0 { // a file without them would take their patches away
			return j.render.failure("nothing is printed")
		}
		j.in.console.warnOfReset(run)
		return write(text)
	}
	if file.Content == nil && !j.checkOnly ||
		slices.ContainsFunc(changes, func(c *flux.Change) bool { return c.Unlisted }) {
		j.in.console.notice(
			fmt.Sprintf("the input was built without %s; list it under the kustomization's transformers.",
				j.transformer))
	}
	stored := transformer.Text(releases, nil)
	diff := udiff.Unified(j.transformer+" (stored)", j.transformer+" (current)", string(stored), string(text))
	err = j.store(run, j.transformer, file.Content, text,
		slices.ContainsFunc(changes, func(c *flux.Change) bool { return c.Stale }), diff)
	if err != nil && !errors.As(err, new(findingsError)) {
		return err
	}
	return cmp.Or(j.render.failure("their old patches stay"), verdict, err)
}

// store writes the patches, or under --check says whether the stored ones have the same effect.
func (j *fluxJob) store(run report.Run, name string, stored, current []byte, isStale bool, diff string) error {
	switch {
	case bytes.Equal(stored, current), j.checkOnly && !isStale:
		if j.render.failed == 0 && len(run.Stopping()) == 0 {
			j.in.console.notice(name + " is up to date.")
		}
		return nil
	case j.checkOnly:
		return cmp.Or[error](write([]byte(diff)),
			findingsError{message: "the block in " + name + " is stale; run this again without --check"})
	}
	if err := replaceFile(name, current); err != nil {
		return err
	}
	j.in.console.notice("updated " + name + ".")
	j.in.console.warnOfReset(run)
	return nil
}
