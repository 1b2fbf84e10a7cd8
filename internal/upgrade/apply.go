package upgrade

import (
	"context"
	"errors"
	"strings"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/manifest"
)

// Apply runs Helm as the user asked, once the plan's edits are written. A workload that is new is given a number of
// pods to start with, so that --wait waits for them, and is adopted as soon as Helm exits.
func (u *Upgrade) Apply(ctx context.Context, confirmed *adopt.Plan) error {
	secret, err := u.record.Secret(u.Name)
	if err != nil {
		return err
	}
	plan := confirmed
	helmErr := u.Helm.Run(ctx, u.Command.Call(), func(rendered []byte) ([]byte, error) {
		outcome, err := u.repairRealRender(rendered)
		if err != nil {
			return nil, err
		}
		latest, err := u.planAgain(ctx, outcome, confirmed)
		if err != nil {
			return nil, err
		}
		plan = latest
		manifests, err := outcome.ManifestsWith(latest.StartingCounts()...)
		if err != nil {
			return nil, err
		}
		manifests = manifest.JoinTexts(manifests, secret)
		if u.Intent.HidesSecrets {
			return helm.HideSecrets(manifests)
		}
		return manifests, nil
	})
	err = u.finish(ctx, plan, helmErr)
	if helmErr != nil && u.Intent.RollsBack {
		u.labelRollback(ctx)
	}
	return err
}

// repairRealRender repairs the manifests of Helm's real run, which may differ from those of the dry run.
func (u *Upgrade) repairRealRender(rendered []byte) (*engine.Outcome, error) {
	release := u.chartRender
	release.Content = rendered
	release, err := release.PostRender(u.PostRenderer)
	if err != nil {
		return nil, err
	}
	outcome, err := release.Repair(u.release.Rules.Engine, u.release.Rules.Info)
	if err != nil {
		return nil, err
	}
	if stopping := outcome.Stopping(); len(stopping) > 0 {
		return nil, errors.New(stopping[0].Message(u.Cluster.Shell))
	}
	return outcome, nil
}

// planAgain plans once more, just before Helm applies the manifests. Helm has read its records by now, and would undo
// any edit of them. So the upgrade stops if the new plan needs an edit.
func (u *Upgrade) planAgain(ctx context.Context, outcome *engine.Outcome, confirmed *adopt.Plan) (*adopt.Plan, error) {
	history, err := u.openHistory(ctx)
	if err != nil {
		return nil, err
	}
	if !history.HasSameNewestRevision(u.release.History) {
		return nil, adopt.Stopf("release %s has another revision than when this run began; run this again", u.Name)
	}
	release, err := u.release.WithHistory(history.OnlyBaseAndLastSuccess())
	if err != nil {
		return nil, err
	}
	plan, err := release.Plan(ctx, u.planRequest(outcome))
	if err != nil {
		return nil, err
	}
	if err := plan.Err(); err != nil {
		return nil, err
	}
	// A dry run has written no edits, so its risks remain.
	if u.Intent.DryRun {
		return plan, nil
	}
	changes := plan.Risks()
	if !u.IsConfirmed {
		changes = append(changes, plan.QuestionsBeyond(confirmed)...)
	}
	if len(changes) > 0 {
		return nil, adopt.Stopf("something has changed since the plan, so run this again: %s",
			strings.TrimSuffix(changes[0], "."))
	}
	return plan, nil
}
