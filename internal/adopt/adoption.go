package adopt

import (
	"cmp"
	"context"
	"fmt"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/apply"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/scaling"
)

// NextUpgrade is what `hpafix adopt` knows about the upgrade that follows it. Another tool runs that upgrade.
type NextUpgrade struct {
	// Named are the workloads on the command line. If there are any, no other workload is adopted.
	Named []NamedWorkload
	// Coming is the next upgrade's render as the rules have repaired it, or nil.
	Coming *engine.Outcome
	// HelmRelease is the HelmRelease that the user is about to commit, or nil. If it is set, Flux runs the next
	// upgrade, even if Flux does not manage the release yet.
	HelmRelease *flux.HelmRelease
}

// NamedWorkload is a workload on adopt's command line. Replicas is what the next upgrade states, and absent if it
// states none.
type NamedWorkload struct {
	ID       resid.ResId
	Replicas apply.Replicas
}

// PlanAdoption plans the edits that prepare the release for its next upgrade. If next has no named workloads and no
// render, the plan adopts the workloads that the rules would leave to their autoscalers in the stored revisions.
func (h *History) PlanAdoption(ctx context.Context, rules Rules, next NextUpgrade) (*Plan, error) {
	r, err := h.readBase(rules)
	if err != nil {
		return nil, err
	}
	owner, err := r.fluxOwner(ctx)
	if err != nil {
		return nil, err
	}
	if owner != nil || next.HelmRelease != nil {
		return r.planUnderFlux(ctx, next, owner)
	}
	return r.planUnderHelm(ctx, next)
}

func (r *Release) planUnderHelm(ctx context.Context, next NextUpgrade) (*Plan, error) {
	request, err := r.requestFor(ctx, next)
	if err != nil {
		return nil, err
	}
	if next.Coming != nil && len(next.Named) == 0 {
		if r, err = r.addAutoscalersOfCluster(ctx, request.Coming, next.Coming); err != nil {
			return nil, err
		}
	}
	p, err := r.Plan(ctx, request)
	if err != nil {
		return nil, err
	}
	if err := p.Err(); err != nil {
		return nil, err
	}
	return p, nil
}

// requestFor returns adopt's request, with the coming manifest of each workload to decide on.
func (r *Release) requestFor(ctx context.Context, next NextUpgrade) (Request, error) {
	request := Request{Rights: apply.Adopt, Coming: Manifests{}, Guessed: map[resid.ResId]bool{}}
	// adopt does not see Helm's flags, so a conflict is left for Helm to report.
	request.ForceConflicts = true
	if r.Base != nil && r.Base.IsServerSide {
		request.Method = apply.ServerSide
		request.RollbackMethod = apply.ServerSide
	}
	for _, named := range next.Named {
		id, err := r.findWorkload(ctx, r.Deployed.Release, named.ID)
		if err != nil {
			return request, err
		}
		request.Coming[id] = Manifest{Manifest: apply.AssumedAutoscaled()}
		if named.Replicas.IsStated {
			request.Coming[id] = r.assumedManifest(id, named.Replicas)
		}
	}
	if len(next.Named) > 0 {
		return request, nil
	}

	records := []*cluster.Record{r.Base}
	// After a failed upgrade the next one is most likely a retry, so the failed revision stands in for the render.
	if next.Coming == nil && r.Newest() != r.Base {
		records = append(records, r.Newest())
	}
	guessed, err := r.autoscaledIn(records)
	if err != nil {
		return request, err
	}
	for _, id := range guessed {
		request.Coming[id] = Manifest{Manifest: apply.AssumedAutoscaled()}
		request.Guessed[id] = true
	}
	if next.Coming != nil {
		for id, m := range ManifestsOf(next.Coming) {
			request.Coming[id] = m
			delete(request.Guessed, id)
		}
	}
	return request, nil
}

// assumedManifest returns a coming manifest of which only the count is known. It assumes that the chart still has the
// whenScaled of the base, so that the plan warns of the volume claims that would be deleted.
func (r *Release) assumedManifest(id resid.ResId, replicas apply.Replicas) Manifest {
	assumed := Manifest{Manifest: apply.Manifest{Exists: true, Replicas: replicas}}
	w := r.Deployed.Release.Workload(id)
	if w == nil {
		return assumed
	}
	if w.DeletesVolumes() || HadDelete(r.Base, w) {
		assumed.WhenScaled = apply.Delete
	}
	return assumed
}

