package upgrade

import (
	"context"
	"fmt"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A count is all that decides what an apply does to one running workload.
type scaleChange struct {
	helm.Intent
	workload *scaling.Workload
	live     *cluster.Replicas
	// deployed is spec.replicas in the revision that Helm compares with. It does not exist if there is none.
	deployed manifest.Value
	// hasHistory is set if there is such a revision, and historyUnknown if that cannot be found out.
	hasHistory, historyUnknown bool
	serverSide                 bool
	// autoscaler names one that may remain after the apply, or is "".
	autoscaler string
}

// A need is what must happen before an apply can go on.
type need int

const (
	nothing need = iota
	adoption
	handBack
)

// check returns an error if the count would fall, and nothing that hpafix can do would prevent it.
func (c scaleChange) check() (need, error) {
	stated, isStated := c.workload.Replicas().Int()
	if isStated {
		return c.checkSet(stated)
	}
	falls := func(cause, way string) (need, error) {
		return nothing, fmt.Errorf("%s would reset %s from %d pods to one; %s", cause, c.workload, c.live.Count, way)
	}
	switch {
	case c.live.Count <= 1:
	case c.Replace:
		return falls("--force and --force-replace", "leave the flag out, since it states no replicas")
	case c.workload.Replicas().Exists():
		return falls("a null spec.replicas", "state a count in the chart's values")
	case c.historyUnknown:
		return falls("with this HELM_DRIVER hpafix cannot read or edit Helm's records, and an upgrade",
			"use --skip replicas, or the plain post-renderer")
	case c.deployed.Exists(), c.serverSide && c.live.AtRisk():
		return adoption, nil
	}
	return nothing, nil
}

// checkSet checks replicas that comes back. A number that the deployed revision states too is the user's to change.
func (c scaleChange) checkSet(stated int64) (need, error) {
	switch {
	case c.deployed.Exists():
	case stated < c.live.Count && c.live.Count > 1 && c.autoscaler != "":
		return nothing,
			fmt.Errorf("%s would state replicas: %d and fall from %d pods, though %s; mend what keeps the count, "+
				"or state at least %[3]d in the chart's values", c.workload, stated, c.live.Count, c.autoscaler)
	case c.RollsBack && c.hasHistory && c.live.Count > 1:
		return nothing,
			fmt.Errorf("%s states replicas again, and a rollback to the deployed revision, which does not, "+
				"would reset it to one pod; leave out --atomic and --rollback-on-failure for this one upgrade",
				c.workload)
	}
	switch {
	case !c.serverSide || c.ForceConflicts || stated == c.live.Count:
	case c.live.Scaled() && !c.deployed.Exists():
		return nothing,
			fmt.Errorf("%s states replicas: %d, and the count of %d was last set by scaling, so the apply would fail "+
				"with a conflict; add --force-conflicts for this one upgrade", c.workload, stated, c.live.Count)
	case c.live.HandedOver():
		return handBack, nil
	}
	return nothing, nil
}

// A ruling is the guard's word on one scalable workload.
type decision struct {
	workload *scaling.Workload
	// live is nil if it does not run.
	live *cluster.Replicas
	need need
	// autoscaler is set if the workload is left to it.
	autoscaler *scaling.Autoscaler
}

// guard asks the cluster about every workload whose count an apply of the outcome could lower.
// deployed is the revision that Helm will compare with, or nil.
func (p *Plan) guard(
	ctx context.Context, outcome *engine.Outcome, deployed *scaling.Release,
) (decisions []decision, err error) {
	index, autoscalers := outcome.Release.Index(), map[*scaling.Workload]*scaling.Autoscaler{}
	for _, w := range outcome.Autoscaled() {
		autoscalers[w.Workload] = w.Autoscaler
	}
	for _, w := range outcome.Release.Workloads {
		if !w.Scalable() || !w.IsUpgraded() {
			continue
		}
		r := decision{workload: w, autoscaler: autoscalers[w]}
		if r.live, err = p.Cluster.Replicas(ctx, w.ID()); err != nil {
			return nil, err
		}
		if r.live != nil {
			change := scaleChange{
				Intent: p.Intent, workload: w, live: r.live, serverSide: p.preview.IsServerSide(),
				historyUnknown: p.Intent.Upgrade && p.Cluster.Storage == "",
				autoscaler:     p.remainingAutoscaler(index, w),
			}
			if before := deployed.Workload(w.ID()); before != nil {
				change.deployed, change.hasHistory = before.Replicas(), true
			}
			if r.need, err = change.check(); err != nil {
				return nil, err
			}
		}
		decisions = append(decisions, r)
	}
	return decisions, nil
}

func (p *Plan) remainingAutoscaler(index *scaling.Index, w *scaling.Workload) string {
	if autoscalers := index.Autoscalers(w); len(autoscalers) > 0 {
		return autoscalers[0].String() + " scales it"
	}
	if p.unseenAutoscalers != "" {
		return "you may not list " + p.unseenAutoscalers + ", and one may scale it (if so, pass it with --with)"
	}
	return ""
}

// checkUnknownFields stops a server-side apply that would set the workloads and then fail on an
// autoscaler. The cluster has the last word, since it may know a field that hpafix does not.
func (p *Plan) checkUnknownFields(ctx context.Context) error {
	if !p.preview.IsServerSide() {
		return nil
	}
	asked := map[*scaling.Object]bool{}
	for _, f := range p.Outcome.Unrepaired() {
		isDoubtful := f.Refusal == finding.Possible || f.Refusal == finding.IfStrict
		if !isDoubtful || f.Object == nil || f.Object.Outside || asked[f.Object] {
			continue
		}
		asked[f.Object] = true
		if refusal := p.Cluster.Refusal(ctx, f.Object); refusal != "" {
			return fmt.Errorf("a server-side apply would set the workloads and then fail on %s: %s", f.Object, refusal)
		}
	}
	return nil
}
