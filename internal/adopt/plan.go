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

	history *History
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

// workloads is a set.
type workloads map[resid.ResId]bool

// A Filter is the engine as the coming upgrade runs it.
type Filter struct {
	Engine *engine.Engine
	Around engine.Surroundings
}

// Plan writes nothing. filter must be that of the coming upgrade, and coming
// may be its outcome on that upgrade's render.
func (h *History) Plan(ctx context.Context, filter Filter, coming *engine.Outcome) (*Plan, error) {
	base, err := repair(filter, h.Base)
	if err != nil {
		return nil, err
	}
	adopted, err := h.adoptedWorkloads(filter, base, coming)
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
	p, err := h.plan(ctx, filter, base, adopted)
	if err != nil {
		return nil, err
	}
	p.Flux = owner
	return p, p.checkSuspended()
}

// PlanFor is Plan for some workloads alone, whatever the filter makes of their counts.
func (h *History) PlanFor(ctx context.Context, filter Filter, ids []resid.ResId) (*Plan, error) {
	adopted := workloads{}
	for _, id := range ids {
		adopted[id] = true
	}
	if h.Base == nil {
		p := &Plan{history: h, Autoscaled: len(adopted) > 0}
		return p, p.planHandovers(ctx, adopted, nil)
	}
	base, err := repair(filter, h.Base)
	if err != nil {
		return nil, err
	}
	return h.plan(ctx, filter, base, adopted)
}

func (h *History) plan(ctx context.Context, filter Filter, base *engine.Outcome, adopted workloads) (*Plan, error) {
	p := &Plan{history: h, Autoscaled: len(adopted) > 0}
	// What joins the coming release was no part of the earlier ones.
	asStored := filter
	asStored.Around.Stored = true
	for _, record := range h.records {
		if record != h.Base && p.Autoscaled {
			if err := p.stripOther(asStored, record, adopted); err != nil {
				p.Skipped = append(p.Skipped,
					fmt.Errorf("%s is left as it is, so do not roll back to it: %w", record, err))
			}
		}
	}
	stripped, err := p.strip(h.Base, base, adopted)
	if err != nil {
		return nil, err
	}
	return p, p.planHandovers(ctx, adopted, stripped)
}

func (p *Plan) planHandovers(ctx context.Context, adopted workloads, stripped []resid.ResId) error {
	byName := func(a, b resid.ResId) int { return strings.Compare(a.String(), b.String()) }
	for _, id := range slices.SortedFunc(maps.Keys(adopted), byName) {
		replicas, err := p.history.cluster.Replicas(ctx, id)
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

// repair runs the filter on a revision. Its hooks count, since the autoscaler may be one.
func repair(filter Filter, r *cluster.Record) (*engine.Outcome, error) {
	if r.Damage != nil {
		return nil, r.Damage
	}
	return filter.Engine.Repair(filter.Around,
		engine.File{Name: r.String(), Content: []byte(r.Manifest)},
		engine.File{Name: "the hooks of " + r.String(), Content: []byte(strings.Join(r.Hooks, "\n---\n"))})
}

// stripOther leaves the count in a revision without the autoscaler, for a rollback to it.
func (p *Plan) stripOther(filter Filter, record *cluster.Record, adopted workloads) error {
	outcome, err := repair(filter, record)
	if err != nil {
		return err
	}
	autoscaled := workloads{}
	for _, v := range outcome.Verdicts {
		autoscaled[v.TargetID()] = autoscaled[v.TargetID()] || adopted[v.TargetID()] && v.Lasts()
	}
	_, err = p.strip(record, outcome, autoscaled)
	return err
}

// owned returns the workloads that come out of the filter autoscaled and without replicas,
// and those that will once the user has mended what stops it.
func owned(outcome *engine.Outcome) workloads {
	set := workloads{}
	for w := range outcome.Owners() {
		set[w.ID()] = true
	}
	for _, f := range outcome.Stopping() {
		set[f.ObjectID()] = true
	}
	return set
}

// adoptedWorkloads returns those that the next upgrade leaves without replicas.
func (h *History) adoptedWorkloads(filter Filter, base, coming *engine.Outcome) (workloads, error) {
	set := owned(base)
	if coming == nil {
		// After a failed upgrade, the next is most likely another try at it.
		if last := h.records[len(h.records)-1]; last != h.Base {
			failed, err := repair(filter, last)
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

// strip plans to take the replicas of some workloads out of a record, and
// returns those that have any. It takes the outcome's other repairs back.
func (p *Plan) strip(record *cluster.Record, outcome *engine.Outcome, set workloads) ([]resid.ResId, error) {
	stream := outcome.Files[0].Stream
	for _, file := range outcome.Files {
		file.Revert()
	}
	outcome.Release.Refresh()
	revision, survey := Revision{Record: record}, outcome.Release.Survey()
	for _, w := range outcome.Release.Workloads {
		// Adopted, a parked workload would stay at 0 when the upgrade means to start it.
		if w.Outside || w.IsHook() || !set[w.ID()] || !w.Replicas().Exists() || w.Parked() {
			continue
		}
		stated, _ := w.Replicas().Int()
		if err := manifest.Apply(w.Replicas().Delete()); err != nil {
			return nil, w.Root().Errorf("%w", err)
		}
		if !survey.CanScale(w) && stated > survey.Floor(w) {
			revision.Stranded = append(revision.Stranded, Count{w.ID(), stated})
		}
		revision.Workloads = append(revision.Workloads, w.ID())
	}
	if len(revision.Workloads) == 0 {
		return nil, nil
	}
	var err error
	if revision.stripped, err = stream.Bytes(); err != nil {
		return nil, err
	}
	p.Revisions = append(p.Revisions, revision)
	return revision.Workloads, nil
}
