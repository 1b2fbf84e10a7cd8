package adopt

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hpafix/hpafix/internal/apply"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/scaling"
)

// ErrClientSide means that Flux's next upgrade would be applied client-side. It would compare with Helm's records,
// which hpafix must not edit under Flux, and so it would remove replicas from the running workload.
var ErrClientSide = errors.New("it is applied client-side, where dropping replicas resets the count")

// fluxOwner looks up the HelmRelease that the labels of the release's workloads name. It returns nil if they name none.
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

// planUnderFlux plans for a release that Flux manages or is about to take over. owner is nil if the release does not
// have Flux's labels yet.
func (r *Release) planUnderFlux(ctx context.Context, next NextUpgrade, owner *cluster.FluxOwner) (*Plan, error) {
	if next.HelmRelease == nil {
		if owner.IsElsewhere() {
			return r.planWithoutHelmRelease(ctx, next, owner)
		}
		next.HelmRelease = new(flux.NewHelmRelease(owner.HelmRelease, ""))
	}
	if slices.ContainsFunc(next.Named, func(n NamedWorkload) bool { return n.Replicas.IsStated }) {
		return nil, fmt.Errorf("%s deploys this release, and adopt writes no count into Flux's records; "+
			"leave out =COUNT", owner)
	}
	request, err := r.requestFor(ctx, next)
	if err != nil {
		return nil, err
	}
	request.Coming = onlyAutoscaled(request.Coming)

	if owner == nil || owner.LacksServerSideApply() {
		return r.planRecordsForFlux(ctx, next, owner, request)
	}
	p, err := r.planHandovers(ctx, owner)
	if err != nil || len(p.Decisions) == 0 {
		return p, err
	}
	// The dry run comes before ErrClientSide, so that the user is not told to set serverSideApply on a release that
	// it would break.
	if err := p.tryFirstServerSide(ctx, next.Coming); err != nil {
		return nil, err
	}
	if !next.HelmRelease.UpgradesServerSide(r.Base.IsServerSide) {
		return nil, ErrClientSide
	}
	if next.HelmRelease.RollsBack() {
		p.warnOfUnprotected(ctx, request.Coming)
	}
	return p, nil
}

// planHandovers plans a second owner for spec.replicas of every workload that sets it.
//
// It edits no record, because helm-controller keeps a digest of each and would forget the release's history. So the
// next upgrade must be applied server-side, which ignores the records. When Flux applies a count, it overrides any
// other owner. So every count can be handed over, and the plan need not know which autoscalers the coming commit has.
func (r *Release) planHandovers(ctx context.Context, owner *cluster.FluxOwner) (*Plan, error) {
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

// planRecordsForFlux plans edits of the records, for a Flux that cannot apply server-side or has yet to take the
// release over.
func (r *Release) planRecordsForFlux(
	ctx context.Context, next NextUpgrade, owner *cluster.FluxOwner, request Request,
) (*Plan, error) {
	// Flux corrects drift from the stored manifest, so Retain there would reach the running workload.
	request.Rights.WhenScaled = owner == nil
	p, err := r.Plan(ctx, request)
	if err != nil {
		return nil, err
	}
	p.Flux = owner
	if err := p.Err(); err != nil {
		return nil, err
	}
	if next.HelmRelease.UpgradesServerSide(false) {
		if err := p.tryFirstServerSide(ctx, next.Coming); err != nil {
			return nil, err
		}
	}
	return p, p.checkSuspended()
}

// planWithoutHelmRelease plans for a release that has Flux's labels, but no HelmRelease in this cluster. There are two
// possible causes, and the cluster does not show which one applies:
//   - Flux deploys the release from another cluster. An edited record would make it upgrade at once.
//   - The release has left Flux, and its records must be edited. The user says so by naming workloads.
func (r *Release) planWithoutHelmRelease(
	ctx context.Context, next NextUpgrade, owner *cluster.FluxOwner,
) (*Plan, error) {
	if len(next.Named) > 0 {
		p, err := r.planUnderHelm(ctx, next)
		if err == nil && len(p.Revisions) > 0 {
			p.Warnings = append(p.Warnings, fmt.Sprintf("The release has the labels of %s. If that still deploys it "+
				"from another cluster, suspend it first: an edited record makes Flux upgrade at once.", owner))
		}
		return p, err
	}
	if next.Coming != nil {
		// A render suggests that plain Helm runs next. If that needs edited records, the user must decide.
		p, err := r.planUnderHelm(ctx, next)
		if err != nil || len(p.Revisions) == 0 {
			return p, err
		}
		return nil, Stopf("the release has the labels of %s, which is not in this cluster, so nothing was changed. "+
			"If that deploys here through a kubeConfig, run adopt without the render, and set "+
			"spec.upgrade.serverSideApply: enabled. %s", owner, p.adviceIfLeftFlux())
	}
	request, err := r.requestFor(ctx, next)
	if err != nil {
		return nil, err
	}
	p, err := r.planHandovers(ctx, owner)
	if err != nil || len(p.Decisions) == 0 {
		return p, err
	}
	if err := p.tryFirstServerSide(ctx, nil); err != nil {
		return nil, fmt.Errorf("%w. %s", err, p.adviceIfLeftFlux())
	}
	p.warnOfUnprotected(ctx, request.Coming)
	return p, nil
}

// onlyAutoscaled keeps the workloads that are left to an autoscaler, and drops the details of their manifests. Under
// Flux, hpafix only ever removes a count from the records. The user decides everything else in the commit.
func onlyAutoscaled(coming Manifests) Manifests {
	autoscaled := Manifests{}
	for id, m := range coming {
		if m.LeavesCountToAutoscaler() {
			autoscaled[id] = Manifest{Manifest: apply.AssumedAutoscaled()}
		}
	}
	return autoscaled
}

// checkSuspended fails if the plan edits the records of a HelmRelease that Flux is still reconciling.
func (p *Plan) checkSuspended() error {
	if p.Flux == nil || len(p.Revisions) == 0 {
		return nil
	}
	if p.Flux.IsSuspended() {
		return nil
	}
	return fmt.Errorf(
		"%s is not suspended, and this Flux has no upgrade.serverSideApply. Its records must be edited, "+
			"which makes Flux upgrade at once with the old spec and lose pods. Run `%s` first, and know that the "+
			"next upgrade cannot be rolled back",
		p.Flux, p.Cluster.Shell.Line("flux", "suspend", "helmrelease", p.Flux.Name, "-n", p.Flux.Namespace))
}
