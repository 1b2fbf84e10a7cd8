package apply

// A Risk is the harm that an apply does unless something is edited first. The zero value is none.
type Risk struct {
	Kind RiskKind
	// From and To are the pods before and after the harm.
	From, To int64
}

// A RiskKind tells the risks apart.
type RiskKind int

// The risks.
const (
	NoRisk RiskKind = iota
	// ApplyFalls means that the apply lacks a count, and so resets the workload.
	ApplyFalls
	// RollbackFalls means that a rollback to the base, right after the apply, takes pods away.
	RollbackFalls
	// RollbackStatesCount means that Helm's own rollback would undo the scaling with the base's count, or fail on a
	// conflict over it.
	RollbackStatesCount
	// CountIsHidden means that Helm will not set the coming count, because hpafix has written the same one into the
	// base.
	CountIsHidden
	// RetainIsHidden is the same for a change of whenScaled to Retain.
	RetainIsHidden
)

// risk returns the first harm that the apply would do to the release as it is.
func (s Snapshot) risk(may Rights) Risk {
	if risk := s.riskOfApply(); risk.Kind != NoRisk {
		return risk
	}
	if risk := s.riskOfRollback(); risk.Kind != NoRisk {
		return risk
	}
	// A caller that runs Helm sets such a count afterwards.
	if s.hidesCount() && !may.AfterHelm {
		return Risk{CountIsHidden, s.Coming.Replicas.Count, s.Live.Replicas}
	}
	if s.hidesRetain() {
		return Risk{Kind: RetainIsHidden}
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
	base := s.base()
	if !base.Exists || s.RollbackTo != 0 {
		return Risk{}
	}
	if base.StatesOwnCount() {
		leavesPodsToAutoscaler := s.Coming.Replicas.IsAbsent() && s.Live.Replicas > defaultReplicas
		if s.IsAtomic && leavesPodsToAutoscaler {
			return Risk{RollbackStatesCount, s.Live.Replicas, base.Replicas.Count}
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
	// Server-side, a second owner may spare the count, but only until the autoscaler next scales. That is too little
	// for a rollback that nobody can stop, so it is held to the stricter method.
	how := s.RollbackMethod
	if s.IsAtomic && s.Coming.Replicas.IsStated {
		how = ClientSide
	}
	for _, start := range starts {
		after := Predict(s.Coming, base, start, how)
		if after.Replicas < start.Replicas {
			return Risk{RollbackFalls, start.Replicas, after.Replicas}
		}
	}
	return Risk{}
}

// hidesCount reports whether a count that hpafix wrote into the base keeps Helm from setting the coming one.
func (s Snapshot) hidesCount() bool {
	isAtStake := s.Coming.Replicas.IsStated && s.base().hasWrittenCount()
	return isAtStake && s.applied().Replicas != s.Coming.Replicas.Count
}

// hidesRetain reports whether hpafix's Retain in the base keeps Helm from setting the Retain that the user has chosen.
func (s Snapshot) hidesRetain() bool {
	isChosen := s.Coming.WhenScaled == Retain && !s.Coming.HadDelete
	isAtStake := isChosen && s.base().HadDelete
	return isAtStake && s.applied().DeletesClaims
}
