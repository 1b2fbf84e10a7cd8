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
	// adoptions has the arguments of adopt for each release whose count is newly dropped.
	adoptions [][]string
}

func fluxCommand(in *invocation, f *pflag.FlagSet) func() error {
	j := &fluxJob{job: declareJob(in, f)}
	j.render = declareRendering(j.job, f)
	j.needsObject = true
	f.StringVar(&j.transformer, "transformer", "",
		"with --render: write every release's patches to this `FILE`, for a kustomization's transformers")
	f.StringVar(&j.helmRelease, "helmrelease", "", "write the block into the HelmRelease in this `FILE`")
	f.StringVar(&j.name, "name", "", "the HelmRelease's `NAME`, if the file holds several")
	f.BoolVar(&j.checkOnly, "check", false,
		"with --path, --transformer or --helmrelease: write nothing, and exit 1 with a diff if the patches are stale")
	return func() error {
		err := j.writePatches()
		if j.render.builds != nil && !errors.Is(err, errInterrupted) {
			j.render.summarise()
		}
		in.lastWords = j.adoptionSteps()
		return err
	}
}

// adoptionSteps says what a running release needs before the patches reach it.
func (j *fluxJob) adoptionSteps() []string {
	if len(j.adoptions) == 0 {
		return nil
	}
	var commands []string
	for _, arguments := range j.adoptions {
		commands = append(commands, "       "+j.in.host.Hpafix(arguments...))
	}
	return slices.Concat([]string{
		"hpafix: WARNING: these patches drop replicas. Without both steps, a running release falls to one pod.",
		"  1. Before you commit, run this against each cluster:",
	}, slices.Compact(slices.Sorted(slices.Values(commands))), []string{
		"  2. In the same commit as the patches, set spec.upgrade.serverSideApply: enabled on each of those " +
			"HelmReleases.",
	})
}

func (j *fluxJob) noteNewDrops(changes []*flux.Change) {
	for _, change := range changes {
		if change.DropsCount {
			j.adoptions = append(j.adoptions, change.Release.AdoptArguments())
		}
	}
}

func isStale(changes []*flux.Change) bool {
	return slices.ContainsFunc(changes, func(c *flux.Change) bool { return c.Stale })
}

// judgeChanges lets the others go on beside a release that is stopped, which keeps its patches.
func (j *fluxJob) judgeChanges(changes []*flux.Change) (mayGoOn bool, verdict error) {
	var outcomes []*engine.Outcome
	for _, change := range changes {
		outcomes = append(outcomes, change.Outcome)
	}
	run, verdict := j.judge(engine.Merge(outcomes...))
	return verdict == nil || errors.As(verdict, new(findingsError)) && j.threshold(run) == nil, verdict
}

func (j *fluxJob) writePatches() error {
	switch {
	case len(j.render.paths) > 0 && j.helmRelease+j.transformer+j.name != "":
		return errors.New("--path chooses its own files, so it takes no --transformer, --helmrelease or --name")
	case len(j.render.paths) > 0:
	case j.render.fromInput && j.helmRelease != "":
		return errors.New("--render writes to --transformer FILE, and --helmrelease takes a render of your own")
	case !j.render.fromInput && j.transformer != "":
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
	case len(j.render.paths) > 0:
		return j.updateClusters()
	case j.render.fromInput:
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
	if _, err := j.judge(outcome); err != nil {
		return err
	}
	output, err := flux.Block(outcome)
	if err != nil {
		return err
	}
	if len(droppedCounts(outcome.Findings)) > 0 {
		j.adoptions = [][]string{{"adopt", "RELEASE", "-n", cmp.Or(j.merged.Namespace, "NAMESPACE")}}
	}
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
	updated, err := flux.UpdateFile(file, j.name, e, j.input.Joined())
	if err != nil {
		return err
	}
	if _, err := j.judge(updated.Outcome); err != nil {
		return err
	}
	changes := []*flux.Change{{Plan: updated.Plan, Release: updated.HelmRelease}}
	return j.store(changes, j.helmRelease, updated.Text, updated.Repaired(), updated.Diff)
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
	planned, err := renderEach(j.render, false, transformer.Plan)
	if err != nil {
		return err
	}
	releases, changes := j.render.builds[0].Releases, planned[0]
	mayGoOn, verdict := j.judgeChanges(changes)
	if !mayGoOn || verdict != nil && j.transformer == "" {
		return verdict
	}
	text := transformer.Text(releases, changes)
	if j.transformer == "" {
		if j.render.failed > 0 { // a file without them would take their patches away
			return j.render.failure("nothing is printed")
		}
		j.noteNewDrops(changes)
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
	err = j.store(changes, j.transformer, file.Content, text, diff)
	if err != nil && !errors.As(err, new(findingsError)) {
		return err
	}
	return cmp.Or(j.render.failure("their old patches stay"), verdict, err)
}

// store writes the patches, or under --check says whether the stored ones have the same effect.
func (j *fluxJob) store(changes []*flux.Change, name string, stored, current []byte, diff string) error {
	isStopped := slices.ContainsFunc(changes, func(c *flux.Change) bool { return len(c.Stopping()) > 0 })
	switch {
	case bytes.Equal(stored, current), j.checkOnly && !isStale(changes):
		if j.render.failed == 0 && !isStopped {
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
	j.noteNewDrops(changes)
	return nil
}
