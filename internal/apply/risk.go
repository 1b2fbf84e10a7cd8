package apply

// A Risk is the harm that an apply does unless something is edited first. The zero value is none.
type Risk struct {
	Kind RiskKind
	// From is the count that the workload should keep or get, and To the one that it would be left with.
	From, To int64
}

// A RiskKind tells the risks apart.
type RiskKind int

// The risks.
const (
	NoRisk RiskKind = iota
	// ApplyFalls means that the apply lacks a count, and so resets the workload.
	ApplyFalls
	// RollbackFalls means that a rollback right after the apply takes pods away.
	RollbackFalls
	// RollbackStatesCount means that Helm's own rollback would undo the scaling with a stored count, or fail on a
	// conflict over it.
	RollbackStatesCount
	// HelmMissesCount means that Helm will not set the coming count, because hpafix has written the same one into the
	// base.
	HelmMissesCount
	// HelmMissesRetain is the same for a change of whenScaled to Retain.
	HelmMissesRetain
)

// risk returns the first harm that the apply would do to the release as it is.
func (s Snapshot) risk() Risk {
	if risk := s.riskOfApply(); risk.Kind != NoRisk {
		return risk
	}
	if risk := s.riskOfRollback(); risk.Kind != NoRisk {
		return risk
	}
	if s.helmMissesCount() {
		return Risk{HelmMissesCount, s.Coming.Replicas.Count, s.Live.Replicas}
	}
	if s.helmMissesRetain() {
		return Risk{Kind: HelmMissesRetain}
	}
	return Risk{}
}

// riskOfApply asks more than the rule does: an apply that states no count must leave the running one alone, whether
// or not the workload is autoscaled.
func (s Snapshot) riskOfApply() Risk {
	after := s.applied()
	if s.Coming.Replicas.IsStated || after.Replicas >= s.Live.Replicas {
		return Risk{}
	}
	return Risk{ApplyFalls, s.Live.Replicas, after.Replicas}
}

func (s Snapshot) riskOfRollback() Risk {
	to := s.Base
	if s.IsAtomic {
		to = s.LastSuccess
	}
	target := s.revision(to)
	if !target.Exists || s.RollbackTo != 0 {
		return Risk{}
	}
	if target.StatesOwnCount() {
		leavesPodsToAutoscaler := s.Coming.Replicas.IsAbsent() && s.Live.Replicas > defaultReplicas
		isRemovable := !s.needsItsCount(Revision{to, target})
		undoesAdoption := leavesPodsToAutoscaler && isRemovable
		if s.IsAtomic && undoesAdoption {
			return Risk{RollbackStatesCount, s.Live.Replicas, target.Replicas.Count}
		}
		return Risk{}
	}
	var starts []Object
	if s.IsAtomic || s.IsAutoscaled() {
		starts = append(starts, s.applied())
	}
	// A hook can fail the upgrade before its apply. The rollback then still compares with the coming manifest.
	if s.IsAtomic {
		starts = append(starts, s.Live)
	}
	// A second owner protects the count from a server-side rollback only until the autoscaler next scales. Nobody can
	// step in before the rollback of --atomic, so that one is predicted as if it were client-side.
	how := s.RollbackMethod
	if s.IsAtomic && s.Coming.Replicas.IsStated {
		how = ClientSide
	}
	for _, start := range starts {
		after := Predict(s.Coming, target, start, how)
		if after.Replicas < start.Replicas {
			return Risk{RollbackFalls, start.Replicas, after.Replicas}
		}
	}
	return Risk{}
}

// helmMissesCount reports whether a count that hpafix wrote into the base keeps Helm from setting the coming one.
func (s Snapshot) helmMissesCount() bool {
	isAtStake := s.Coming.Replicas.IsStated && s.base().hasWrittenCount()
	return isAtStake && s.applied().Replicas != s.Coming.Replicas.Count
}

// helmMissesRetain reports whether hpafix's Retain in the base keeps Helm from setting the user's own Retain.
func (s Snapshot) helmMissesRetain() bool {
	isChosen := s.Coming.WhenScaled == Retain && !s.Coming.HadDelete
	isAtStake := isChosen && s.base().HadDelete
	return isAtStake && s.applied().DeletesClaims
}