// autoscaledIn returns the workloads that the rules leave to their autoscalers in any of the records.
func (r *Release) autoscaledIn(records []*cluster.Record) (ids []resid.ResId, _ error) {
	for _, record := range records {
		repaired, err := r.Rules.Repair(record)
		if err != nil {
			return nil, err
		}
		for _, w := range repaired.Autoscaled() {
			ids = append(ids, w.ID())
		}
	}
	return ids, nil
}

// addAutoscalersOfCluster adds to coming the autoscalers that are in the cluster but not in the render, and returns the
// surveyed release. adopt has repaired the render without those autoscalers, as the post-renderer will.
func (r *Release) addAutoscalersOfCluster(
	ctx context.Context, coming Manifests, repaired *engine.Outcome,
) (*Release, error) {
	render := engine.File{Name: "the coming render", Content: repaired.Manifests()}
	surveyed, err := r.Survey(ctx, r.Rules.Engine, render, r.Rules.Info.Namespace)
	if err != nil {
		return nil, err
	}
	inspected, err := r.Rules.Engine.Inspect(surveyed.Rules.Info, render)
	if err != nil {
		return nil, err
	}
	for id, m := range surveyed.ManifestsForUpgrade(inspected).withoutCountsDroppedBy(repaired) {
		coming[id] = m
	}
	return surveyed, nil
}

// PlanForWorkloads plans the adoption of workloads that belong to no Helm release, because kubectl or Argo CD applies
// them.
func (h *History) PlanForWorkloads(ctx context.Context, named []NamedWorkload) (*Plan, error) {
	p := &Plan{Release: &Release{History: h}}
	for _, n := range named {
		if n.Replicas.IsStated {
			return nil, fmt.Errorf("a count for %s %s needs the name of its Helm release first", n.ID.Kind, n.ID.Name)
		}
		id, err := h.findWorkload(ctx, nil, n.ID)
		if err != nil {
			return nil, err
		}
		live, err := h.Cluster.Workload(ctx, id)
		switch {
		case err != nil:
			return nil, err
		case live == nil:
			continue
		case live.HelmReleaseName() != "":
			return nil, fmt.Errorf("%s %s belongs to a Helm release, whose records must be edited too; run `%s`",
				id.Kind, id.Name,
				h.Cluster.Shell.Hpafix("adopt", live.HelmReleaseName(), "-n", id.Namespace, id.Kind+"/"+id.Name))
		case live.IsInLastApplied():
			p.LastApplied = append(p.LastApplied, id)
		}
		p.Decisions = append(p.Decisions, decideWithoutRecords(id, live))
	}
	return p, nil
}

// decideWithoutRecords decides on the handover of a workload that has no Helm records.
func decideWithoutRecords(id resid.ResId, live *cluster.Workload) Decision {
	// A server-side apply keeps no copy of its manifest, so assume that the last one set replicas.
	lastApplied := apply.Manifest{Exists: true, Replicas: apply.Stated(1)}
	s := apply.Snapshot{
		Command: apply.Command{Method: apply.ServerSide, Base: 1},
		Live:    objectOf(id, live),
		History: []apply.Revision{{Number: 1, Manifest: lastApplied}},
		Coming:  apply.AssumedAutoscaled(),
	}
	return Decision{ID: id, Snapshot: s, Plan: apply.Decide(s, apply.Rights{Owners: true}), live: live}
}

// findWorkload returns the ID of a named workload with its namespace filled in. It fails if the workload is neither in
// stored, which may be nil, nor in the cluster.
func (h *History) findWorkload(ctx context.Context, stored *scaling.Release, id resid.ResId) (resid.ResId, error) {
	if w := stored.Workload(id); w != nil {
		return w.ID(), nil
	}
	id.Namespace = cmp.Or(id.Namespace, h.Cluster.Namespace)
	live, err := h.Cluster.Workload(ctx, id)
	if err != nil {
		return id, err
	}
	if live == nil {
		return id, fmt.Errorf("there is no %s %s in namespace %s", id.Kind, id.Name, id.Namespace)
	}
	return id, nil
}
