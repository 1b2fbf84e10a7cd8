package apply

// A Result is what Helm has left of one workload.
type Result struct {
	HasFailed bool
	Live      Object
	// WasCreated is set if the object is not the one that ran before Helm did.
	WasCreated bool
	// History is as in a Snapshot, and so is Base: the revision that the next upgrade compares with.
	History []Revision
	Base    int
	// Newest is the number of the last revision.
	Newest int
}

// An Ending is what hpafix does about one workload when Helm has exited. It never lowers a count, since the pods
// may have been scaled up meanwhile, and their claims would go with them.
type Ending struct {
	// RaiseTo is the count to raise the workload to, or 0.
	RaiseTo int64
	// Edits make the next upgrade or rollback safe.
	Edits Edits
	// CountDiffers is set if Helm has succeeded, and the count is still not the planned one.
	CountDiffers bool
	// StillDeletesClaims is set if Helm has succeeded, and whenScaled is Delete against the plan.
	StillDeletesClaims bool
}

// Finish compares Helm's result with the plan that Decide made of a snapshot, under the rights of Deploy.
func Finish(s Snapshot, plan Plan, result Result) Ending {
	next := Snapshot{Command: Command{Base: result.Base}, Live: result.Live, History: result.History}
	newest := next.revision(result.Newest)
	if !result.Live.Exists || !newest.Exists {
		return Ending{}
	}
	var ending Ending
	if result.HasFailed {
		ending.RaiseTo = s.raiseAfterFailure(newest, result)
	} else {
		ending.RaiseTo = s.With(plan.Edits).raiseTo(result.Live, result.WasCreated)
	}
	if ending.RaiseTo <= result.Live.Replicas {
		ending.RaiseTo = 0
	} else {
		// The write takes the field from its owners, and hpafix gives it up again.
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

// raiseTo returns the fewest pods that the workload must run once Helm has applied it, or 0 if Helm or an autoscaler
// sees to that.
func (s Snapshot) raiseTo(after Object, wasCreated bool) int64 {
	coming := s.Coming
	switch {
	case s.isStrandedAtZero():
		return coming.startingCount()
	case after.Replicas == 0: // somebody has parked it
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

// raiseAfterFailure follows Helm's own rollback. The failed revision may have deleted the workload, or its
// autoscaler may have taken pods away that nothing in the restored revision brings back.
func (s Snapshot) raiseAfterFailure(restored Manifest, result Result) int64 {
	switch {
	case !s.IsAtomic, restored.StatesOwnCount(), result.Live.Replicas == 0:
		return 0
	case restored.Autoscaler.Works && !result.WasCreated:
		return 0
	case !s.Live.Exists:
		return restored.startingCount()
	}
	return restored.Autoscaler.Cap(s.Live.Replicas)
}

// endsAdopted reports whether the release goes on without a count for the workload. That is so if the newest
// revision has a count only because hpafix put it there, or leaves the workload to an autoscaler.
func (s Snapshot) endsAdopted(plan Plan, newest Manifest) bool {
	switch {
	case newest.hasWrittenCount():
		return true
	case !newest.Autoscaler.Exists:
		return false
	}
	return newest.Replicas.IsAbsent() || plan.StartWith > 0
}

// noteRemovedCount adds the chart's count to a revision that was rendered without it, for a later rollback.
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
		return count < min(autoscaler.Min, s.applied().Replicas)
	}
	return autoscaler.Bound(count) != plan.After.Replicas
}
