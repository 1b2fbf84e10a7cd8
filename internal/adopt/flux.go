package adopt

import (
	"context"
	"fmt"
	"slices"

	"github.com/hpafix/hpafix/internal/apply"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/scaling"
)

// fluxOwner returns nil unless Flux deploys the release.
func (r *Release) fluxOwner(ctx context.Context) (*cluster.FluxOwner, error) {
	if r.Base == nil {
		return nil, nil
	}
	for _, w := range r.Deployed.Release.Workloads {
		if owner := w.Owner(); owner.Tool == scaling.Flux && !w.Outside {
			return r.Cluster.FluxOwner(ctx, owner)
		}
	}
	return nil, nil
}

// planForFlux edits no record: helm-controller keeps a digest of each, and would forget its history. The next upgrade
// must be server-side, which ignores them. Flux overrides any other owner of a count that it states, so every count
// can be handed over, and the plan need not know which autoscalers the coming commit has.
func (r *Release) planForFlux(ctx context.Context, owner *cluster.FluxOwner) (*Plan, error) {
	request := Request{Rights: apply.Rights{Owners: true}, Coming: Manifests{}}
	request.Method = apply.ServerSide
	for id, m := range ManifestsOf(r.Deployed) {
		if m.Workload.SetsReplicas() {
			request.Coming[id] = Manifest{Manifest: apply.AssumedAutoscaled()}
		}
	}
	p, err := r.Plan(ctx, request)
	if err != nil {
		return nil, err
	}
	p.Flux = owner
	return p, nil
}

// checkSuspended refuses to edit the records of an older Flux while it reconciles them.
func (p *Plan) checkSuspended() error {
	if p.Flux != nil && !p.Flux.Suspended && len(p.Revisions) > 0 {
		return fmt.Errorf(
			"%s is not suspended, and this Flux has no upgrade.serverSideApply. Its records must be edited, "+
				"which makes Flux upgrade at once with the old spec and lose pods. Run `%s` first, and know that the "+
				"next upgrade cannot be rolled back",
			p.Flux, p.Cluster.Shell.Line("flux", "suspend", "helmrelease", p.Flux.Name, "-n", p.Flux.Namespace))
	}
	return nil
}

// needsHelmHpafix reports whether the plain post-renderer would refuse to drop the count, for the volumes' sake.
func (d Decision) needsHelmHpafix() bool {
	mayDeleteClaims := d.Snapshot.Live.DeletesClaims && d.Coming.WhenScaled != apply.Retain
	return mayDeleteClaims && d.Coming.Replicas.IsAbsent()
}

// NextSteps says what the user must do once the plan is carried out.
func (p *Plan) NextSteps() []string {
	switch {
	case p.Name == "":
		return []string{"Make the next apply or sync with hpafix."}
	case p.Flux == nil && slices.ContainsFunc(p.Decisions, Decision.needsHelmHpafix):
		return []string{"Make the next upgrade with `helm hpafix upgrade`, or set whenScaled: Retain in it."}
	case p.Flux == nil:
		return []string{"Make the next upgrade with --post-renderer hpafix and the same options."}
	case !p.Flux.CanApplyServerSide:
		return []string{
			fmt.Sprintf("Commit the patches of `hpafix flux`, and resume %s only once they are in the cluster: "+
				"any sooner, it loses pods.", p.Flux),
			"That upgrade cannot be rolled back.",
		}
	}
	steps := []string{
		fmt.Sprintf("Commit the patches of `hpafix flux` for %s, with spec.upgrade.serverSideApply: enabled in the "+
			"same commit.", p.Flux),
		"Without that setting the upgrade may reset the count. No record was edited, so Flux can roll back.",
	}
	if p.Flux.CorrectsDrift && !p.Flux.Suspended {
		steps = append(steps, "Until then, drift detection still resets the count at each interval and undoes this; "+
			"suspend the release if the commit must wait.")
	}
	return steps
}
