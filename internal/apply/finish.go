package apply

// A Result is the state of one workload after Helm has exited.
type Result struct {
	HasFailed bool
	Live      Object
	// WasCreated is set if the object is not the one that ran before Helm did.
	WasCreated bool
	// History has the stored revisions that can be read, oldest first.
	History []Revision
	// Base is the number of the revision that the next upgrade compares with.
	Base int
	// Newest is the number of the last revision.
	Newest int
}

// An Ending is what hpafix does about one workload when Helm has exited. It never lowers a count: the workload may
// have been scaled up meanwhile, and removing those pods could delete their volume claims.
type Ending struct {
	// RaiseTo is the count to raise the workload to, or 0.
	RaiseTo int64
	// Edits make the next upgrade or rollback safe.
	Edits Edits
	// CountDiffers is set if Helm has succeeded, and the count is still not the planned one.
	CountDiffers bool
	// StillDeletesClaims is set if Helm has succeeded, and whenScaled is Delete though the plan expected Retain.
	StillDeletesClaims bool
}

// Finish compares Helm's result with the plan. The plan must be what Decide returned for s with the rights of Deploy.
func Finish(s Snapshot, plan Plan, result Result) Ending {
	next := Snapshot{Command: Command{Base: result.Base}, Live: result.Live, History: result.History}
	newest := next.revision(result.Newest)
	if !result.Live.Exists || !newest.Exists {
		return Ending{}
	}
	var ending Ending
	if result.HasFailed {
		ending.RaiseTo = s.minimumAfterFailure(newest, result)
	} else {
		ending.RaiseTo = s.With(plan.Edits).minimumAfterApply(result.Live, result.WasCreated)
	}
	if ending.RaiseTo <= result.Live.Replicas {
		ending.RaiseTo = 0
	} else {
		// Raising the count makes hpafix the field's only owner, and hpafix then removes its own field manager.
		next.Live.Replicas = ending.RaiseTo
		next.Live.Owners = 0
	}
	if s.endsAdopted(plan, newest) {
		next.Coming = newest.WithoutReplicas()
		ending.Edits = next.removeCount(Deploy)
	}
	if result.HasFailed {
		return ending
	}
	ending.Edits.Revisions = s.noteRemovedCount(ending.Edits.Revisions, Revision{result.Newest, newest})
	// Helm has just applied the workload, so it no longer owns a count that the manifest lacks.
	if s.SkipsReplicasRule {
		ending.Edits.HandOver = false
		ending.Edits.Disown = next.Live.Owners & Handover
	}
	ending.CountDiffers = s.With(plan.Edits).countDiffers(plan, next.Live.Replicas)
	ending.StillDeletesClaims = result.Live.DeletesClaims && !plan.After.DeletesClaims
	return ending
}

// minimumAfterApply returns the fewest pods that the workload must run once Helm has applied it. It returns 0 if
// hpafix must leave the count alone, as when an autoscaler controls it.
func (s Snapshot) minimumAfterApply(after Object, wasCreated bool) int64 {
	coming := s.Coming
	switch {
	case s.isStrandedAtZero():
		return coming.startingCount()
	case after.Replicas == 0: // The workload is parked.
		return 0
	case coming.Autoscaler.Works && !wasCreated:
		return 0
	case coming.Replicas.IsStated:
		return coming.Autoscaler.Cap(coming.Replicas.Count)
	case wasCreated:
		return coming.startingCount()
	case coming.Removed > 0:
		return coming.Autoscaler.Cap(coming.Removed)
	case s.MayHaveAutoscaler:
		return 0
	}
	return coming.Autoscaler.Cap(s.Live.Replicas)
}

// minimumAfterFailure returns the fewest pods that the workload must run after the rollback of --atomic, or 0 to leave
// the count alone. The failed revision may have deleted the workload, or its autoscaler may have removed pods that
// nothing in the restored revision brings back.
func (s Snapshot) minimumAfterFailure(restored Manifest, result Result) int64 {
	switch {
	case !s.IsAtomic: // Helm has not rolled back.
		return 0
	case restored.StatesOwnCount():
		return 0
	case result.Live.Replicas == 0: // The workload is parked.
		return 0
	case restored.Autoscaler.Works && !result.WasCreated:
		return 0
	case !s.Live.Exists:
		return restored.startingCount()
	}
	return restored.Autoscaler.Cap(s.Live.Replicas)
}

// endsAdopted reports whether the records must now lose the workload's count. They must if the newest revision has a
// count only because hpafix put it there, or if that revision leaves the count to an autoscaler.
func (s Snapshot) endsAdopted(plan Plan, newest Manifest) bool {
	switch {
	case newest.hasWrittenCount():
		return true
	case !newest.Autoscaler.Exists:
		return false
	}
	return newest.Replicas.IsAbsent() || plan.StartWith > 0
}

// noteRemovedCount returns the edited revisions with the chart's count noted in the newest one, if the post-renderer
// has removed that count. A later rollback needs it.
func (s Snapshot) noteRemovedCount(edited []Revision, newest Revision) []Revision {
	if !newest.Replicas.IsAbsent() || newest.Removed == s.Coming.Removed {
		return edited
	}
	for i := range edited {
		if edited[i].Number == newest.Number {
			edited[i].Removed = s.Coming.Removed
			return edited
		}
	}
	newest.Removed = s.Coming.Removed
	return append(edited, newest)
}

// countDiffers reports whether a count is neither the planned one, nor one that an autoscaler may have set since.
func (s Snapshot) countDiffers(plan Plan, count int64) bool {
	autoscaler := s.Coming.Autoscaler
	switch {
	case s.MayHaveAutoscaler:
		return false
	case autoscaler.Works:
		return count < min(autoscaler.Min, s.afterApply().Replicas)
	}
	return autoscaler.Bound(count) != plan.After.Replicas
}
