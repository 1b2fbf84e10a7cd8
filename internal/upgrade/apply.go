package upgrade

import (
	"context"
	"errors"
	"fmt"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// Apply runs Helm as the user asked. A workload that is new is given a count to
// start with, so that --wait waits for it, and is adopted as soon as Helm exits.
func (p *Plan) Apply(ctx context.Context) error {
	secret, err := p.record.Secret(p.Name())
	if err != nil {
		return err
	}
	started := adopt.IDs{}
	helmErr := p.Helm.Run(ctx, p.Command.Call(), func(rendered []byte) ([]byte, error) {
		outcome, decisions, err := p.repairAndGuard(ctx, rendered)
		if err != nil {
			return nil, err
		}
		var edits []manifest.Edit
		for _, d := range decisions {
			if w := d.workload; d.live == nil && d.autoscaler != nil {
				edits, started[w.ID()] = append(edits, w.Replicas().Set(startingReplicas(w, d.autoscaler))), true
			}
		}
		manifests, err := outcome.ManifestsWith(edits...)
		return manifest.JoinTexts(manifests, secret), err
	})
	if p.Intent.DryRun {
		return helmErr
	}
	// The rest is due also after a failure or an interrupt.
	ctx = context.WithoutCancel(ctx)
	err = p.adoptStarted(ctx, started)
	if helmErr == nil {
		return err
	}
	if p.Intent.RollsBack {
		err = errors.Join(err, p.restoreReplicas(ctx))
	}
	if err != nil {
		p.Notice(err.Error())
	}
	return helmErr
}

// repairAndGuard works on Helm's real render, and on the release and the workloads as they are at this last moment.
func (p *Plan) repairAndGuard(ctx context.Context, rendered []byte) (*engine.Outcome, []decision, error) {
	release := p.charts
	release.Content = rendered
	release, err := release.Through(p.First)
	if err != nil {
		return nil, nil, err
	}
	outcome, err := release.Repair(p.rules.Engine, p.rules.Info)
	if err != nil {
		return nil, nil, err
	}
	if stopping := outcome.Stopping(); len(stopping) > 0 {
		return nil, nil, errors.New(stopping[0].Message(p.Cluster.Shell))
	}
	history, err := p.openHistory(ctx)
	if err != nil {
		return nil, nil, err
	}
	if !history.EndsAs(p.history) {
		return nil, nil, fmt.Errorf("release %s has another revision than when this run began; run this again",
			p.Name())
	}
	deployed, err := p.inspect(history)
	if err != nil {
		return nil, nil, err
	}
	decisions, err := p.guard(ctx, outcome, deployed.Release)
	if err != nil || p.Intent.DryRun {
		return outcome, decisions, err
	}
	return outcome, decisions, p.meetNeeds(ctx, decisions)
}

func (p *Plan) meetNeeds(ctx context.Context, decisions []decision) error {
	for _, r := range decisions {
		if r.need == adoption {
			return fmt.Errorf("something has changed since the plan, and %s would fall to one pod; run this again",
				r.workload)
		}
	}
	for _, r := range decisions {
		if r.need != handBack {
			continue
		}
		if err := p.Cluster.HandBack(ctx, r.workload.ID()); err != nil {
			return err
		}
	}
	return nil
}

func startingReplicas(w *scaling.Workload, a *scaling.Autoscaler) int64 {
	charts, _ := w.Unedited().Get("spec", "replicas").Int()
	least, most := a.Bounds()
	return max(min(max(least.Count, charts), most.Count), 1)
}

func (p *Plan) adoptStarted(ctx context.Context, started adopt.IDs) error {
	if len(started) == 0 || p.Cluster.Storage == "" {
		return nil
	}
	var plan *adopt.Plan
	history, err := adopt.Open(ctx, p.Cluster, p.Name())
	if err == nil {
		plan, err = history.PlanFor(ctx, p.rules, started)
	}
	if err == nil {
		err = plan.Apply(ctx)
	}
	if err == nil || errors.Is(err, cluster.ErrNotFound) { // Helm has taken a failed install back
		return nil
	}
	return fmt.Errorf("the new workloads are not adopted: %w; run `%s` before an upgrade with the plain post-renderer",
		err, p.Cluster.Shell.Line("helm", "hpafix", "adopt", p.Name(), "-n", p.Cluster.Namespace))
}

// restoreReplicas follows Helm's own rollback. The failed revision's autoscaler may have
// lowered a count that the restored one neither states nor can raise.
func (p *Plan) restoreReplicas(ctx context.Context) error {
	var errs []error
	for _, r := range p.planned {
		before := p.deployed.Release.Workload(r.workload.ID())
		if r.live == nil || before == nil || r.workload.Replicas().Exists() ||
			p.deployed.Release.Index().CanScale(before) {
			continue
		}
		raised, err := p.Cluster.ScaleUp(ctx, before.ID(), r.live.Count)
		if raised && err == nil {
			p.Notice(fmt.Sprintf("scaled %s back to %d pods, since nothing in %s can.", before, r.live.Count,
				p.history.Base))
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
