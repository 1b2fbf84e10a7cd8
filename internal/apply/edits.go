package apply

import "slices"

// Edits are changes to Helm's records and to the live workload that remove no pod. The zero value is none.
type Edits struct {
	// Revisions are the revisions that change, with their new manifests.
	Revisions []Revision
	// HandOver adds Handover to the owners of the live spec.replicas.
	HandOver bool
	// Disown are the field managers to remove from those owners.
	Disown Owners
	// Retain sets whenScaled to Retain in the running workload.
	Retain bool
}

// WritesWorkload reports whether any edit changes the live workload.
func (e Edits) WritesWorkload() bool {
	changesOwners := e.HandOver || e.Disown != 0
	return changesOwners || e.Retain
}

// adopts reports whether the edits take the chart's count away from Helm. Removing a count that hpafix itself wrote
// is not an adoption, and neither is a rollback to a revision with such a count.
func (s Snapshot) adopts(edits Edits) bool {
	if s.revision(s.RollbackTo).hasWrittenCount() {
		return false
	}
	for _, edited := range edits.Revisions {
		before := s.revision(edited.Number)
		hadField := !before.Replicas.IsAbsent() && !before.hasWrittenCount()
		if hadField && edited.Replicas.IsAbsent() {
			return true
		}
	}
	return edits.HandOver && !s.base().hasWrittenCount()
}

// edits makes the stored revisions and the owners of spec.replicas agree with the coming manifest. Helm deletes a field
// that the last revision has and the next one lacks, in a rollback as in an upgrade. So either all revisions must have
// spec.replicas or none, even if this one apply would do no harm.
func (s Snapshot) edits(may Rights) Edits {
	var edits Edits
	switch {
	case s.mustWriteCount():
		edits = s.writeCount(may)
	case s.mustRemoveCount():
		edits = s.removeCount(may)
	}
	if !may.Owners {
		edits.HandOver = false
		edits.Disown = 0
	}
	edits.Retain = may.WhenScaled && s.With(edits).helmMissesRetain()
	return edits
}

func (s Snapshot) mustWriteCount() bool {
	if s.Coming.Replicas.IsStated {
		return true
	}
	return s.leavesRelease() || s.returnsToRelease()
}

// leavesRelease reports whether an autoscaled workload runs, and the coming revision lacks it, as in a rename.
// A later rollback needs a count, because Helm then either creates the workload anew or compares the old manifest
// with the live object.
func (s Snapshot) leavesRelease() bool {
	if !s.Live.Exists || s.Coming.Exists {
		return false
	}
	return slices.ContainsFunc(s.History, func(r Revision) bool { return r.Autoscaler.Exists })
}

// returnsToRelease reports whether a rollback finds a running workload that the newest revision lacks, as after a
// failed rename. Client-side, Helm then deletes a count that the manifest does not state.
func (s Snapshot) returnsToRelease() bool {
	isMissingFromBase := s.Live.Exists && !s.base().Exists
	isClientSideRollback := s.RollbackTo != 0 && s.Method == ClientSide
	return isMissingFromBase && isClientSideRollback
}

func (s Snapshot) mustRemoveCount() bool {
	// A workload that does not run keeps its stored counts, since a rollback needs them to create it.
	if !s.Live.Exists || !s.Coming.Exists {
		return false
	}
	if s.Coming.Autoscaler.Exists || s.risk().Kind != NoRisk {
		return true
	}
	return slices.ContainsFunc(s.History, Revision.hasWrittenCount)
}

// removeCount adopts the workload: it takes spec.replicas out of the revisions, and gives the field a second owner.
func (s Snapshot) removeCount(may Rights) Edits {
	edits := Edits{Revisions: s.editRevisions(may, s.withCountRemoved)}
	if s.Live.Owners&Handover != 0 {
		return edits
	}
	// Hand over even on Helm 3, since the next upgrade may be server-side. A failed upgrade may also have left Helm the
	// only owner of a field that the base lacks.
	base := s.base()
	losesField := !base.Replicas.IsAbsent() && !s.mustKeepCount(Revision{s.Base, base})
	fallsServerSide := Predict(base, s.Coming, s.Live, ServerSide).Replicas < s.Live.Replicas
	edits.HandOver = losesField || fallsServerSide
	return edits
}

