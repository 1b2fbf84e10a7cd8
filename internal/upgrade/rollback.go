package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/apply"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/helm"
)

// A Rollback is a change whose outcome is a stored revision. Only the replicas rule is run on it.
type Rollback struct {
	Change
	// To is the revision to roll back to.
	To *cluster.Record
}

// PrepareRollback reads the revision to roll back to. As in Helm, 0 means the one before the newest.
func PrepareRollback(ctx context.Context, t Target, revision int) (*Rollback, error) {
	history, err := adopt.OpenForRollback(ctx, t.Cluster, t.Name)
	if err != nil {
		return nil, err
	}
	revision = cmp.Or(revision, history.Base.Revision-1)
	if revision == 0 {
		return nil, fmt.Errorf("release %s has no earlier revision to roll back to", t.Name)
	}
	to := history.Revision(revision)
	if to == nil || to.Damage != nil {
		return nil, fmt.Errorf("release %s has no revision %d that can be read", t.Name, revision)
	}
	// The autoscaler comes back as it was stored, so replicas may go only if it works without any other repair.
	recalled, err := adopt.Recall(to, config.Chosen{}, func(string) {})
	if err != nil {
		return nil, err
	}
	options := config.Options{
		Only: []string{"replicas"}, DropReplicas: "safe", Skip: recalled.Skip, Autoscalers: recalled.Autoscalers,
	}
	e, err := engine.New(options, finding.Shell)
	if err != nil {
		return nil, err
	}
	release, err := t.survey(ctx, history, e, engine.File{Name: to.String(), Content: []byte(to.Manifest)})
	if err != nil {
		return nil, err
	}
	// Otherwise the rule would drop replicas even where that revision's autoscaler does not work.
	release.Rules.Info.WithoutReplicas = nil
	outcome, err := release.Rules.Repair(to)
	if err != nil {
		return nil, err
	}
	return &Rollback{Change: Change{Target: t, Outcome: outcome, release: release}, To: to}, nil
}

// Check returns the plan, or an error if the rollback would lose pods.
func (r *Rollback) Check(ctx context.Context) (*adopt.Plan, error) {
	command := r.applyCommand(r.Intent.IsServerSide(r.To.IsServerSide), r.release.Base)
	command.RollbackTo = r.To.Revision
	return r.plan(ctx, adopt.Request{
		Command: command, Rights: apply.Deploy, Coming: adopt.ManifestsForRollback(r.To, r.Outcome),
		IsWholeRevision: true,
	})
}

// Apply runs Helm, once the plan's edits are written.
func (r *Rollback) Apply(ctx context.Context, plan *adopt.Plan, h *helm.Helm, command helm.CommandLine) error {
	// Always pass the number, so that a revision that is created meanwhile cannot change where the rollback goes.
	command = command.WithPositional(r.Name, strconv.Itoa(r.To.Revision))
	helmErr := h.Run(ctx, command.Call(), nil)
	err := r.finish(ctx, plan, helmErr)
	r.labelRollback(ctx)
	return err
}
