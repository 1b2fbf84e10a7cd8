package wrapper

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// Act runs Helm as the user asked. A workload that is new is given a count to
// start with, so that --wait waits for it, and is adopted as soon as Helm exits.
func (c *Change) Act(ctx context.Context) error {
	secret, err := c.record.Secret(c.Name())
	if err != nil {
		return err
	}
	var started []resid.ResId
	call := c.Command.Call()
	call.Filter = func(rendered []byte) ([]byte, error) {
		outcome, rulings, err := c.repairAndGuard(ctx, rendered)
		if err != nil {
			return nil, err
		}
		if started, err = start(outcome, rulings); err != nil {
			return nil, err
		}
		return manifest.JoinTexts(outcome.Manifests(), secret), nil
	}
	helmErr := c.Helm.Run(ctx, call)
	if c.intent.DryRun {
		return helmErr
	}
	// The rest is due also after a failure or an interrupt.
	ctx = context.WithoutCancel(ctx)
	err = c.adoptStarted(ctx, started)
	if helmErr == nil {
		return err
	}
	if c.intent.RollsBack {
		err = errors.Join(err, c.restoreCounts(ctx))
	}
	if err != nil {
		c.Notice(err.Error())
	}
	return helmErr
}

// repairAndGuard works on Helm's real render, and on the release and the workloads as they are at this last moment.
func (c *Change) repairAndGuard(ctx context.Context, rendered []byte) (*engine.Outcome, []ruling, error) {
	file, err := c.postRendered(rendered)
	if err != nil {
		return nil, nil, err
	}
	outcome, err := c.engine.Repair(c.around, file)
	if err != nil {
		return nil, nil, err
	}
	if stopping := outcome.Stopping(); len(stopping) > 0 {
		return nil, nil, errors.New(stopping[0].Message(c.cluster.Shell))
	}
	history, err := c.openHistory(ctx)
	if err != nil {
		return nil, nil, err
	}
	if !history.EndsAs(c.history) {
		return nil, nil, fmt.Errorf("release %s has another revision than when this run began; run this again",
			c.Name())
	}
	deployed, err := c.inspect(history)
	if err != nil {
		return nil, nil, err
	}
	rulings, err := c.guard(ctx, outcome, deployed)
	if err != nil || c.intent.DryRun {
		return outcome, rulings, err
	}
	return outcome, rulings, c.meetNeeds(ctx, rulings)
}

func (c *Change) meetNeeds(ctx context.Context, rulings []ruling) error {
	for _, r := range rulings {
		if r.need == adoption {
			return fmt.Errorf("something has changed since the plan, and %s would fall to one pod; run this again",
				r.workload)
		}
	}
	for _, r := range rulings {
		if r.need != handBack {
			continue
		}
		if err := c.cluster.HandBack(ctx, r.workload.ID()); err != nil {
			return err
		}
	}
	return nil
}

// start states a count for each autoscaled workload that does not run yet.
func start(outcome *engine.Outcome, rulings []ruling) (started []resid.ResId, err error) {
	var edits []manifest.Edit
	owners := outcome.Owners()
	for _, r := range rulings {
		if w := r.workload; r.live == nil && owners[w] != nil {
			edits = append(edits, w.Replicas().Set(startingCount(w, owners[w])))
			started = append(started, w.ID())
		}
	}
	return started, outcome.Amend(edits...)
}

func startingCount(w *scaling.Workload, a *scaling.Autoscaler) int64 {
	charts, _ := w.Unedited().Get("spec", "replicas").Int()
	least, most := a.Bounds()
	return max(min(max(least.Count, charts), most.Count), 1)
}

func (c *Change) adoptStarted(ctx context.Context, started []resid.ResId) error {
	if len(started) == 0 || c.cluster.Storage == "" {
		return nil
	}
	var plan *adopt.Plan
	history, err := adopt.Open(ctx, c.cluster, c.Name())
	if err == nil {
		plan, err = history.PlanFor(ctx, c.filter(), started)
	}
	if err == nil {
		err = plan.Apply(ctx)
	}
	if err == nil || errors.Is(err, cluster.ErrNotFound) { // Helm has taken a failed install back
		return nil
	}
	return fmt.Errorf("the new workloads are not adopted: %w; run `%s` before an upgrade with the plain post-renderer",
		err, c.cluster.Shell.Line("helm", "hpafix", "adopt", c.Name(), "-n", c.cluster.Namespace))
}

// restoreCounts follows Helm's own rollback. The failed revision's autoscaler may have
// lowered a count that the restored one neither states nor can raise.
func (c *Change) restoreCounts(ctx context.Context) error {
	var errs []error
	for _, r := range c.planned {
		before := c.deployed.Workload(r.workload.ID())
		if r.live == nil || before == nil || r.workload.Replicas().Exists() || c.deployed.Survey().CanScale(before) {
			continue
		}
		raised, err := c.cluster.ScaleUp(ctx, before.ID(), r.live.Count)
		if raised && err == nil {
			c.Notice(fmt.Sprintf("scaled %s back to %d pods, since nothing in %s can.", before, r.live.Count,
				c.history.Base))
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