func (s Snapshot) withCountRemoved(r Revision) (_ Manifest, isEdited bool) {
	if s.mustKeepCount(r) {
		return r.Manifest, false
	}
	return r.WithoutReplicas(), true
}

// mustKeepCount reports whether adoption must leave a revision's spec.replicas in place.
func (s Snapshot) mustKeepCount(r Revision) bool {
	switch {
	case r.Replicas.IsAbsent(), r.hasWrittenCount():
		return false
	case r.Number == s.Base:
		// Without the field, a parked workload would stay at 0 when the upgrade means to start it.
		return r.isParked() && s.Live.Replicas <= defaultReplicas
	}
	// After a rollback to a revision without an autoscaler, only its count says how many pods must run.
	return r.isParked() || !r.Autoscaler.Exists
}

// writeCount writes a count into each revision that lacks the chart's own, so that a rollback does not delete the
// field.
func (s Snapshot) writeCount(may Rights) Edits {
	edits := Edits{Revisions: s.editRevisions(may, s.withCountWritten)}
	if base := s.base(); base.Exists && !base.StatesOwnCount() {
		// A server-side rollback would fail if the written count differed from one that another manager owns.
		edits.Disown = s.Live.Owners &^ Helm
	} else {
		// The handover is no longer needed, and would conflict with the next change of the count.
		edits.Disown = s.Live.Owners & Handover
	}
	return edits
}

func (s Snapshot) withCountWritten(r Revision) (_ Manifest, isEdited bool) {
	// The revision that a rollback returns to keeps its own count, unless an autoscaler is to take over.
	isLeftToAutoscaler := r.Number == s.RollbackTo && s.Coming.Replicas.IsAbsent()
	if r.StatesOwnCount() && !isLeftToAutoscaler {
		return r.Manifest, false
	}
	r.Manifest = r.WithoutReplicas()
	r.Replicas = Stated(s.countFor(r))
	r.WrittenIn = r.Number
	return r.Manifest, true
}

// countFor returns the count to write into a revision. A rollback to that revision must remove no pod, whether the
// upgrade has been applied by then or has failed before its apply.
func (s Snapshot) countFor(r Revision) int64 {
	coming := s.Coming.Replicas.Count
	count := max(s.Live.Replicas, coming, r.Autoscaler.Min, defaultReplicas)
	if !r.Autoscaler.Works {
		count = max(count, r.Removed)
	}
	// For a custom resource Helm 3 compares only the two manifests, so it applies the coming count only if the base has
	// a different one.
	isComingCount := r.Number == s.Base && count == coming
	if s.Live.IsCustom && isComingCount {
		return count + 1
	}
	return count
}

// editRevisions returns the revisions that edit changes. edit returns false to keep a revision as it is. Every other
// revision also gets whenScaled: Retain, since a plain rollback to it may briefly run fewer pods.
func (s Snapshot) editRevisions(may Rights, edit func(Revision) (Manifest, bool)) []Revision {
	if !may.Records {
		return nil
	}
	var changed []Revision
	for _, r := range s.History {
		if !r.Exists {
			continue
		}
		m, isEdited := edit(r)
		if isEdited && may.WhenScaled {
			m = m.withRetain()
		}
		if m != r.Manifest {
			changed = append(changed, Revision{r.Number, m})
		}
	}
	return changed
}

func (m Manifest) withRetain() Manifest {
	if m.WhenScaled == Delete {
		m.WhenScaled = Retain
		m.HadDelete = true
	}
	return m
}
