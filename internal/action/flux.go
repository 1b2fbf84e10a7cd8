package action

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/manifest"
)

// Flux writes the repairs as the patches of HelmReleases.
type Flux struct {
	Manifests
	Source FluxSource
	// HelmRelease and Transformer name a file to write to. Name picks one of several HelmReleases.
	HelmRelease, Name, Transformer string
	// CheckOnly fails for stale patches, and writes nothing.
	CheckOnly bool
	TakeOver
}

// Run implements Action.
func (a Flux) Run(ctx context.Context, env Env) (Report, error) {
	run := &fluxRun{FluxSource: a.Source, Manifests: a.Manifests, env: env}
	switch {
	case len(a.Options.Add) > 0:
		return Report{}, ErrFluxCannotAdd
	case len(a.Source.Paths) > 0:
		return a.updateClusters(ctx, run)
	case a.Source.FromInput:
		return a.updateTransformer(ctx, run)
	case a.HelmRelease != "":
		return a.updateHelmRelease(ctx, run)
	case flux.CountReleases(a.Input) > 0:
		env.Notice("warning: the HelmReleases in the input are not repaired without --render.")
	}
	outcome, err := a.repair(env)
	if err != nil {
		return Report{}, err
	}
	r := unrepaired(outcome.Report)
	if err := a.FailOn.check(r, env.Host); err != nil {
		return r, err
	}
	block, err := flux.Block(outcome)
	if err != nil {
		return r, err
	}
	if r.Output = [][]byte{block}; len(dropped(outcome)) > 0 {
		r.Summary = adoptionSteps(env.Host.Hpafix("adopt", "RELEASE", "-n", cmp.Or(a.Options.Namespace, "NAMESPACE")))
	}
	return r, nil
}

// adoptionSteps says what running releases need before patches that the user stores by hand reach them.
func adoptionSteps(commands ...string) []string {
	if len(commands) == 0 {
		return nil
	}
	steps := []string{
		"hpafix: WARNING: these patches drop replicas. Without both steps, a running release falls to one pod.",
		"  1. Before you commit, run this against each cluster:",
	}
	for _, command := range slices.Compact(slices.Sorted(slices.Values(commands))) {
		steps = append(steps, "       "+command)
	}
	return append(steps, "  2. In the same commit, set spec.upgrade.serverSideApply: enabled on those HelmReleases.")
}

func stepsForNewDrops(changes []*flux.Change, host finding.Host) []string {
	var commands []string
	for _, change := range changes {
		if change.DropsReplicas {
			commands = append(commands, adoptCommand(change.Release, host))
		}
	}
	return adoptionSteps(commands...)
}

// adoptCommand leaves what the repository does not tell to be filled in.
func adoptCommand(r flux.HelmRelease, host finding.Host) string {
	name, namespace := r.HelmStorage()
	return host.Hpafix("adopt", cmp.Or(name, "RELEASE"), "-n", cmp.Or(namespace, "NAMESPACE"), "--if-exists", "--yes")
}

func isStale(changes []*flux.Change) bool {
	return slices.ContainsFunc(changes, func(c *flux.Change) bool { return c.Stale })
}

// reportChanges returns what stops some releases, which keep their patches, apart from what stops all.
func (a Flux) reportChanges(run *fluxRun, changes []*flux.Change) (r Report, stopsSome, stopsAll error) {
	var reports []engine.Report
	for _, change := range changes {
		reports = append(reports, change.Report)
	}
	r = unrepaired(engine.Merge(reports...))
	r.Summary = run.summary()
	if stopsSome = a.FailOn.check(r, run.env.Host); a.FailOn.checkLevel(r, run.env.Host) != nil {
		return r, nil, stopsSome
	}
	return r, stopsSome, nil
}

func readFile(name string) (engine.File, error) {
	content, err := new(manifest.Reader).ReadFile(name)
	return engine.File{Name: name, Content: content}, err
}

