package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"github.com/hpafix/hpafix/internal/flux"
)

// updateClusters is `hpafix flux --path`.
func (j *fluxJob) updateClusters() error {
	update := &flux.Update{Paths: j.render.paths, Repository: &j.render.repository}
	planned, err := renderEach(j.render, true, update.Plan)
	if err != nil {
		return err
	}
	update.Builds = j.render.builds
	changes, refusals := update.Agree(slices.Concat(planned...))
	for _, refusal := range refusals {
		j.render.refuse(refusal)
	}
	mayGoOn, verdict := j.judgeChanges(changes)
	if !mayGoOn {
		return verdict
	}
	files, err := update.Files(changes)
	if err != nil {
		return err
	}
	prove := func(files []flux.FileChange) error {
		return interruptibly(func(ctx context.Context) error { return update.Prove(ctx, files, changes) })
	}
	if j.checkOnly {
		stale := j.checkFiles(files, isStale(changes) || prove(nil) != nil)
		return cmp.Or(j.render.failure("they are not checked"), verdict, stale)
	}
	if len(files) > 0 {
		if err := prove(files); err != nil {
			return fmt.Errorf("nothing is written: %w", err)
		}
	}
	if err := j.writeFiles(files); err != nil {
		return err
	}
	j.noteNewDrops(changes)
	return cmp.Or(j.render.failure("their old patches stay"), verdict)
}

func shortName(file string) string {
	if here, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(here, file); err == nil {
			return relative
		}
	}
	return file
}

func (j *fluxJob) checkFiles(files []flux.FileChange, isStale bool) error {
	if !isStale {
		j.in.console.notice("the patches are up to date.")
		return nil
	}
	var diff []byte
	for _, file := range files {
		name := shortName(file.Name)
		// A kustomization may hold the values of Secrets.
		if flux.IsTransformer(file.Before) || flux.IsTransformer(file.After) {
			diff = append(diff,
				udiff.Unified(name+" (stored)", name+" (current)", string(file.Before), string(file.After))...)
		}
	}
	return cmp.Or[error](write(diff), findingsError{message: "the patches are stale; run this again without --check"})
}

func (j *fluxJob) writeFiles(files []flux.FileChange) error {
	if len(files) == 0 && j.render.failed == 0 {
		j.in.console.notice("the patches are up to date.")
	}
	for _, file := range files {
		did, err := "updated", error(nil)
		if file.After == nil {
			did, err = "removed", os.Remove(file.Name)
		} else {
			err = replaceFile(file.Name, file.After)
		}
		if err != nil {
			return err
		}
		j.in.console.notice(did + " " + shortName(file.Name) + ".")
	}
	return nil
}
