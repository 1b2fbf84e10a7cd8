package apply

// A Plan is what one command does about one workload.
type Plan struct {
	// Stop says why Helm must not run.
	Stop Stop
	// Risk is what the apply would do without the edits.
	Risk Risk
	// Edits must be written before Helm runs. For ReadOnly they are set only beside a stop, to word its command.
	Edits Edits
	// Adopts is set if they take the chart's count away from Helm, which the user must confirm.
	Adopts bool
	// Question says why the user must agree to fewer pods.
	Question Question

	// StartWith is the count to put into the manifest of a new workload, so that --wait waits for its pods, or 0.
	StartWith int64
	// After is the workload when the command has ended, and its autoscaler has enforced its bounds.
	After Object
	// Fewest is the fewest pods on the way there. It is below After's if an autoscaler brings pods back.
	Fewest int64
	// LostClaims is the number of pods whose volume claims are deleted on the way.
	LostClaims int64
	// IsPreparedForReplicas is set if a guess leaves the workload alone, because the next upgrade is known to state
	// a count.
	IsPreparedForReplicas bool
}

// A Stop is a reason not to run Helm.
type Stop int

// The reasons.
const (
	NoStop Stop = iota
	// CannotPrevent means that the apply resets the workload, whatever is edited.
	CannotPrevent
	// NeedsRecords means that the apply may reset it, and that Helm's records are out of reach.
	NeedsRecords
	// UndoesScaling means that a lower count comes back beside an autoscaler that stays.
	UndoesScaling
	// StrandsAtZero means that an HPA takes over from KEDA at 0 pods, and that the caller cannot start them afterwards.
	StrandsAtZero
	// LacksOption means that pods go for want of an option that the release remembers, and nobody can be asked.
	LacksOption
	// NeedsEdits means that edits prevent the plan's Risk, and that the caller cannot write them.
	NeedsEdits
	// NeedsForceConflicts means that the API server would refuse the count.
	NeedsForceConflicts
)

// A Question is a cause of fewer pods that the user may not have meant.
type Question int

// The causes.
const (
	NoQuestion Question = iota
	// TurnedOff means that the autoscaler goes, and a lower count comes back.
	TurnedOff
	// LowerMaximum means that the coming autoscaler allows fewer pods than run.
	LowerMaximum
	// ForgottenOption means that the options which the release remembers would keep the pods.
	ForgottenOption
)

// Decide returns the edits, the question or the stop for one command.
func Decide(s Snapshot, may Rights) Plan {
	if s.IsGuess && s.isPreparedForReplicas() {
		return Plan{After: s.Live, Fewest: s.Live.Replicas, IsPreparedForReplicas: true}
	}
	var plan Plan
	if s.Coming.Exists {
		plan.Risk = s.risk()
	}
	plan.Edits = s.edits(may)
	plan.Adopts = s.adopts(plan.Edits)
	// The post-renderer stops at any risk, so the rest of its plan is what follows the command that it prints.
	if may == ReadOnly && plan.Risk.Kind != NoRisk {
		plan.Edits = s.edits(Adopt)
	}
	isNewAndAutoscaled := !s.Live.Exists && s.Coming.LeavesCountToAutoscaler()
	if isNewAndAutoscaled && may.AfterHelm {
		plan.StartWith = s.Coming.startingCount()
	}
	edited := s.With(plan.Edits)
	plan.After = edited.settled(may)
	plan.Fewest = min(s.Live.Replicas, edited.applied().Replicas, plan.After.Replicas)
	if !s.Coming.Exists {
		return plan
	}
	if plan.After.DeletesClaims && s.Live.HasClaims {
		plan.LostClaims = s.Live.Replicas - plan.Fewest
	}
	plan.Question = s.question()
	plan.Stop = s.stop(plan, may)
	return plan
}

// isPreparedForReplicas reports whether a count was written into this very revision, and not into one that it copies.
func (s Snapshot) isPreparedForReplicas() bool {
	base := s.base()
	return base.hasWrittenCount() && base.WrittenIn == s.Base
}

// settled predicts the workload after the apply, after Finish, and after its autoscaler's next sync.
func (s Snapshot) settled(may Rights) Object {
	after := s.applied()
	if !s.Coming.Exists {
		return after
	}
	if may.AfterHelm {
		after.Replicas = max(after.Replicas, s.raiseTo(after, !s.Live.Exists))
	}
	after.Replicas = s.Coming.Autoscaler.Bound(after.Replicas)
	return after
}

// question asks about a count that both revisions state only if the maximum is lower. That count is the user's.
func (s Snapshot) question() Question {
	coming := s.Coming.Autoscaler
	if s.countComesBackLower() && s.base().Autoscaler.Exists {
		return TurnedOff
	}
	unbounded := s.Live.Replicas
	if s.Coming.Replicas.IsStated {
		unbounded = min(unbounded, s.Coming.Replicas.Count)
	}
	// An autoscaler outside the release would lower the count with or without this apply.
	if coming.IsOutside || coming.Cap(unbounded) == unbounded {
		return NoQuestion
	}
	if s.Remembered.Max > coming.Max {
		return ForgottenOption
	}
	return LowerMaximum
}

func (s Snapshot) stop(plan Plan, may Rights) Stop {
	edited := s.With(plan.Edits)
	lacksCount := !s.Coming.Replicas.IsStated && s.Live.Replicas > defaultReplicas
	fallsDespiteEdits := edited.riskOfApply().Kind != NoRisk
	isReadOnly := may == ReadOnly
	lacksOption := plan.Question == ForgottenOption
	needsEdits := plan.Risk.Kind != NoRisk
	switch {
	case fallsDespiteEdits:
		return CannotPrevent
	case lacksCount && s.RecordsUnreachable:
		return NeedsRecords
	case s.countComesBackLower() && s.keepsAutoscaler():
		return UndoesScaling
	case edited.isStrandedAtZero() && !may.AfterHelm:
		return StrandsAtZero
	case isReadOnly && lacksOption:
		return LacksOption
	// The edits also remove the owners that would conflict, so this comes before the conflict.
	case isReadOnly && needsEdits:
		return NeedsEdits
	case s.needsForceConflicts(may):
		return NeedsForceConflicts
	}
	return NoStop
}

// keepsAutoscaler reports whether an autoscaler may scale the workload after the apply. If autoscalers could not be
// listed it assumes one, unless the base has its own, which explains why the base has no count.
func (s Snapshot) keepsAutoscaler() bool {
	mayHaveUnseen := s.MayHaveAutoscaler && !s.base().Autoscaler.Exists
	return s.Coming.Autoscaler.Exists || mayHaveUnseen
}

// needsForceConflicts reports whether the apply would take the count from another field manager. That is for the user
// to allow with Helm's own flag, so only the manager that hpafix has added counts as removable here.
func (s Snapshot) needsForceConflicts(may Rights) bool {
	if s.ForceConflicts || !s.Coming.Replicas.IsStated {
		return false
	}
	live := s.Live
	if may.Owners {
		live.Owners &^= Handover
	}
	return Conflicts(s.Coming, live, s.Method)
}