func (a Flux) updateHelmRelease(ctx context.Context, run *fluxRun) (Report, error) {
	e, err := engine.New(a.Options.Options, run.env.Host)
	if err != nil {
		return Report{}, err
	}
	file, err := readFile(a.HelmRelease)
	if err != nil {
		return Report{}, err
	}
	updated, err := flux.UpdateFile(file, a.Name, e, a.Input.Joined())
	if err != nil {
		return Report{}, err
	}
	r := unrepaired(updated.Report)
	if err := a.FailOn.check(r, run.env.Host); err != nil {
		return r, err
	}
	changes := []*flux.Change{{Plan: updated.Plan, Release: updated.HelmRelease}}
	if takeOver, err := a.planTakeOver(ctx, run.env, changes, nil); err != nil || takeOver.failure != nil {
		return r, cmp.Or(err, takeOver.failure)
	}
	change := flux.FileChange{Name: file.Name, Before: updated.Text, After: updated.Repaired()}
	return a.store(run, r, changes, change, updated.Diff, nil)
}

func (a Flux) updateTransformer(ctx context.Context, run *fluxRun) (Report, error) {
	file, err := readFile(a.Transformer)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Report{}, err
	}
	transformer, err := flux.ReadTransformer(file)
	if err != nil {
		return Report{}, err
	}
	planned, err := renderEach(ctx, run, false, transformer.Plan)
	if err != nil {
		return Report{}, err
	}
	releases, changes := run.builds[0].Releases, planned[0]
	r, stopsSome, stopsAll := a.reportChanges(run, changes)
	if a.Transformer == "" {
		// A file without some releases would take their patches away.
		if err := cmp.Or(stopsAll, stopsSome, run.failure("nothing is printed")); err != nil {
			return r, err
		}
		r.Output = [][]byte{transformer.Text(releases, changes)}
		r.Summary = append(r.Summary, stepsForNewDrops(changes, run.env.Host)...)
		return r, nil
	}
	if stopsAll != nil {
		return r, stopsAll
	}
	takeOver, err := a.planTakeOver(ctx, run.env, changes, nil)
	if err != nil {
		return r, err
	}
	text := transformer.Text(releases, changes)
	isUnlisted := slices.ContainsFunc(changes, func(c *flux.Change) bool { return c.Unlisted })
	if isNew := file.Content == nil && !a.CheckOnly; isNew || isUnlisted {
		run.env.Notice("the input was built without " + file.Name + "; list it under the kustomization's transformers.")
	}
	diff := storedDiff(file.Name, transformer.Text(releases, nil), text)
	return a.store(run, r, changes, flux.FileChange{Name: file.Name, Before: file.Content, After: text}, diff,
		cmp.Or(run.failure("their old patches stay"), stopsSome, takeOver.failure))
}

func storedDiff(name string, stored, current []byte) string {
	return udiff.Unified(name+" (stored)", name+" (current)", string(stored), string(current))
}

// store plans to write one file, or under CheckOnly says whether the stored patches have the same effect.
// failure is that of the releases that keep their patches, or nil.
func (a Flux) store(
	run *fluxRun, r Report, changes []*flux.Change, file flux.FileChange, diff string, failure error,
) (Report, error) {
	switch {
	case bytes.Equal(file.Before, file.After), a.CheckOnly && !isStale(changes):
		if failure == nil {
			run.env.Notice(file.Name + " is up to date.")
		}
		return r, failure
	case a.CheckOnly:
		r.Output = [][]byte{[]byte(diff)}
		return r, cmp.Or[error](failure,
			FindingsError{Message: "the block in " + file.Name + " is stale; run this again without --check"})
	}
	return run.planToWrite(r, &takeOverPlan{}, failure, file), nil
}

// planToWrite gives a report its second half, which ends in failure if that is set.
func (r *fluxRun) planToWrite(report Report, takeOver *takeOverPlan, failure error, files ...flux.FileChange) Report {
	report.Apply = func(ctx context.Context) error {
		if err := takeOver.apply(ctx, r.env); err != nil || takeOver.DryRun {
			return cmp.Or(err, failure)
		}
		for _, file := range files {
			if err := file.Write(); err != nil {
				return err
			}
			if file.After == nil {
				r.env.Notice("removed " + shortName(file.Name) + ".")
			} else {
				r.env.Notice("updated " + shortName(file.Name) + ".")
			}
		}
		return failure
	}
	return report
}
