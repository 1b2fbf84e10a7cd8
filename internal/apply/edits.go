package apply

import "slices"

// Edits are writes that cost no pod. The zero value is none.
type Edits struct {
	// Revisions has those that change, as they are to be.
	Revisions []Revision
	// HandOver makes Handover one more owner of the running count.
	HandOver bool
	// Disown has the owners that are to lose it.
	Disown Owners
	// Retain sets whenScaled to Retain in the running workload.
	Retain bool
}

// WritesWorkload reports whether any edit is one of the running workload.
func (e Edits) WritesWorkload() bool {
	changesOwners := e.HandOver || e.Disown != 0
	return changesOwners || e.Retain
}

// adopts reports whether some edits take a count of the chart's away from Helm. To undo a count that hpafix itself
// wrote is no adoption, and nor is a rollback to a revision with such a count.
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

// edits makes the stored revisions and the field's owners agree with the coming manifest. Helm deletes a field that
// the last revision has and the next one lacks, in a rollback as in an upgrade. So either all of them have
// spec.replicas or none has, even where this one apply would do no harm.
func (s Snapshot) edits(may Rights) Edits {
	var edits Edits
	switch {
	case s.Coming.Replicas.IsStated, s.leavesRelease(), s.returnsToRelease():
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

// leavesRelease reports whether an autoscaled workload runs, and the coming revision lacks it, as in a rename.
// A rollback needs a count for it: it creates the workload anew, or compares the old manifest with the running object.
func (s Snapshot) leavesRelease() bool {
	if !s.Live.Exists || s.Coming.Exists {
		return false
	}
	return slices.ContainsFunc(s.History, func(r Revision) bool { return r.Autoscaler.Exists })
}

// returnsToRelease reports whether a rollback meets a running workload that the newest revision lacks, as after a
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
	edits := Edits{Revisions: s.editRevisions(may, func(r Revision) (Manifest, bool) {
		if s.needsItsCount(r) {
			return r.Manifest, false
		}
		return r.WithoutReplicas(), true
	})}
	if s.Live.Owners&Handover != 0 {
		return edits
	}
	// Hand over even on Helm 3, since the next upgrade may be server-side. A failed upgrade may also have left Helm the
	// only owner of a field that the base lacks.
	base := s.base()
	losesField := !base.Replicas.IsAbsent() && !s.needsItsCount(Revision{s.Base, base})
	fallsServerSide := Predict(base, s.Coming, s.Live, ServerSide).Replicas < s.Live.Replicas
	edits.HandOver = losesField || fallsServerSide
	return edits
}

// needsItsCount reports whether adoption leaves a revision's spec.replicas in place.
func (s Snapshot) needsItsCount(r Revision) bool {
	switch {
	case r.Replicas.IsAbsent(), r.hasWrittenCount():
		return false
	case r.Number == s.Base:
		// Without the field, a parked workload would stay at 0 when the upgrade means to start it.
		return r.isParked() && s.Live.Replicas <= defaultReplicas
	}
	// A rollback to a revision without an autoscaler has nothing else to go by.
	return r.isParked() || !r.Autoscaler.Exists
}

// writeCount writes a count into the revisions that have none of the chart's, so that a rollback deletes no field.
func (s Snapshot) writeCount(may Rights) Edits {
	edits := Edits{Revisions: s.editRevisions(may, func(r Revision) (Manifest, bool) {
		// The revision that a rollback returns to keeps its own count only if no autoscaler is to own it.
		isLeftToAutoscaler := r.Number == s.RollbackTo && s.Coming.Replicas.IsAbsent()
		if r.StatesOwnCount() && !isLeftToAutoscaler {
			return r.Manifest, false
		}
		r.Manifest = r.WithoutReplicas()
		r.Replicas = Stated(s.countFor(r))
		r.WrittenIn = r.Number
		return r.Manifest, true
	})}
	if base := s.base(); base.Exists && !base.StatesOwnCount() {
		// A server-side rollback would fail if the written count differed from one that another manager owns.
		edits.Disown = s.Live.Owners &^ Helm
	} else {
		// The handover has no more use, and would conflict with the next change of the count.
		edits.Disown = s.Live.Owners & Handover
	}
	return edits
}

// countFor returns the count to write into a revision. A rollback to it must take no pod away, whether it follows
// the apply or a failure before the apply.
func (s Snapshot) countFor(r Revision) int64 {
	coming := s.Coming.Replicas.Count
	count := max(s.Live.Replicas, coming, r.Autoscaler.Min, defaultReplicas)
	if !r.Autoscaler.Works {
		count = max(count, r.Removed)
	}
	// For a custom resource Helm 3 compares only the two manifests, and applies the coming count only if the base has
	// another.
	isComingCount := r.Number == s.Base && count == coming
	if s.Live.IsCustom && isComingCount {
		return count + 1
	}
	return count
}

// editRevisions returns the revisions that an edit changes. edit returns false to keep a revision as it is. Each of
// the others also gets Retain, since a plain rollback to it may pass through fewer pods.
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
			m = m.retaining()
		}
		if m != r.Manifest {
			changed = append(changed, Revision{r.Number, m})
		}
	}
	return changed
}

func (m Manifest) retaining() Manifest {
	if m.WhenScaled == Delete {
		m.WhenScaled = Retain
		m.HadDelete = true
	}
	return m
}
