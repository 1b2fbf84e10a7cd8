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

// fluxOwner returns nil unless the release has Flux's labels.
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

// planUnderFlux plans for a release that has Flux's labels, or that Flux is about to take over. In that case
// the owner is nil.
func (r *Release) planUnderFlux(ctx context.Context, a NextUpgrade, owner *cluster.FluxOwner) (*Plan, error) {
	if a.HelmRelease == nil {
		if owner.IsElsewhere() {
			return r.planWithoutHelmRelease(ctx, a, owner)
		}
		a.HelmRelease = new(flux.NewHelmRelease(owner.HelmRelease, ""))
	}
	if slices.ContainsFunc(a.Named, func(n Named) bool { return n.Replicas.IsStated }) {
		return nil, fmt.Errorf("%s deploys this release, and adopt writes no count into Flux's records; "+
			"leave out =COUNT", owner)
	}
	request, err := r.requestFor(ctx, a)
	if err != nil {
		return nil, err
	}
	request.Coming = onlyAdopted(request.Coming)

	if owner == nil || owner.IsOld() {
		return r.planRecordsForFlux(ctx, a, owner, request)
	}
	p, err := r.planHandovers(ctx, owner)
	if err != nil || len(p.Decisions) == 0 {
		return p, err
	}
	// The trial comes first, so that nobody sets serverSideApply on a release that it would break.
	if err := p.tryFirstServerSide(ctx, a.Coming); err != nil {
		return nil, err
	}
	if !a.HelmRelease.UpgradesServerSide(r.Base.IsServerSide) {
		return nil, ErrClientSide
	}
	if a.HelmRelease.RollsBack() {
		p.warnOfUnprotected(ctx, request.Coming)
	}
	return p, nil
}

// planHandovers edits no record: helm-controller keeps a digest of each, and would forget its history. The next
// upgrade must be server-side, which ignores them. Flux overrides any other owner of a count that it states, so every
// count can be handed over, and the plan need not know which autoscalers the coming commit has.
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

// planRecordsForFlux is for a Flux that cannot apply server-side, or that has yet to take the release over.
func (r *Release) planRecordsForFlux(
	ctx context.Context, a NextUpgrade, owner *cluster.FluxOwner, request Request,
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
	if a.HelmRelease.UpgradesServerSide(false) {
		if err := p.tryFirstServerSide(ctx, a.Coming); err != nil {
			return nil, err
		}
	}
	return p, p.checkSuspended()
}

// planWithoutHelmRelease is for a release that has Flux's labels, and no HelmRelease in this cluster. Either Flux
// deploys it from another cluster, and would answer an edited record with an upgrade at once. Or it has left Flux,
// and needs its records edited. The cluster cannot tell which. Naming workloads is how the user says that it has
// left Flux.
func (r *Release) planWithoutHelmRelease(ctx context.Context, a NextUpgrade, owner *cluster.FluxOwner) (*Plan, error) {
	if len(a.Named) > 0 {
		p, err := r.planUnderHelm(ctx, a)
		if err == nil && len(p.Revisions) > 0 {
			p.Warnings = append(p.Warnings, fmt.Sprintf("The release has the labels of %s. If that still deploys it "+
				"from another cluster, suspend it first: an edited record makes Flux upgrade at once.", owner))
		}
		return p, err
	}
	if a.Coming != nil {
		// A render means that plain Helm runs next, and that needs the records edited.
		p, err := r.planUnderHelm(ctx, a)
		if err != nil || len(p.Revisions) == 0 {
			return p, err
		}
		return nil, Stopf("the release has the labels of %s, which is not in this cluster, so nothing was changed. "+
			"If that deploys here through a kubeConfig, run adopt without the render, and set "+
			"spec.upgrade.serverSideApply: enabled. %s", owner, p.ifLeftFlux())
	}
	request, err := r.requestFor(ctx, a)
	if err != nil {
		return nil, err
	}
	p, err := r.planHandovers(ctx, owner)
	if err != nil || len(p.Decisions) == 0 {
		return p, err
	}
	if err := p.tryFirstServerSide(ctx, nil); err != nil {
		return nil, fmt.Errorf("%w. %s", err, p.ifLeftFlux())
	}
	p.warnOfUnprotected(ctx, request.Coming)
	return p, nil
}

// onlyAdopted keeps the workloads that are left to an autoscaler. Under Flux, hpafix only ever removes a count from
// the records, and the commit that Flux applies is the user's word on all else.
func onlyAdopted(coming Manifests) Manifests {
	adopted := Manifests{}
	for id, m := range coming {
		if m.LeavesCountToAutoscaler() {
			adopted[id] = Manifest{Manifest: apply.AssumedAutoscaled()}
		}
	}
	return adopted
}

// checkSuspended refuses to edit the records of an older Flux while it reconciles them.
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
