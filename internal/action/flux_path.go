package action

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hpafix/hpafix/internal/flux"
)

// updateClusters is `hpafix flux --path`.
func (a Flux) updateClusters(ctx context.Context, run *fluxRun) (Report, error) {
	update := &flux.Update{Paths: run.Paths, Repository: &run.repository}
	planned, err := renderEach(ctx, run, true, update.Plan)
	if err != nil {
		return Report{}, err
	}
	update.Builds = run.builds
	changes, refusals := update.Agree(slices.Concat(planned...))
	for _, refusal := range refusals {
		run.refuse(refusal)
	}
	r, stopsSome, stopsAll := a.reportChanges(run, changes)
	if stopsAll != nil {
		return r, stopsAll
	}
	takeOver, err := a.planTakeOver(ctx, run.env, changes, update)
	if err != nil {
		return r, err
	}
	files, err := update.Files(ctx, changes)
	if err != nil {
		return r, err
	}
	prove := func(files []flux.FileChange) error {
		_, err := interruptibly(ctx, func() (struct{}, error) { return struct{}{}, update.Prove(ctx, files, changes) })
		return err
	}
	failure := cmp.Or(run.failure("their old patches stay"), stopsSome, run.checkSawSomething(), takeOver.failure)
	switch {
	case a.CheckOnly && (isStale(changes) || prove(nil) != nil):
		for _, file := range files {
			// A kustomization may hold the values of Secrets.
			if flux.IsTransformer(file.Before) || flux.IsTransformer(file.After) {
				r.Output = append(r.Output, []byte(storedDiff(shortName(file.Name), file.Before, file.After)))
			}
		}
		return r, cmp.Or[error](failure, FindingsError{
			Message: "the patches are stale; run this again without --check",
		})
	case a.CheckOnly, len(files) == 0:
		if failure == nil {
			run.env.Notice("the patches are up to date.")
		}
		return r, failure
	}
	if err := prove(files); err != nil {
		return r, fmt.Errorf("nothing is written: %w", err)
	}
	return run.planToWrite(r, takeOver, failure, files...), nil
}

func shortName(file string) string {
	if here, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(here, file); err == nil {
			return relative
		}
	}
	return file
}
