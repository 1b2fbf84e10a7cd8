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

// NextUpgrade is what the command adopt knows of the upgrade after it, which it does not run itself.
type NextUpgrade struct {
	// Named, if there are any, are the only workloads to decide on.
	Named []Named
	// Coming is the rules' outcome on the next upgrade's render, or nil.
	Coming *engine.Outcome
	// HelmRelease is the one that is about to be committed, or nil. If it is set, Flux makes that upgrade, even if it
	// has yet to take the release over.
	HelmRelease *flux.HelmRelease
}

// Named is a workload on adopt's command line. Replicas is what the next upgrade states, and absent if it states none.
type Named struct {
	ID       resid.ResId
	Replicas apply.Replicas
}

// PlanAdoption readies the release for its next upgrade, and writes nothing yet. Without a name or a render to go by,
// it adopts the workloads that the rules would leave to their autoscalers.
func (h *History) PlanAdoption(ctx context.Context, rules Rules, a NextUpgrade) (*Plan, error) {
	r, err := h.ReadBase(rules)
	if err != nil {
		return nil, err
	}
	owner, err := r.fluxOwner(ctx)
	if err != nil {
		return nil, err
	}
	if owner != nil || a.HelmRelease != nil {
		return r.planUnderFlux(ctx, a, owner)
	}
	return r.planUnderHelm(ctx, a)
}

func (r *Release) planUnderHelm(ctx context.Context, a NextUpgrade) (*Plan, error) {
	request, err := r.requestFor(ctx, a)
	if err != nil {
		return nil, err
	}
	if a.Coming != nil && len(a.Named) == 0 {
		if r, err = r.addAutoscalersOfCluster(ctx, request.Coming, a.Coming); err != nil {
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

// requestFor returns the coming manifest of each workload to decide on.
func (r *Release) requestFor(ctx context.Context, a NextUpgrade) (Request, error) {
	request := Request{Rights: apply.Adopt, Coming: Manifests{}, Guessed: map[resid.ResId]bool{}}
	// adopt does not see Helm's flags, so a conflict is left for Helm to report.
	request.ForceConflicts = true
	if r.Base != nil && r.Base.IsServerSide {
		request.Method = apply.ServerSide
		request.RollbackMethod = apply.ServerSide
	}
	for _, named := range a.Named {
		id, err := r.find(ctx, r.Deployed.Release, named.ID)
		if err != nil {
			return request, err
		}
		request.Coming[id] = Manifest{Manifest: apply.AssumedAutoscaled()}
		if named.Replicas.IsStated {
			request.Coming[id] = r.expectedWith(id, named.Replicas)
		}
	}
	if len(a.Named) > 0 {
		return request, nil
	}

	guessed, err := r.autoscaledSoFar(a.Coming == nil)
	if err != nil {
		return request, err
	}
	for _, id := range guessed {
		request.Coming[id] = Manifest{Manifest: apply.AssumedAutoscaled()}
		request.Guessed[id] = true
	}
	if a.Coming != nil {
		for id, m := range ManifestsOf(a.Coming) {
			request.Coming[id] = m
			delete(request.Guessed, id)
		}
	}
	return request, nil
}

// expectedWith returns a coming manifest of which only the count is known. It assumes that the chart still has the
// whenScaled of the base, so that the plan names the claims that go.
func (r *Release) expectedWith(id resid.ResId, replicas apply.Replicas) Manifest {
	expected := apply.Manifest{Exists: true, Replicas: replicas}
	if w := r.Deployed.Release.Workload(id); w != nil {
		if w.DeletesVolumes() || HadDelete(r.Base, w) {
			expected.WhenScaled = apply.Delete
		}
	}
	return Manifest{Manifest: expected}
}

// autoscaledSoFar returns the workloads that the rules leave to their autoscalers in the base. After a failed upgrade
// the next is most likely another try at it, so that revision can count too.
func (r *Release) autoscaledSoFar(countsFailed bool) (ids []resid.ResId, _ error) {
	records := []*cluster.Record{r.Base}
	if countsFailed && r.Newest() != r.Base {
		records = append(records, r.Newest())
	}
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

// addAutoscalersOfCluster surveys the cluster, and gives the coming manifests the autoscalers that only it has.
// adopt has repaired the render without them, as the post-renderer will.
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

// PlanForWorkloads adopts workloads that kubectl or Argo CD applies.
func (h *History) PlanForWorkloads(ctx context.Context, named []Named) (*Plan, error) {
	p := &Plan{Release: &Release{History: h}}
	for _, n := range named {
		if n.Replicas.IsStated {
			return nil, fmt.Errorf("a count for %s %s needs the name of its Helm release first", n.ID.Kind, n.ID.Name)
		}
		id, err := h.find(ctx, nil, n.ID)
		if err != nil {
			return nil, err
		}
		live, err := h.Cluster.Workload(ctx, id)
		switch {
		case err != nil:
			return nil, err
		case live == nil:
			continue
		case live.HelmRelease() != "":
			return nil, fmt.Errorf("%s %s belongs to a Helm release, whose records must be edited too; run `%s`",
				id.Kind, id.Name,
				h.Cluster.Shell.Hpafix("adopt", live.HelmRelease(), "-n", id.Namespace, id.Kind+"/"+id.Name))
		case live.IsInLastApplied():
			p.LastApplied = append(p.LastApplied, id)
		}
		// A server-side apply keeps no copy of its manifest, so assume that the last one set replicas.
		lastApplied := apply.Manifest{Exists: true, Replicas: apply.Stated(1)}
		s := apply.Snapshot{
			Command: apply.Command{Method: apply.ServerSide, Base: 1}, Live: objectOf(id, live),
			History: []apply.Revision{{Number: 1, Manifest: lastApplied}}, Coming: apply.AssumedAutoscaled(),
		}
		p.Decisions = append(p.Decisions, Decision{
			ID: id, Snapshot: s, Plan: apply.Decide(s, apply.Rights{Owners: true}), live: live,
		})
	}
	return p, nil
}

// find gives a named workload its namespace, and fails if it is neither stored nor running. stored may be nil.
func (h *History) find(ctx context.Context, stored *scaling.Release, id resid.ResId) (resid.ResId, error) {
	if w := stored.Workload(id); w != nil {
		return w.ID(), nil
	}
	id.Namespace = cmp.Or(id.Namespace, h.Cluster.Namespace)
	live, err := h.Cluster.Workload(ctx, id)
	if err == nil && live == nil {
		err = fmt.Errorf("there is no %s %s in namespace %s", id.Kind, id.Name, id.Namespace)
	}
	return id, err
}
