package action

import (
	"cmp"
	"context"

	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/flux/patch"
	"github.com/hpafix/hpafix/internal/flux/store"
)

// This file has the forms of `hpafix flux` that print the patches, for the user to store by hand.

// printBlock prints a postRenderers block that repairs the rendered manifests in the input.
func (a Flux) printBlock(env Env) (Report, error) {
	if flux.CountReleases(a.Input) > 0 {
		env.Notice("warning: the HelmReleases in the input are not repaired without --render.")
	}
	_, done := env.Progress("preparing the patches")
	defer done()
	outcome, err := a.repair(env)
	if err != nil {
		return Report{}, err
	}
	r := reportUnrepaired(outcome.Report)
	if err := a.FailOn.check(r, env.Host); err != nil {
		return r, err
	}
	block, err := patch.Block(outcome)
	if err != nil {
		return r, err
	}
	r.Output = [][]byte{block}
	if len(droppedReplicas(outcome)) > 0 {
		r.Summary = adoptionSteps(env.Host.Hpafix("adopt", "RELEASE", "-n", cmp.Or(a.Options.Namespace, "NAMESPACE")))
	}
	return r, nil
}

// printTransformer prints the patches of all releases or of none, because a file that lacks a release would remove its
// patches.
func (a Flux) printTransformer(
	ctx context.Context, run *fluxRun, s store.Store, changes []*store.Change, r Report,
) (Report, error) {
	if err := a.FailOn.check(r, run.env.Host); err != nil {
		return r, err
	}
	if err := run.failure("nothing is printed"); err != nil {
		return r, err
	}
	isAnyWaiting, err := deferReplicasChanges(run.env, changes)
	if err != nil {
		return r, err
	}
	proposal, err := s.Propose(ctx, run.builds, changes)
	if err != nil {
		return r, err
	}
	r.Output = [][]byte{proposal.Files[0].After}
	var commands []string
	for _, change := range changes {
		if len(change.NewDrops) > 0 {
			commands = append(commands, adoptCommand(change.Release, run.env.Host))
		}
	}
	r.Summary = append(r.Summary, adoptionSteps(commands...)...)
	if isAnyWaiting {
		return r, errLacksOptionalValues
	}
	return r, nil
}
