package action

import (
	"cmp"
	"context"
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/flux/patch"
	"github.com/hpafix/hpafix/internal/flux/repository"
	"github.com/hpafix/hpafix/internal/flux/store"
)

// This file has the forms of `hpafix flux` that print the patches, for the user to store by hand.

// printBlock prints the postRenderers for the render on the input.
func (a Flux) printBlock(env Env) (Report, error) {
	if flux.CountReleases(a.Input) > 0 {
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
	block, err := patch.Block(outcome)
	if err != nil {
		return r, err
	}
	r.Output = [][]byte{block}
	if len(dropped(outcome)) > 0 {
		r.Summary = adoptionSteps(env.Host.Hpafix("adopt", "RELEASE", "-n", cmp.Or(a.Options.Namespace, "NAMESPACE")))
	}
	return r, nil
}

// printTransformer prints a whole file or none, since a file without some releases would take their patches away.
func (a Flux) printTransformer(
	ctx context.Context, run *fluxRun, s store.Store, changes []*store.Change, r Report,
) (Report, error) {
	if err := a.FailOn.check(r, run.env.Host); err != nil {
		return r, err
	}
	if err := run.failure("nothing is printed"); err != nil {
		return r, err
	}
	isWithheld, err := run.withholdDrops(changes)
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
	if isWithheld {
		return r, errDropsWithheld
	}
	return r, nil
}

// adoptionSteps says what running releases need before patches that the user stores by hand reach them.
func adoptionSteps(commands ...string) []string {
	if len(commands) == 0 {
		return nil
	}
	steps := []string{
		"hpafix: WARNING: these patches drop replicas. Before you commit them, take both steps, or a running release " +
			"falls to one pod.",
		"  1. Set spec.upgrade.serverSideApply: enabled on those HelmReleases, and wait until the cluster has that.",
		"  2. Run this against each cluster:",
	}
	for _, command := range slices.Compact(slices.Sorted(slices.Values(commands))) {
		steps = append(steps, "       "+command)
	}
	return steps
}

// adoptCommand leaves what the repository does not tell to be filled in.
func adoptCommand(r repository.Release, host finding.Host) string {
	name, namespace := r.HelmStorage()
	return host.Hpafix("adopt", cmp.Or(name, "RELEASE"), "-n", cmp.Or(namespace, "NAMESPACE"), "--if-exists", "--yes")
}
