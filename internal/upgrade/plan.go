// Package upgrade checks what an install, upgrade or rollback would do to a running release, and sees to it that no
// pod is lost. All is checked and planned first. Only then does Helm run as the user asked.
package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Target is the release that a command of Helm's changes.
type Target struct {
	Name    string
	Cluster *cluster.Cluster
	Intent  helm.Intent
	// Notice tells the user one thing.
	Notice func(string)
}

// A Plan is a change to a release that has written nothing yet.
type Plan struct {
	Target
	// Outcome is the coming revision.
	Outcome *engine.Outcome
	// Losses are the findings on what the deployed revision has and the outcome lacks.
	Losses []*finding.Finding
	// Records is what must be written before Helm runs. Check sets it.
	Records *adopt.Plan

	rules      adopt.Rules
	serverSide bool
	// isReadOnly is set for a post-renderer, which can only stop Helm.
	isReadOnly bool
	// neighbours are the objects of the cluster that affect the release.
	neighbours *manifest.Stream
	// unseenAutoscalers names a kind of autoscaler that the user may not list, or is "".
	unseenAutoscalers string
	history           *adopt.History
	// deployed is the revision that Helm compares with. Without one, its Release is nil.
	deployed *engine.Outcome
	// planned is the guard's word on the outcome.
	planned []decision
}

// A Stop is an error that a check has found, as against one that kept it from finding out.
type Stop struct{ error }

func stopf(format string, args ...any) error { return Stop{fmt.Errorf(format, args...)} }

// openHistory returns one without records unless Helm will compare with a stored revision.
func (t Target) openHistory(ctx context.Context) (*adopt.History, error) {
	if t.Intent.Upgrade && t.Cluster.Storage != "" {
		if history, err := adopt.Open(ctx, t.Cluster, t.Name); !errors.Is(err, cluster.ErrNotFound) {
			return history, err
		}
	}
	return adopt.Unrecorded(t.Cluster, t.Name), nil
}

func (p *Plan) inspect(history *adopt.History) (*engine.Outcome, error) {
	if history.Base == nil {
		return &engine.Outcome{}, nil
	}
	return p.rules.Inspect(history.Base)
}

// check asks the guard about the outcome, plans the writes that it calls for, and has the cluster try them.
func (p *Plan) check(ctx context.Context) (err error) {
	if p.planned, err = p.guard(ctx, p.Outcome, p.deployed.Release); err != nil {
		return err
	}
	// An autoscaled workload is adopted even if this apply spares it, for the upgrades and rollbacks that follow.
	next := adopt.Next{Drops: adopt.IDs{}, Sets: map[resid.ResId]int64{}}
	for _, d := range p.planned {
		switch count, isSet := d.workload.Replicas().Int(); {
		case d.needsAdoption, d.autoscaler != nil && d.live != nil:
			next.Drops[d.workload.ID()] = true
		case d.autoscaler == nil && isSet:
			next.Sets[d.workload.ID()] = max(count, cmp.Or(d.live, &cluster.Replicas{}).Count)
		}
	}
	if p.Records, err = p.history.PlanFor(ctx, p.rules, next); err != nil {
		return err
	}
	return p.Records.Try(ctx)
}

// finish follows Helm's run, also after a failure or an interrupt, and returns Helm's error before its own.
func (p *Plan) finish(ctx context.Context, decisions []decision, helmErr error) error {
	if p.Intent.DryRun || p.Cluster.Storage == "" {
		return helmErr
	}
	ctx = context.WithoutCancel(ctx)
	err := p.adoptAgain(ctx, decisions, helmErr != nil)
	if helmErr == nil {
		return err
	}
	if p.Intent.RollsBack {
		err = errors.Join(err, p.restoreAfterFailure(ctx))
	}
	if err != nil {
		p.Notice(err.Error())
	}
	return helmErr
}

// adoptAgain edits the revision that Helm has just written. If the release is back where it was, it also adopts the
// workloads that were to get their replicas again.
func (p *Plan) adoptAgain(ctx context.Context, decisions []decision, failed bool) error {
	history, err := adopt.Open(ctx, p.Cluster, p.Name)
	if errors.Is(err, cluster.ErrNotFound) { // Helm has taken a failed install back
		return nil
	}
	isUndone := err == nil && failed && (p.Intent.RollsBack || history.EndsAs(p.history))
	next := adopt.Next{Drops: adopt.IDs{}}
	for _, d := range decisions {
		before := p.deployed.Release.Workload(d.workload.ID())
		if d.autoscaler != nil && (d.live != nil || !isUndone) || isUndone && before != nil &&
			!before.Replicas().Exists() {
			next.Drops[d.workload.ID()] = true
		}
	}
	if len(next.Drops) == 0 {
		return nil
	}
	var records *adopt.Plan
	if err == nil {
		records, err = history.PlanFor(ctx, p.rules, next)
	}
	if err == nil {
		err = records.Apply(ctx)
	}
	if err != nil {
		return fmt.Errorf("the release is not adopted: %w; run `%s` before the next upgrade or rollback", err,
			p.Cluster.Shell.Hpafix("adopt", p.Name, "-n", p.Cluster.Namespace))
	}
	return nil
}

// restoreAfterFailure follows Helm's own rollback. The failed revision's autoscaler may have taken
// pods away that nothing in the restored one can bring back.
func (p *Plan) restoreAfterFailure(ctx context.Context) (err error) {
	for _, d := range p.planned {
		before := p.deployed.Release.Workload(d.workload.ID())
		if isLeftToAutoscaler := d.live != nil && d.autoscaler != nil; isLeftToAutoscaler && before != nil {
			err = errors.Join(err, p.restore(ctx, p.deployed.Release, before, d.live.Count))
		}
	}
	return err
}

// restore raises a workload to a number of pods, unless an autoscaler of its revision works.
func (p *Plan) restore(ctx context.Context, revision *scaling.Release, w *scaling.Workload, count int64) error {
	if revision.Index().CanScale(w) {
		return nil
	}
	raised, err := p.Cluster.ScaleUp(ctx, w.ID(), count)
	if raised && err == nil {
		p.Notice(fmt.Sprintf("scaled %s back to %d pods, since no autoscaler works in that revision.", w, count))
	}
	return err
}
