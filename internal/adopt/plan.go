package adopt

import (
	"context"
	"maps"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
)

// A Plan is what is left to do for a release.
type Plan struct {
	Handovers []Handover
	// Revisions has the deployed one last. While that has the field, the next
	// plan takes the work up again, wherever it was interrupted.
	Revisions []Revision

	release *Release
}

// A Handover is a live workload whose count is to get a second owner.
type Handover struct {
	Workload resid.ResId
	Replicas int64
}

// A Revision is a stored manifest that is to lose some workloads' replicas.
type Revision struct {
	*cluster.Record
	Workloads []resid.ResId

	stripped []byte
}

// Empty reports whether there is nothing to do.
func (p *Plan) Empty() bool { return len(p.Revisions) == 0 }

// workloads is a set.
type workloads map[resid.ResId]bool

// Plan writes nothing. filter must be that of the coming upgrade, and coming
// may be its outcome on that upgrade's render.
func (r *Release) Plan(ctx context.Context, filter *engine.Engine, coming *engine.Outcome) (*Plan, error) {
	base, err := filter.Repair(manifestOf(r.Base))
	if err != nil {
		return nil, err
	}
	adopted := adoptedWorkloads(base, coming)
	p := &Plan{release: r}
	for _, record := range r.records {
		if record == r.Base || len(adopted) == 0 {
			continue
		}
		outcome, err := filter.Repair(manifestOf(record))
		if err != nil {
			return nil, err
		}
		// A revision without the autoscaler keeps its count, for a rollback to it.
		autoscaled := owned(outcome)
		maps.DeleteFunc(autoscaled, func(id resid.ResId, _ bool) bool { return !adopted[id] })
		if _, err := p.strip(record, outcome, autoscaled); err != nil {
			return nil, err
		}
	}
	stripped, err := p.strip(r.Base, base, adopted)
	if err != nil {
		return nil, err
	}
	for _, id := range stripped {
		replicas, err := r.cluster.Replicas(ctx, id)
		if err != nil {
			return nil, err
		}
		if replicas != nil && !replicas.HandedOver() {
			p.Handovers = append(p.Handovers, Handover{id, replicas.Count})
		}
	}
	return p, nil
}

func manifestOf(r *cluster.Record) engine.File {
	return engine.File{Name: r.String(), Content: []byte(r.Manifest)}
}

// owned returns the workloads that come out of the filter autoscaled and without replicas.
func owned(outcome *engine.Outcome) workloads {
	set := workloads{}
	for _, v := range outcome.Verdicts {
		if v.OwnsCount() {
			set[v.TargetID()] = true
		}
	}
	return set
}

// adoptedWorkloads returns those that the next upgrade leaves without replicas.
func adoptedWorkloads(base, coming *engine.Outcome) workloads {
	set := owned(base)
	if coming == nil {
		return set
	}
	maps.Copy(set, owned(coming))
	// Where the upgrade does state a count, a second owner would only conflict with it.
	for _, w := range coming.Release.Workloads {
		if !w.Outside && w.Replicas().Exists() {
			delete(set, w.ID())
		}
	}
	return set
}

// strip plans to take the replicas of some workloads out of a record, and
// returns those that have any. It takes the outcome's other repairs back.
func (p *Plan) strip(record *cluster.Record, outcome *engine.Outcome, set workloads) ([]resid.ResId, error) {
	stream := outcome.Files[0].Stream
	stream.Revert()
	revision := Revision{Record: record}
	for _, w := range outcome.Release.Workloads {
		// Adopted, a parked workload would stay at 0 when the upgrade means to wake it.
		if w.Outside || !set[w.ID()] || !w.Replicas().Exists() || w.Parked() {
			continue
		}
		if err := manifest.Apply(w.Replicas().Delete()); err != nil {
			return nil, w.Root().Errorf("%w", err)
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
