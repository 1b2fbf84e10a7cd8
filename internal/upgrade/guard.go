package upgrade

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A scaleChange is all that decides what an apply does to one running workload.
type scaleChange struct {
	helm.Intent
	workload *scaling.Workload
	live     *cluster.Replicas
	// deployed is spec.replicas in the revision that Helm compares with. It does not exist if there is none.
	deployed manifest.Value
	// hasHistory is set if there is such a revision, and historyUnknown if that cannot be found out.
	hasHistory, historyUnknown bool
	serverSide, isReadOnly     bool
	// autoscaler says which one may remain after the apply, or is "".
	autoscaler string
	shell      finding.Host
}

// check returns a Stop if pods would go unasked, and adoption would not prevent it.
func (c scaleChange) check() (needsAdoption bool, _ error) {
	if count, isSet := c.workload.Replicas().Int(); isSet {
		return false, c.checkSet(count)
	}
	falls := func(cause, way string) error {
		return stopf("%s would reset %s from %d pods to one; %s", cause, c.workload, c.live.Count, way)
	}
	switch {
	case c.live.Count <= 1:
		return false, nil
	case c.Replace:
		return false, falls("--force and --force-replace", "leave the flag out, since it sets no replicas")
	case c.workload.Replicas().Exists():
		return false, falls("a null spec.replicas", "set a number in the chart's values")
	case c.historyUnknown:
		return false, falls("with this HELM_DRIVER hpafix cannot read or edit Helm's records, and an upgrade",
			"use --skip replicas")
	}
	// A server-side apply spares a field that has another owner, unless Helm then rolls back to the stored number.
	goesByRecord := !c.serverSide || c.RollsBack || !c.isReadOnly
	return c.deployed.Exists() && goesByRecord || c.serverSide && c.live.AtRisk(), nil
}

// checkSet checks a number of pods that the manifest sets. It is the user's to change if the deployed revision sets
// one too, and 0 parks the workload.
func (c scaleChange) checkSet(count int64) error {
	w, comesBack := c.workload, !c.deployed.Exists() && c.live.Count > 1
	falls := count > 0 && count < c.live.Count
	// hpafix's own commands write replicas into the stored revisions, and remove their field manager.
	cannotRollBack := c.isReadOnly && c.RollsBack && c.hasHistory
	hasOtherOwner := c.live.Scaled() || c.isReadOnly && c.live.HandedOver()
	conflicts := c.serverSide && !c.ForceConflicts && count != c.live.Count
	switch {
	case comesBack && falls && c.autoscaler != "":
		return stopf("%s would get replicas: %d and fall from %d pods, though %s. Fix what keeps replicas in the "+
			"manifest. If fewer pods are meant, run `%s` first", w, count, c.live.Count, c.autoscaler,
			c.shell.Line("kubectl", "scale", w.Argument(), "-n", w.Namespace, fmt.Sprint("--replicas=", count)))
	case comesBack && cannotRollBack:
		return stopf("%s sets replicas again, and a rollback to the deployed revision, which does not, would reset it "+
			"to one pod; leave out --atomic and --rollback-on-failure, or use `helm hpafix upgrade`", w)
	case conflicts && hasOtherOwner:
		return stopf("%s sets replicas: %d, and Helm does not own the current %d, so the apply would fail with a "+
			"conflict; add --force-conflicts this once", w, count, c.live.Count)
	}
	return nil
}

// A decision is the guard's word on one scalable workload.
type decision struct {
	workload *scaling.Workload
	// live is nil if it does not run.
	live *cluster.Replicas
	// autoscaler is set if the workload is left to it.
	autoscaler    *scaling.Autoscaler
	needsAdoption bool
}

// guard asks the cluster about every workload that an apply of the outcome could scale down.
// deployed is the revision that Helm will compare with, or nil.
func (p *Plan) guard(ctx context.Context, outcome *engine.Outcome, deployed *scaling.Release) ([]decision, error) {
	index, autoscalers := outcome.Release.Index(), map[*scaling.Workload]*scaling.Autoscaler{}
	for _, w := range outcome.Autoscaled() {
		if !w.Blocked {
			autoscalers[w.Workload] = w.Autoscaler
		}
	}
	var decisions []decision
	for _, w := range outcome.Release.Workloads {
		if w.Scalable() && w.IsUpgraded() {
			decisions = append(decisions, decision{workload: w, autoscaler: autoscalers[w]})
		}
	}
	var reading errgroup.Group
	reading.SetLimit(8)
	for i := range decisions {
		reading.Go(func() (err error) {
			decisions[i].live, err = p.Cluster.Replicas(ctx, decisions[i].workload.ID())
			return err
		})
	}
	err := reading.Wait()
	for i := 0; i < len(decisions) && err == nil; i++ {
		d := &decisions[i]
		if d.live == nil {
			continue
		}
		change := scaleChange{
			Intent: p.Intent, workload: d.workload, live: d.live, serverSide: p.serverSide, isReadOnly: p.isReadOnly,
			historyUnknown: p.Intent.Upgrade && p.Cluster.Storage == "", shell: p.Cluster.Shell,
			autoscaler: p.remainingAutoscaler(outcome.Release, index, d.workload),
		}
		if before := deployed.Workload(d.workload.ID()); before != nil {
			change.deployed, change.hasHistory = before.Replicas(), true
		}
		d.needsAdoption, err = change.check()
	}
	return decisions, err
}

func (p *Plan) remainingAutoscaler(coming *scaling.Release, index *scaling.Index, w *scaling.Workload) string {
	if autoscalers := index.Autoscalers(w); len(autoscalers) > 0 {
		return autoscalers[0].String() + " scales it"
	}
	for _, a := range coming.Autoscalers {
		if p.rules.Info.Owned[a.ID()] == w.ID() && a.Target().Workload == nil {
			return fmt.Sprintf("%s has scaled it, and now names %s, which is not in the release", a, a.Target())
		}
	}
	if p.unseenAutoscalers != "" {
		return "you may not list " + p.unseenAutoscalers + ", and one may scale it (if so, pass it with --with)"
	}
	return ""
}

// checkUnknownFields stops a server-side apply that would set the workloads and then fail on an
// autoscaler. The cluster has the last word, since it may know a field that hpafix does not.
func (u *Upgrade) checkUnknownFields(ctx context.Context) error {
	if !u.serverSide {
		return nil
	}
	asked := map[*scaling.Object]bool{}
	for _, f := range u.Outcome.Unrepaired() {
		isDoubtful := f.Refusal == finding.Possible || f.Refusal == finding.IfStrict
		if !isDoubtful || f.Object == nil || f.Object.Outside || asked[f.Object] {
			continue
		}
		asked[f.Object] = true
		if refusal := u.Cluster.Refusal(ctx, f.Object); refusal != "" {
			return stopf("a server-side apply would set the workloads and then fail on %s: %s", f.Object, refusal)
		}
	}
	return nil
}
