package adopt

import (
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

// A Plan is what is left to do for a release.
type Plan struct {
	// Handovers are the live counts that are to get a second owner.
	Handovers []Count
	// Revisions has the deployed one last. While that has the field, the next
	// plan takes the work up again, wherever it was interrupted.
	Revisions []Revision

	// Skipped says why each old revision that cannot be edited is left.
	Skipped []error
	// Autoscaled is false if no workload is to lose its count.
	Autoscaled bool
	// Flux is nil unless Flux deploys the release.
	Flux *cluster.FluxOwner

	*History
}

// A Count is a workload's spec.replicas.
type Count struct {
	Workload resid.ResId
	Replicas int64
}

// A Revision is a stored manifest that is to lose some workloads' replicas.
type Revision struct {
	*cluster.Record
	Workloads []resid.ResId
	// Stranded has the counts that nothing in the revision could bring back after a rollback to it.
	Stranded []Count

	stripped []byte
}

// Empty reports whether there is nothing to do.
func (p *Plan) Empty() bool { return len(p.Revisions) == 0 && len(p.Handovers) == 0 }

// IDs is a set of workloads.
type IDs map[resid.ResId]bool

// Rules are the engine as the coming upgrade runs it.
type Rules struct {
	Engine *engine.Engine
	Info   engine.ClusterInfo
}

// Plan writes nothing. rules must be those of the coming upgrade, and coming
// may be their outcome on that upgrade's render.
func (h *History) Plan(ctx context.Context, rules Rules, coming *engine.Outcome) (*Plan, error) {
	base, err := repair(rules, h.Base)
	if err != nil {
		return nil, err
	}
	adopted, err := h.adoptedWorkloads(rules, base, coming)
	if err != nil {
		return nil, err
	}
	owner, err := h.fluxOwner(ctx, base)
	if err != nil {
		return nil, err
	}
	if owner != nil && owner.CanApplyServerSide {
		return h.planForFlux(ctx, owner, base)
	}
	p, err := h.PlanFor(ctx, rules, adopted)
	if err != nil {
		return nil, err
	}
	p.Flux = owner
	return p, p.checkSuspended()
}

// PlanFor is Plan for some workloads alone, whatever the rules make of their replicas.
func (h *History) PlanFor(ctx context.Context, rules Rules, adopted IDs) (*Plan, error) {
	p := &Plan{History: h, Autoscaled: len(adopted) > 0}
	if h.Base == nil || !p.Autoscaled {
		return p, p.planHandovers(ctx, adopted, nil)
	}
	// What joins the coming release was no part of the earlier ones.
	asStored := rules
	asStored.Info.Stored = true
	for _, record := range h.records {
		if record != h.Base {
			if err := p.stripOther(asStored, record, adopted); err != nil {
				p.Skipped = append(p.Skipped,
					fmt.Errorf("%s is left as it is, so do not roll back to it: %w", record, err))
			}
		}
	}
	stripped, err := p.strip(rules, h.Base, adopted)
	if err != nil {
		return nil, err
	}
	return p, p.planHandovers(ctx, adopted, stripped)
}

func (p *Plan) planHandovers(ctx context.Context, adopted IDs, stripped []resid.ResId) error {
	byName := func(a, b resid.ResId) int { return strings.Compare(a.String(), b.String()) }
	for _, id := range slices.SortedFunc(maps.Keys(adopted), byName) {
		replicas, err := p.Cluster.Replicas(ctx, id)
		if err != nil {
			return err
		}
		if replicas == nil || replicas.HandedOver() {
			continue
		}
		// A failed upgrade may have left Helm the owner of a count that the deployed revision does not state.
		if slices.Contains(stripped, id) || replicas.AtRisk() && replicas.Count > 1 {
			p.Handovers = append(p.Handovers, Count{id, replicas.Count})
		}
	}
	return nil
}

// repair runs the post-renderer on a revision. Its hooks count, since the autoscaler may be one.
func repair(rules Rules, r *cluster.Record) (*engine.Outcome, error) {
	if r.Damage != nil {
		return nil, r.Damage
	}
	return rules.Engine.Repair(rules.Info, engine.File{Name: r.String(), Content: []byte(r.Manifest)},
		engine.File{Name: "the hooks of " + r.String(), Content: []byte(strings.Join(r.Hooks, "\n---\n"))})
}

// stripOther leaves the count in a revision without the autoscaler, for a rollback to it.
func (p *Plan) stripOther(rules Rules, record *cluster.Record, adopted IDs) error {
	outcome, err := repair(rules, record)
	if err != nil {
		return err
	}
	autoscaled := IDs{}
	for _, v := range outcome.Statuses {
		autoscaled[v.TargetID()] = autoscaled[v.TargetID()] || adopted[v.TargetID()] && v.Lasts()
	}
	_, err = p.strip(rules, record, autoscaled)
	return err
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
		if last := h.records[len(h.records)-1]; last != h.Base {
			failed, err := repair(rules, last)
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

// strip plans to take the replicas of some workloads out of a record, and returns those that have any.
func (p *Plan) strip(rules Rules, record *cluster.Record, set IDs) ([]resid.ResId, error) {
	stored, err := rules.Inspect(record)
	if err != nil {
		return nil, err
	}
	revision, index := Revision{Record: record}, stored.Release.Index()
	var edits []manifest.Edit
	for _, w := range stored.Release.Workloads {
		// Adopted, a parked workload would stay at 0 when the upgrade means to start it.
		if w.Outside || !set[w.ID()] || !w.SetsReplicas() {
			continue
		}
		if stated, _ := w.Replicas().Int(); !index.CanScale(w) && stated > index.AutoscalersMinimum(w) {
			revision.Stranded = append(revision.Stranded, Count{w.ID(), stated})
		}
		revision.Workloads, edits = append(revision.Workloads, w.ID()), append(edits, w.Replicas().Delete())
	}
	if len(edits) == 0 {
		return nil, nil
	}
	if revision.stripped, err = stored.ManifestsWith(edits...); err != nil {
		return nil, err
	}
	p.Revisions = append(p.Revisions, revision)
	return revision.Workloads, nil
}

// Inspect reads a revision as it is stored, with its hooks beside it.
func (r Rules) Inspect(record *cluster.Record) (*engine.Outcome, error) {
	hooks, err := manifest.Read("a hook", []byte(strings.Join(record.Hooks, "\n---\n")), scaling.Matters)
	if err != nil {
		return nil, err
	}
	r.Info.Objects = slices.Concat(r.Info.Objects, hooks.Objects)
	return r.Engine.Inspect(r.Info, engine.File{Name: record.String(), Content: []byte(record.Manifest)})
}
