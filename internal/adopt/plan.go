package adopt

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Plan is what is left to write for a release.
type Plan struct {
	*History
	// Handovers are the running workloads whose replicas is to get a second owner, and Handbacks those where it
	// loses it.
	Handovers []Replicas
	Handbacks []resid.ResId
	// LastApplied are those whose replicas is to leave the manifest that kubectl or Argo CD has noted on them.
	LastApplied []resid.ResId
	// Revisions has the base last. While that is as it was, the next plan takes the work up again.
	Revisions []Revision
	// Skipped says why each old revision that cannot be edited is left.
	Skipped []error
	// Autoscaled is false if no workload is to lose its replicas.
	Autoscaled bool
	// Flux is nil unless Flux deploys the release.
	Flux *cluster.FluxOwner
}

// Replicas is a workload's number of pods.
type Replicas struct {
	Workload resid.ResId
	Count    int64
}

// Empty reports whether there is nothing to do.
func (p *Plan) Empty() bool {
	return len(p.Revisions)+len(p.Handovers)+len(p.Handbacks)+len(p.LastApplied) == 0
}

// Adopts reports whether the plan takes replicas away from Helm, which the user must confirm. Its other edits only
// make rollbacks safe.
func (p *Plan) Adopts() bool {
	return len(p.Handovers) > 0 || slices.ContainsFunc(p.Revisions, func(r Revision) bool { return len(r.dropped) > 0 })
}

// IDs is a set of workloads.
type IDs map[resid.ResId]bool

// Next says what the next apply does to the replicas of some workloads.
type Next struct {
	// Drops has those that it leaves to their autoscalers.
	Drops IDs
	// Sets has the others, each with its running number of pods or its new one, whichever is higher.
	Sets map[resid.ResId]int64
}

// Rules are the engine as the coming upgrade runs it.
type Rules struct {
	Engine *engine.Engine
	Info   engine.ClusterInfo
}

// Plan writes nothing. It adopts the named workloads, or without any those that the rules leave to their autoscalers.
// coming may be the rules' outcome on the next upgrade's render.
func (h *History) Plan(ctx context.Context, rules Rules, coming *engine.Outcome, named []resid.ResId) (*Plan, error) {
	base, err := rules.Repair(h.Base)
	if err != nil {
		return nil, err
	}
	adopted, err := h.adoptedWorkloads(rules, base, coming)
	if err != nil {
		return nil, err
	}
	if len(named) > 0 {
		if adopted, err = h.find(ctx, base.Release, named); err != nil {
			return nil, err
		}
	}
	owner, err := h.fluxOwner(ctx, base)
	if err != nil {
		return nil, err
	}
	if owner != nil && owner.CanApplyServerSide {
		return h.planForFlux(ctx, owner, base)
	}
	p := &Plan{History: h, Flux: owner}
	if err := p.fill(ctx, rules, Next{Drops: adopted}); err != nil {
		return nil, err
	}
	return p, p.checkSuspended()
}

// PlanForWorkloads is Plan for those that kubectl or Argo CD applies.
func (h *History) PlanForWorkloads(ctx context.Context, named []resid.ResId) (*Plan, error) {
	found, err := h.find(ctx, scaling.NewRelease(nil, nil, ""), named)
	if err != nil {
		return nil, err
	}
	p := &Plan{History: h, Autoscaled: true}
	for _, id := range sorted(found) {
		live, err := h.Cluster.Replicas(ctx, id)
		switch {
		case err != nil:
			return nil, err
		case live == nil:
		case live.HelmRelease() != "":
			return nil, fmt.Errorf("%s %s belongs to a Helm release, whose records must be edited too; run `%s`",
				id.Kind, id.Name,
				h.Cluster.Shell.Hpafix("adopt", live.HelmRelease(), "-n", id.Namespace, id.Kind+"/"+id.Name))
		case live.IsInLastApplied():
			p.LastApplied = append(p.LastApplied, id)
		}
	}
	return p, p.planHandovers(ctx, found, sorted(found))
}

// find gives each named workload its namespace, and fails for one that is neither stored nor running.
func (h *History) find(ctx context.Context, stored *scaling.Release, named []resid.ResId) (IDs, error) {
	found := IDs{}
	for _, id := range named {
		if w := stored.Workload(id); w != nil {
			found[w.ID()] = true
			continue
		}
		id.Namespace = cmp.Or(id.Namespace, h.Cluster.Namespace)
		if live, err := h.Cluster.Replicas(ctx, id); live == nil {
			return nil, cmp.Or(err, fmt.Errorf("there is no %s %s in namespace %s", id.Kind, id.Name, id.Namespace))
		}
		found[id] = true
	}
	return found, nil
}

