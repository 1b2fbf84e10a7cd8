package adopt

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/apply"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

// This file converts manifests and live objects into the types of package apply.

// Manifests has the manifest of each scalable workload in one revision.
type Manifests map[resid.ResId]Manifest

// A Manifest is an apply.Manifest, with the objects that it was read from.
type Manifest struct {
	apply.Manifest
	// Workload is nil if hpafix has not seen the manifest, and only assumes it.
	Workload *scaling.Workload
	// Scaler is the workload's autoscaler, or nil.
	Scaler *scaling.Autoscaler
	// Defect says why the autoscaler does not work, if it does not.
	Defect finding.Text
}

// ManifestsOf reads the workloads of an outcome, which is a repaired render or an inspected revision.
func ManifestsOf(outcome *engine.Outcome) Manifests {
	manifests := Manifests{}
	if outcome.Release == nil {
		return manifests
	}
	index := outcome.Release.Index()
	defects := outcome.Defects()
	for _, w := range outcome.Release.Workloads {
		if !w.Scalable() || !w.IsUpgraded() {
			continue
		}
		m := manifestOf(w)
		// Of several autoscalers, take the first that works, or else the last.
		for _, a := range index.Autoscalers(w) {
			if !m.Autoscaler.Works {
				m = m.withAutoscaler(a, defects[a])
			}
		}
		manifests[w.ID()] = m
	}
	return manifests.withoutCountsDroppedBy(outcome)
}

// manifestOf reads a workload's own fields, and leaves out its autoscaler.
func manifestOf(w *scaling.Workload) Manifest {
	m := Manifest{Workload: w}
	m.Exists = true
	m.WhenScaled = apply.Policy(w.WhenScaled().Str())
	count, isCount := w.Replicas().Int()
	switch {
	case isCount:
		m.Replicas = apply.Stated(count)
	case w.Replicas().Exists():
		m.Replicas = apply.Replicas{IsNull: true}
	default:
		m.Removed, _ = w.Unedited().Get("spec", "replicas").Int()
	}
	return m
}

func (m Manifest) withAutoscaler(a *scaling.Autoscaler, defect finding.Text) Manifest {
	m.Scaler = a
	m.Defect = defect
	m.Autoscaler = apply.Autoscaler{
		Exists: true, Works: defect.IsZero(), IsOutside: a.Outside, WakesFromZero: a.IsKEDA(),
	}
	if _, isPaused := a.Pause(); !isPaused {
		m.Autoscaler.Min = a.Settings().Min
		m.Autoscaler.Max = a.Settings().Max
	}
	return m
}

// withDanglingAutoscaler adds an autoscaler that is meant for the workload, but whose scaleTargetRef does not find it.
// Such an autoscaler enforces no bounds. A manifest that already has an autoscaler stays as it is.
func (m Manifest) withDanglingAutoscaler(a *scaling.Autoscaler) Manifest {
	if m.Autoscaler.Exists {
		return m
	}
	m.Scaler = a
	m.Defect = finding.Textf("%s does not scale %s", a, m.Workload)
	m.Autoscaler = apply.Autoscaler{Exists: true}
	return m
}

// withoutCountsDroppedBy removes, in place, the counts that the rules leave to autoscalers. That includes a count that
// they drop only once the user has fixed what stops the run, and one whose autoscaler has a misspelt scaleTargetRef.
func (all Manifests) withoutCountsDroppedBy(outcome *engine.Outcome) Manifests {
	for _, w := range outcome.Autoscaled() {
		if m, isScalable := all[w.ID()]; isScalable {
			m.Manifest = m.WithoutReplicas()
			all[w.ID()] = m.withDanglingAutoscaler(w.Autoscaler)
		}
	}
	return all
}

// ManifestsForUpgrade is ManifestsOf for the revision that is to follow the base. If an autoscaler scales a workload in
// the base and now has a wrong name in its scaleTargetRef, it still counts as that workload's autoscaler.
func (r *Release) ManifestsForUpgrade(outcome *engine.Outcome) Manifests {
	manifests := ManifestsOf(outcome)
	for _, a := range outcome.Release.Autoscalers {
		id := r.Rules.Info.WithoutReplicas[a.ID()]
		if m, hasScaled := manifests[id]; hasScaled && a.Target().Workload == nil {
			manifests[id] = m.withDanglingAutoscaler(a)
		}
	}
	return manifests
}

