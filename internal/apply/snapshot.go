package apply

import "slices"

// A Snapshot is everything that Decide needs to know about one command and one workload.
type Snapshot struct {
	Command
	Live Object
	// History has the stored revisions that can be read, oldest first.
	History []Revision
	// Coming is the manifest that Helm is to apply, as hpafix has repaired it. For a rollback it is the revision to
	// return to, without replicas if its autoscaler is to own the count.
	Coming Manifest

	// Remembered is the autoscaler that Coming would have under the options that the release remembers. It is the
	// zero value unless this run lacks some of them.
	Remembered Autoscaler
	// MayHaveAutoscaler is set if some of the cluster's autoscalers could not be listed.
	MayHaveAutoscaler bool
	// IsGuess is set if hpafix has not seen the coming render, and only assumes that it leaves the count to an
	// autoscaler.
	IsGuess bool
}

// A Command is what the user has asked of Helm, as far as it concerns the pods.
type Command struct {
	Method         Method
	ForceConflicts bool
	// Base is the number of the revision that Helm compares with, or 0 for none. An upgrade compares with the
	// deployed revision, and a rollback with the newest, even if that one failed.
	Base int
	// RecordsUnreachable is set if Helm may have a base, and keeps its records where hpafix cannot reach them.
	RecordsUnreachable bool
	// RollbackTo is the number of the revision that a rollback returns to, or 0 for any other command.
	RollbackTo int
	// IsAtomic is set if Helm rolls back by itself when the upgrade fails. It then returns to LastSuccess, which is the
	// base unless no revision is deployed.
	IsAtomic    bool
	LastSuccess int
	// RollbackMethod is how Helm would apply a rollback after the upgrade.
	RollbackMethod Method
	// SkipsReplicasRule is set if the release is to keep its replicas from now on, so that no handover is needed again.
	SkipsReplicasRule bool
}

// Rights say what the caller can write. The plain post-renderer has none.
type Rights struct {
	// Owners allows changes to the field managers that own spec.replicas.
	Owners bool
	// Records allows edits of spec.replicas in Helm's records.
	Records bool
	// WhenScaled allows setting whenScaled: Retain, in the records and in the live workload.
	WhenScaled bool
	// AfterHelm is set if the caller runs Helm itself, and can carry out what Finish returns.
	AfterHelm bool
}

// The rights of the post-renderer, of adopt, and of helm hpafix's install, upgrade and rollback.
var (
	ReadOnly = Rights{}
	Adopt    = Rights{Owners: true, Records: true, WhenScaled: true}
	Deploy   = Rights{Owners: true, Records: true, WhenScaled: true, AfterHelm: true}
)

// revision returns the manifest of the given revision, or the zero value if there is none.
func (s Snapshot) revision(number int) Manifest {
	for _, r := range s.History {
		if r.Number == number {
			return r.Manifest
		}
	}
	return Manifest{}
}

func (s Snapshot) base() Manifest { return s.revision(s.Base) }

// comparedWith returns the manifest that Helm compares with. If the base lacks a workload that runs, an upgrade
// compares the coming manifest with itself, and a rollback compares it with the running object.
func (s Snapshot) comparedWith() Manifest {
	base := s.base()
	switch {
	case base.Exists || !s.Coming.Exists:
		return base
	case s.RollbackTo != 0:
		return Manifest{Exists: true, Replicas: Stated(s.Live.Replicas)}
	}
	return s.Coming
}

// afterApply predicts the workload right after Helm's apply. A rollback runs no post-renderer, so it applies the stored
// manifest of its revision.
func (s Snapshot) afterApply() Object {
	coming := s.Coming
	if s.RollbackTo != 0 {
		coming = s.revision(s.RollbackTo)
	}
	return Predict(s.comparedWith(), coming, s.Live, s.Method)
}

// IsAutoscaled reports whether the base, the coming revision or the cluster has an autoscaler for the workload.
func (s Snapshot) IsAutoscaled() bool {
	return s.base().Autoscaler.Exists || s.Coming.Autoscaler.Exists
}

// countComesBackLower reports whether the base lacks the chart's count, and the apply states one that removes pods.
// A stated 0 is left out, because it parks the workload on purpose.
func (s Snapshot) countComesBackLower() bool {
	comesBack := s.Coming.Replicas.IsStated && !s.base().StatesOwnCount()
	count := s.Coming.Replicas.Count
	isLower := count > 0 && count < s.Live.Replicas
	return comesBack && isLower
}

// isStrandedAtZero reports whether an HPA takes over a workload that KEDA has scaled to 0. An HPA never scales up from
// 0. The user has not chosen that 0, and without hpafix the chart's count would have started the pods.
func (s Snapshot) isStrandedAtZero() bool {
	isIdle := s.Live.Exists && s.afterApply().Replicas == 0
	goesToHPA := s.Coming.LeavesCountToAutoscaler() && !s.Coming.Autoscaler.WakesFromZero
	leavesKEDA := s.base().Autoscaler.WakesFromZero && goesToHPA
	return isIdle && leavesKEDA
}

// With returns the snapshot as it is once the edits are written.
func (s Snapshot) With(edits Edits) Snapshot {
	s.History = slices.Clone(s.History)
	for _, edited := range edits.Revisions {
		i := slices.IndexFunc(s.History, func(r Revision) bool { return r.Number == edited.Number })
		s.History[i] = edited
	}
	if edits.HandOver {
		s.Live.Owners |= Handover
	}
	s.Live.Owners &^= edits.Disown
	if edits.Retain {
		s.Live.DeletesClaims = false
	}
	return s
}
