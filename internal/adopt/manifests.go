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

// This file reads manifests and running objects into the terms of package apply.

// Manifests is what one revision says of each of its scalable workloads.
type Manifests map[resid.ResId]Manifest

// A Manifest is an apply.Manifest, with what a message says of it.
type Manifest struct {
	apply.Manifest
	// Workload is nil if the manifest is only expected, and has not been seen.
	Workload *scaling.Workload
	// Scaler is its autoscaler, or nil, and Defect says why that does not work.
	Scaler *scaling.Autoscaler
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
		m := Manifest{Workload: w}
		m.Exists = true
		m.WhenScaled = apply.Policy(w.WhenScaled().Str())
		if count, isCount := w.Replicas().Int(); isCount {
			m.Replicas = apply.Stated(count)
		} else if w.Replicas().Exists() {
			m.Replicas = apply.Replicas{IsNull: true}
		} else {
			m.Removed, _ = w.Unedited().Get("spec", "replicas").Int()
		}
		for _, a := range index.Autoscalers(w) {
			if !m.Autoscaler.Works {
				m = m.scaledBy(a, defects[a])
			}
		}
		manifests[w.ID()] = m
	}
	return manifests.withoutCountsDroppedBy(outcome)
}

func (m Manifest) scaledBy(a *scaling.Autoscaler, defect finding.Text) Manifest {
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

// missedBy returns the manifest with an autoscaler that is meant for it and does not scale it, so that its bounds
// do not hold either.
func (m Manifest) missedBy(a *scaling.Autoscaler) Manifest {
	if m.Autoscaler.Exists {
		return m
	}
	m.Scaler = a
	m.Defect = finding.Textf("%s does not scale %s", a, m.Workload)
	m.Autoscaler = apply.Autoscaler{Exists: true}
	return m
}

// withoutCountsDroppedBy removes the counts that a run leaves to autoscalers. That includes those which go only once
// the user has fixed what stops the run, and those behind a misspelt reference.
func (all Manifests) withoutCountsDroppedBy(outcome *engine.Outcome) Manifests {
	for _, w := range outcome.Autoscaled() {
		if m, isScalable := all[w.ID()]; isScalable {
			m.Manifest = m.WithoutReplicas()
			all[w.ID()] = m.missedBy(w.Autoscaler)
		}
	}
	return all
}

// ManifestsForUpgrade is ManifestsOf for the revision that is to follow the base. It also knows an autoscaler that
// has scaled a workload so far, and now has a wrong name in its reference.
func (r *Release) ManifestsForUpgrade(outcome *engine.Outcome) Manifests {
	manifests := ManifestsOf(outcome)
	for _, a := range outcome.Release.Autoscalers {
		id := r.Rules.Info.Owned[a.ID()]
		if m, hasScaled := manifests[id]; hasScaled && a.Target().Workload == nil {
			manifests[id] = m.missedBy(a)
		}
	}
	return manifests
}

// ManifestsForRollback is ManifestsOf for a record, which the rule replicas has turned into repaired.
func ManifestsForRollback(record *cluster.Record, repaired *engine.Outcome) Manifests {
	manifests := ManifestsOf(repaired)
	all, _ := cutNotes(record.Manifest)
	for id, m := range manifests {
		// The rule replicas mistakes a count that hpafix wrote for the chart's own.
		if all.get(m.Workload, gotReplicas) != "" {
			m.Removed = 0
		}
		m.Manifest = all.readInto(m.Manifest, m.Workload).WithoutWrittenCount()
		manifests[id] = m
	}
	return manifests
}

// A revision is a stored one that has been read.
type revision struct {
	*cluster.Record
	inspected *engine.Outcome
	manifests Manifests
}

// revisions reads the stored ones, oldest first. An old one that cannot be read is left out, with an error in skipped.
func (r *Release) revisions() (all []*revision, skipped []error, _ error) {
	rules := r.Rules
	rules.Info.Stored = true // what joins the coming release was no part of the earlier ones
	for _, record := range r.records {
		read, err := readRevision(rules, record)
		switch {
		case err == nil:
			all = append(all, read)
		case record == r.Base:
			return nil, nil, err
		default:
			skipped = append(skipped, leftAsItIs(record, err))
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
	all, _ := cutNotes(record.Manifest)
	for id, m := range manifests {
		m.Manifest = all.readInto(m.Manifest, m.Workload)
		manifests[id] = m
	}
	// An autoscaler may find its workload only once it is repaired.
	isDangling := func(a *scaling.Autoscaler) bool { return a.Target().Workload == nil }
	if slices.ContainsFunc(inspected.Release.Autoscalers, isDangling) {
		repaired, err := rules.Repair(record)
		if err != nil {
			return nil, err
		}
		for _, a := range repaired.Release.Autoscalers {
			if m, isTarget := manifests[a.TargetID()]; isTarget && a.Lasts() {
				manifests[a.TargetID()] = m.missedBy(a)
			}
		}
	}
	return &revision{record, inspected, manifests}, nil
}

// historyOf returns what each revision says of one workload.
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

// ownerOf relies on Helm's manager having one name, whatever the program's file is called.
func ownerOf(m metav1.ManagedFieldsEntry) apply.Owners {
	switch m.Manager {
	case "helm":
		return apply.Helm
	case scaling.HandoverManager:
		return apply.Handover
	}
	return apply.Others
}