// ManifestsForRollback is ManifestsOf for the record that a rollback returns to. repaired is that record after the rule
// named replicas has run on it.
func ManifestsForRollback(record *cluster.Record, repaired *engine.Outcome) Manifests {
	manifests := ManifestsOf(repaired)
	recordNotes, _ := cutNotes(record.Manifest)
	for id, m := range manifests {
		// The rule mistakes a count that hpafix wrote for the chart's own.
		if recordNotes.get(m.Workload, gotReplicas) != "" {
			m.Removed = 0
		}
		m.Manifest = recordNotes.readInto(m.Manifest, m.Workload).WithoutWrittenCount()
		manifests[id] = m
	}
	return manifests
}

// A revision is a Helm record whose manifest has been parsed.
type revision struct {
	*cluster.Record
	inspected *engine.Outcome
	manifests Manifests
}

// readRevisions parses the records, oldest first. It fails if the base cannot be read. Any other record that cannot be
// read is left out, with an error in skipped.
func (r *Release) readRevisions() (all []*revision, skipped []error, _ error) {
	rules := r.Rules
	// The objects that the options add to the coming revision were not part of the stored ones.
	rules.Info.Stored = true
	for _, record := range r.records {
		read, err := readRevision(rules, record)
		switch {
		case err == nil:
			all = append(all, read)
		case record == r.Base:
			return nil, nil, err
		default:
			skipped = append(skipped, skippedRecordError(record, err))
		}
	}
	return all, skipped, nil
}

func readRevision(rules Rules, record *cluster.Record) (*revision, error) {
	inspected, err := rules.Inspect(record)
	if err != nil {
		return nil, err
	}
	manifests := ManifestsOf(inspected)
	recordNotes, _ := cutNotes(record.Manifest)
	for id, m := range manifests {
		m.Manifest = recordNotes.readInto(m.Manifest, m.Workload)
		manifests[id] = m
	}
	// If a scaleTargetRef is wrong, only the repaired revision shows which workload it means.
	isDangling := func(a *scaling.Autoscaler) bool { return a.Target().Workload == nil }
	if slices.ContainsFunc(inspected.Release.Autoscalers, isDangling) {
		repaired, err := rules.Repair(record)
		if err != nil {
			return nil, err
		}
		for _, a := range repaired.Release.Autoscalers {
			if m, isTarget := manifests[a.TargetID()]; isTarget && a.Lasts() {
				manifests[a.TargetID()] = m.withDanglingAutoscaler(a)
			}
		}
	}
	return &revision{Record: record, inspected: inspected, manifests: manifests}, nil
}

// historyOf returns one workload's manifest in each revision.
func historyOf(id resid.ResId, revisions []*revision) (history []apply.Revision) {
	for _, r := range revisions {
		history = append(history, apply.Revision{Number: r.Revision, Manifest: r.manifests[id].Manifest})
	}
	return history
}

// objectOf reads a running workload. live is nil if it does not exist.
func objectOf(id resid.ResId, live *cluster.Workload) apply.Object {
	object := apply.Object{IsCustom: scaling.KindOf(id).IsCustom()}
	if live == nil {
		return object
	}
	object.Exists = true
	object.Replicas = live.Replicas()
	object.DeletesClaims = live.DeletesClaims()
	object.HasClaims = live.HasClaims()
	object.IsKept = live.IsKept()
	for _, manager := range live.ReplicasOwners() {
		object.Owners |= ownerOf(manager)
	}
	return object
}

// ownerOf classifies a field manager. It assumes that Helm's is named helm, whatever Helm's executable is called.
func ownerOf(m metav1.ManagedFieldsEntry) apply.Owners {
	switch m.Manager {
	case "helm":
		return apply.Helm
	case scaling.HandoverManager:
		return apply.Handover
	}
	return apply.Others
}
