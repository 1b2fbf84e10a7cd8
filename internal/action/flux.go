package action

import (
	"context"
	"fmt"
	"slices"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/flux/repository"
	"github.com/hpafix/hpafix/internal/flux/store"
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
	if len(a.Options.Add) > 0 {
		return Report{}, errFluxCannotAdd
	}
	if !a.Source.IsSet() && a.HelmRelease == "" {
		return a.printBlock(env)
	}
	run := &fluxRun{FluxSource: a.Source, Manifests: a.Manifests, env: env}
	s, err := a.openStore(ctx, run)
	if err != nil {
		return Report{}, err
	}
	// --check adopts nothing, so it needs a cluster only to read optional values.
	if !a.CheckOnly || run.lacksOptionalValues() {
		if err := run.confirmClusters(ctx, a.Clusters); err != nil {
			return Report{}, err
		}
	}
	if err := run.readOptionalValues(ctx); err != nil {
		return Report{}, err
	}
	planned, err := renderEach(ctx, run, s.Plan)
	if err != nil {
		return Report{}, err
	}
	changes, refusals := store.WithoutConflicts(run.builds, slices.Concat(planned...))
	for _, refusal := range refusals {
		run.failRelease(refusal)
	}
	r := reportOf(changes)
	r.Summary = run.summary()
	if a.FailOn.checkLevel(r, env.Host) != nil {
		return r, a.FailOn.check(r, env.Host)
	}
	switch {
	case a.Source.FromInput && a.Transformer == "":
		return a.printTransformer(ctx, run, s, changes, r)
	case a.CheckOnly:
		return a.check(ctx, run, s, changes, r)
	}
	return a.update(ctx, run, s, changes, r)
}

// openStore returns the place that the flags choose for the patches, and reads the HelmReleases into the run.
func (a Flux) openStore(ctx context.Context, run *fluxRun) (store.Store, error) {
	switch {
	case len(a.Source.Paths) > 0:
		// Build without hpafix's own files, so that only the user's post-renderers show.
		err := run.read(ctx, repository.Edits{Hide: store.ListedTransformer})
		return &store.Folders{Repository: &run.repository, Paths: run.Paths}, err
	case a.Source.FromInput:
		transformer, err := store.OpenTransformer(a.Transformer)
		if err != nil {
			return nil, err
		}
		return transformer, run.read(ctx, repository.Edits{})
	}
	file, err := store.OpenHelmRelease(a.HelmRelease, a.Name)
	if err != nil {
		return nil, err
	}
	return file, run.useHelmRelease(file.HelmRelease)
}

func reportOf(changes []*store.Change) Report {
	var reports []engine.Report
	for _, change := range changes {
		reports = append(reports, change.Report)
	}
	return reportUnrepaired(engine.Merge(reports...))
}

// partialFailure returns the error that the command ends with if some releases keep their old patches, or nil. The
// other releases are still updated.
func (a Flux) partialFailure(run *fluxRun, r Report) error {
	if err := run.failure("their old patches stay"); err != nil {
		return err
	}
	if err := a.FailOn.check(r, run.env.Host); err != nil {
		return err
	}
	return run.requireVisibleRelease()
}

// check is `flux --check`. It compares the objects that the patches produce, and not the text of the patches.
func (a Flux) check(
	ctx context.Context, run *fluxRun, s store.Store, changes []*store.Change, r Report,
) (Report, error) {
	proposal, err := run.propose(ctx, s, changes)
	if err != nil {
		return r, err
	}
	isStale := slices.ContainsFunc(changes, func(c *store.Change) bool { return c.Stale })
	var proofErr error
	if !isStale {
		for _, change := range changes {
			change.KeepStoredPatches()
		}
		proofErr = run.prove(ctx, s, nil, changes)
	}
	if isStale || proofErr != nil {
		r.Output = [][]byte{[]byte(proposal.Diff)}
	}
	if err := a.partialFailure(run, r); err != nil {
		return r, err
	}
	waiting := awaitingOptionalValues(changes)
	switch {
	case proofErr != nil:
		return r, FindingsError{Message: proofErr.Error()}
	case len(waiting) > 0:
		warnOfOptionalValues(run.env, waiting)
		return r, errLacksOptionalValues
	case isStale:
		return r, FindingsError{Message: "the patches are stale; run this again without --check"}
	}
	run.env.Notice("the patches are up to date.")
	return r, nil
}

// update plans the adoptions and the changes to files. The report's Apply makes them.
func (a Flux) update(
	ctx context.Context, run *fluxRun, s store.Store, changes []*store.Change, r Report,
) (Report, error) {
	takeOver, err := a.planTakeOver(ctx, run, changes)
	if err != nil {
		return r, err
	}
	proposal, err := run.propose(ctx, s, changes)
	if err != nil {
		return r, err
	}
	failure := a.partialFailure(run, r)
	if failure == nil {
		failure = takeOver.failure
	}
	if err := run.prove(ctx, s, proposal.Files, changes); err != nil {
		return r, fmt.Errorf("nothing is written: %w", err)
	}
	if len(proposal.Files) == 0 {
		if failure == nil {
			run.env.Notice("the patches are up to date.")
		}
		return r, failure
	}
	r.Apply = func(ctx context.Context) error {
		if err := takeOver.apply(ctx, run.env); err != nil {
			return err
		}
		if !a.Adoption.DryRun {
			if err := writeFiles(run.env, proposal.Files); err != nil {
				return err
			}
		}
		return failure
	}
	return r, nil
}

func (r *fluxRun) propose(ctx context.Context, s store.Store, changes []*store.Change) (store.Proposal, error) {
	_, done := r.env.Progress("preparing the patches")
	defer done()
	proposal, err := s.Propose(ctx, r.builds, changes)
	if proposal.Notice != "" {
		r.env.Notice(proposal.Notice)
	}
	return proposal, err
}

// prove checks that the patches reach their releases when the Kustomizations are built with these files.
func (r *fluxRun) prove(ctx context.Context, s store.Store, files []store.File, changes []*store.Change) error {
	_, done := r.env.Progress("building the Kustomizations with the patches")
	defer done()
	_, err := interruptibly(ctx, func() (struct{}, error) { return struct{}{}, s.Prove(ctx, files, changes) })
	return err
}

func writeFiles(env Env, files []store.File) error {
	for _, file := range files {
		if err := file.Write(); err != nil {
			return err
		}
		if file.After == nil {
			env.Notice("removed " + file.ShortName() + ".")
		} else {
			env.Notice("updated " + file.ShortName() + ".")
		}
	}
	return nil
}