// PlanFor is Plan for a caller that knows what the next apply does.
func (h *History) PlanFor(ctx context.Context, rules Rules, next Next) (*Plan, error) {
	p := &Plan{History: h}
	return p, p.fill(ctx, rules, next)
}

// fill makes the stored revisions agree with the next one. Helm deletes a field that the last revision has and the
// next one lacks, in a rollback as in an upgrade.
func (p *Plan) fill(ctx context.Context, rules Rules, next Next) (err error) {
	p.Autoscaled = len(next.Drops) > 0
	if len(next.Drops)+len(next.Sets) == 0 {
		return nil
	}
	rules.Info.Stored = true // what joins the coming release was no part of the earlier ones
	for _, record := range p.records {
		if record == p.Base {
			continue
		}
		if _, err := p.edit(rules, record, next); err != nil {
			p.Skipped = append(p.Skipped, fmt.Errorf("%s is left as it is, so do not roll back to it: %w", record, err))
		}
	}
	var dropped []resid.ResId
	if p.Base != nil {
		if dropped, err = p.edit(rules, p.Base, next); err != nil {
			return err
		}
	}
	for _, id := range sorted(next.Sets) {
		if live, err := p.Cluster.Replicas(ctx, id); err != nil {
			return err
		} else if live != nil && live.HandedOver() {
			p.Handbacks = append(p.Handbacks, id)
		}
	}
	return p.planHandovers(ctx, next.Drops, dropped)
}

func sorted[V any](byID map[resid.ResId]V) []resid.ResId {
	return slices.SortedFunc(maps.Keys(byID), func(a, b resid.ResId) int {
		return strings.Compare(a.String(), b.String())
	})
}

func (p *Plan) planHandovers(ctx context.Context, adopted IDs, dropped []resid.ResId) error {
	for _, id := range sorted(adopted) {
		replicas, err := p.Cluster.Replicas(ctx, id)
		if err != nil {
			return err
		}
		if replicas == nil || replicas.HandedOver() {
			continue
		}
		// A failed upgrade may have left Helm the owner of a field that the deployed revision lacks.
		if slices.Contains(dropped, id) || replicas.AtRisk() && replicas.Count > 1 {
			p.Handovers = append(p.Handovers, Replicas{id, replicas.Count})
		}
	}
	return nil
}

// Repair runs the post-renderer on a revision, which may be nil. Its hooks count, since the autoscaler may be one.
func (rules Rules) Repair(r *cluster.Record) (*engine.Outcome, error) {
	if r == nil {
		return &engine.Outcome{Release: scaling.NewRelease(nil, nil, "")}, nil
	}
	if r.Damage != nil {
		return nil, r.Damage
	}
	return rules.Engine.Repair(rules.Info, engine.File{Name: r.String(), Content: []byte(r.Manifest)},
		engine.File{Name: "the hooks of " + r.String(), Content: []byte(strings.Join(r.Hooks, "\n---\n"))})
}

// owned returns the workloads that a run leaves to their autoscalers.
func owned(outcome *engine.Outcome) IDs {
	set := IDs{}
	for _, w := range outcome.Autoscaled() {
		set[w.ID()] = true
	}
	return set
}

// adoptedWorkloads returns those that the next upgrade leaves without replicas.
func (h *History) adoptedWorkloads(rules Rules, base, coming *engine.Outcome) (IDs, error) {
	set := owned(base)
	if coming == nil {
		// After a failed upgrade, the next is most likely another try at it.
		if last := h.Newest(); last != h.Base {
			failed, err := rules.Repair(last)
			if err != nil {
				return nil, err
			}
			maps.Copy(set, owned(failed))
		}
		return set, nil
	}
	dropped := owned(coming)
	maps.Copy(set, dropped)
	// Where the upgrade does state a count, a second owner would only conflict with it.
	for _, w := range coming.Release.Workloads {
		if !w.Outside && w.Replicas().Exists() && !dropped[w.ID()] {
			delete(set, w.ID())
		}
	}
	return set, nil
}

// Inspect reads a revision as it is stored, with its hooks beside it.
func (rules Rules) Inspect(record *cluster.Record) (*engine.Outcome, error) {
	if record.Damage != nil {
		return nil, record.Damage
	}
	hooks, err := manifest.Read("a hook", []byte(strings.Join(record.Hooks, "\n---\n")), scaling.Matters)
	if err != nil {
		return nil, err
	}
	rules.Info.Objects = slices.Concat(rules.Info.Objects, hooks.Objects)
	return rules.Engine.Inspect(rules.Info, engine.File{Name: record.String(), Content: []byte(record.Manifest)})
}
