package apply

// A Plan is what one command does about one workload.
type Plan struct {
	// Stop says why Helm must not run.
	Stop Stop
	// Risk is the harm that the apply would do without the edits.
	Risk Risk
	// Edits must be written before Helm runs. A ReadOnly caller gets them only together with a stop, so that it can
	// print the command that makes them.
	Edits Edits
	// Adopts is set if the edits take the chart's count away from Helm, which the user must confirm.
	Adopts bool
	// Question says why the user must agree to fewer pods.
	Question Question

	// StartWith is the count to put into the manifest of a new workload, so that --wait waits for its pods, or 0.
	StartWith int64
	// After is the workload when the command has ended, and its autoscaler has enforced its bounds.
	After Object
	// Fewest is the lowest number of pods at any time during the command. It is below After.Replicas if pods are
	// added later, as when an autoscaler brings them back.
	Fewest int64
	// LostClaims is the number of pods whose volume claims are deleted during the command.
	LostClaims int64
	// IsPreparedForReplicas is set if the workload is left alone: the coming manifest is only a guess, and an earlier
	// command has prepared the base for an upgrade that states a count.
	IsPreparedForReplicas bool
}

// A Stop is a reason not to run Helm.
type Stop int

// The reasons.
const (
	NoStop Stop = iota
	// CannotPrevent means that the apply resets the workload, whatever is edited.
	CannotPrevent
	// NeedsRecords means that the apply may reset the workload, and that hpafix cannot read or edit Helm's records.
	NeedsRecords
	// UndoesScaling means that spec.replicas comes back with fewer pods than run, though an autoscaler stays.
	UndoesScaling
	// StrandsAtZero means that an HPA takes over from KEDA at 0 pods, and that the caller cannot start them afterwards.
	StrandsAtZero
	// LacksOption means that pods are lost because this run lacks an option that the release remembers, and that the
	// caller cannot ask the user.
	LacksOption
	// NeedsEdits means that edits prevent the plan's Risk, and that the caller cannot write them.
	NeedsEdits
	// NeedsForceConflicts means that the API server would refuse the count, because another field manager owns it.
	NeedsForceConflicts
)

// A Question is a cause of fewer pods that the user may not have meant.
type Question int

// The causes.
const (
	NoQuestion Question = iota
	// TurnedOff means that the autoscaler is deleted, and spec.replicas comes back with fewer pods than run.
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
	// The post-renderer stops at any risk and prints an adopt command. The rest of its plan assumes that the user has
	// run that command.
	if may == ReadOnly && plan.Risk.Kind != NoRisk {
		plan.Edits = s.edits(Adopt)
	}
	isNewAndAutoscaled := !s.Live.Exists && s.Coming.LeavesCountToAutoscaler()
	if isNewAndAutoscaled && may.AfterHelm {
		plan.StartWith = s.Coming.startingCount()
	}
	edited := s.With(plan.Edits)
	plan.After = edited.afterAutoscalerSync(may)
	plan.Fewest = min(s.Live.Replicas, edited.afterApply().Replicas, plan.After.Replicas)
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

// isPreparedForReplicas reports whether hpafix wrote a count into the base itself. It is false if a rollback has only
// copied such a count from an earlier revision.
func (s Snapshot) isPreparedForReplicas() bool {
	base := s.base()
	return base.hasWrittenCount() && base.WrittenIn == s.Base
}

// afterAutoscalerSync predicts the workload after the apply, Finish and its autoscaler's next sync.
func (s Snapshot) afterAutoscalerSync(may Rights) Object {
	after := s.afterApply()
	if !s.Coming.Exists {
		return after
	}
	if may.AfterHelm {
		after.Replicas = max(after.Replicas, s.minimumAfterApply(after, !s.Live.Exists))
	}
	after.Replicas = s.Coming.Autoscaler.Bound(after.Replicas)
	return after
}

// question returns why the user must agree to fewer pods. If both revisions state a count, the user has chosen it,
// so only an autoscaler's maximum below that count is asked about.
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
	// The edits also remove the owners that would conflict, so this case comes before the check for a conflict.
	case isReadOnly && needsEdits:
		return NeedsEdits
	case s.needsForceConflicts(may):
		return NeedsForceConflicts
	}
	return NoStop
}

// keepsAutoscaler reports whether an autoscaler may scale the workload after the apply. If the cluster's autoscalers
// could not be listed, it assumes that one of them scales the workload, unless the base has its own autoscaler,
// which explains why it states no count.
func (s Snapshot) keepsAutoscaler() bool {
	mayHaveUnseen := s.MayHaveAutoscaler && !s.base().Autoscaler.Exists
	return s.Coming.Autoscaler.Exists || mayHaveUnseen
}

// needsForceConflicts reports whether the apply would take the count from another field manager. The user must allow
// that with Helm's --force-conflicts, so the check ignores only the manager that hpafix itself has added.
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
