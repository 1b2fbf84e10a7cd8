package apply

// A Risk is the harm that an apply does unless something is edited first. The zero value is none.
type Risk struct {
	Kind RiskKind
	// From is the count that the workload should have, and To is the count that it would be left with.
	From, To int64
}

// A RiskKind says which harm a Risk is.
type RiskKind int

// The risks.
const (
	NoRisk RiskKind = iota
	// ApplyFalls means that the apply lacks a count, and so resets the workload.
	ApplyFalls
	// RollbackFalls means that a rollback right after the apply takes pods away.
	RollbackFalls
	// RollbackStatesCount means that the rollback of --atomic would undo the scaling with a stored count, or fail
	// because that count conflicts.
	RollbackStatesCount
	// HelmMissesCount means that Helm will not set the coming count, because hpafix has written the same one into the
	// base.
	HelmMissesCount
	// HelmMissesRetain means that Helm will not set whenScaled: Retain, because hpafix has already written it into the
	// base.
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

// riskOfApply is stricter than the rule in the package comment. An apply that states no count must not lower the live
// count, even if the workload is not autoscaled.
func (s Snapshot) riskOfApply() Risk {
	after := s.afterApply()
	if s.Coming.Replicas.IsStated || after.Replicas >= s.Live.Replicas {
		return Risk{}
	}
	return Risk{ApplyFalls, s.Live.Replicas, after.Replicas}
}

// riskOfRollback returns the harm of a rollback right after an upgrade, whether the user runs it or --atomic does.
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
		return s.riskOfRollbackWithOwnCount(Revision{to, target})
	}
	return s.riskOfRollbackWithoutOwnCount(target)
}

// riskOfRollbackWithOwnCount checks a rollback to a revision that states the chart's count. A user who rolls back asks
// for that count, so only the rollback of --atomic is a risk.
func (s Snapshot) riskOfRollbackWithOwnCount(target Revision) Risk {
	leavesPodsToAutoscaler := s.Coming.Replicas.IsAbsent() && s.Live.Replicas > defaultReplicas
	isRemovable := !s.mustKeepCount(target)
	undoesAdoption := leavesPodsToAutoscaler && isRemovable
	if s.IsAtomic && undoesAdoption {
		return Risk{RollbackStatesCount, s.Live.Replicas, target.Replicas.Count}
	}
	return Risk{}
}

// riskOfRollbackWithoutOwnCount checks a rollback to a revision that has no count, or only a written one.
func (s Snapshot) riskOfRollbackWithoutOwnCount(target Manifest) Risk {
	// starts are the states that the workload may be in when the rollback begins.
	var starts []Object
	if s.IsAtomic || s.IsAutoscaled() {
		starts = append(starts, s.afterApply())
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
	if !s.Coming.Replicas.IsStated || !s.base().hasWrittenCount() {
		return false
	}
	return s.afterApply().Replicas != s.Coming.Replicas.Count
}

// helmMissesRetain reports whether hpafix's Retain in the base keeps Helm from setting the user's own Retain.
func (s Snapshot) helmMissesRetain() bool {
	isChosenByUser := s.Coming.WhenScaled == Retain && !s.Coming.HadDelete
	if !isChosenByUser || !s.base().HadDelete {
		return false
	}
	return s.afterApply().DeletesClaims
}
