package applytest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hpafix/hpafix/internal/apply"
)

// This file checks the rule for pods and volumes. It shares no decision with package apply, so that a mistake there
// cannot hide itself.

// asksFor returns the pods that a revision asks for, within the maximum that even a broken autoscaler enforces.
// It ignores a count that hpafix wrote.
func asksFor(m apply.Manifest, running int64) int64 {
	count := running
	switch {
	case m.StatesOwnCount():
		count = m.Replicas.Count
	case !m.Autoscaler.Works && m.Removed > 0:
		count = m.Removed
	}
	return m.Autoscaler.Cap(count)
}

// floorOf returns the fewest pods and claims that the apply of a revision may leave.
func floorOf(m apply.Manifest, live apply.Object) int64 {
	if !m.Exists || !live.Exists {
		return 0
	}
	return min(live.Replicas, asksFor(m, live.Replicas))
}

// CheckFloor returns an error if the step has gone below its floor.
func (t Trace) CheckFloor() error {
	if len(t.Counts) > 0 && slices.Min(t.Counts) < t.Floor {
		return fmt.Errorf("the pods went %v, below %d", t.Counts, t.Floor)
	}
	if t.ClaimsKept < t.Floor {
		return fmt.Errorf("only %d of %d claims are left", t.ClaimsKept, t.Floor)
	}
	return nil
}

// IsPromised reports whether the rule covers an upgrade of the release.
func (r Release) IsPromised(u Upgrade) bool {
	// Terraform's adopt does nothing for a release that is not installed, even if an uninstall has left a workload.
	isUnseen := u.Tool == Terraform && r.Base().Number == 0
	return u.Tool != PlainHelm && !isUnseen
}

// IsRollbackPromised reports whether the rule covers a plain rollback to the revision that was deployed before a step.
func (r Release) IsRollbackPromised(tool Tool, trace Trace) bool {
	deployed := r.Base()
	if trace.Stop != apply.NoStop || deployed.Status != Deployed {
		return false
	}
	isAutoscaled := deployed.Autoscaler.Exists || trace.Coming.Autoscaler.Exists
	switch {
	case !isAutoscaled:
		return false
	case tool == HelmHpafix:
		return true
	case !trace.Coming.Exists: // Only helm hpafix prepares a workload for leaving the release.
		return false
	}
	// After a failed upgrade, more pods may run than the post-renderer's check has covered. Unless the records were
	// edited for this upgrade, a rollback then keeps only the pods that the failed upgrade asked for.
	wasPrepared := trace.PrintedCommandRisk != apply.NoRisk || tool == Terraform
	return !trace.HasFailed || wasPrepared
}

// FloorOfRollback returns the fewest pods and claims that a plain rollback may leave. to is the revision's manifest
// from before hpafix edited it.
func (r Release) FloorOfRollback(to apply.Manifest) int64 { return floorOf(to, r.Live) }

// CheckUpgrade returns how an upgrade has broken the rule, or nil.
func CheckUpgrade(before, after Release, u Upgrade, trace Trace) error {
	if !before.IsPromised(u) {
		return nil
	}
	if err := checkApply(before, before.Base(), after, u.Tool, u.Flags, trace); err != nil {
		return err
	}
	if trace.HasFailed && u.Atomic { // Helm has already rolled back.
		return nil
	}
	return checkRollbackAfter(before, after, u.Tool, trace)
}

// CheckRollback is CheckUpgrade for `helm hpafix rollback`.
func CheckRollback(before, after Release, flags Flags, trace Trace) error {
	if err := checkApply(before, before.Newest(), after, HelmHpafix, flags, trace); err != nil {
		return err
	}
	return checkRollbackAfter(before, after, HelmHpafix, trace)
}

// checkApply returns how the apply itself has broken the rule. base is the revision that Helm has compared with.
func checkApply(before Release, base Revision, after Release, tool Tool, flags Flags, trace Trace) error {
	if trace.Stop != apply.NoStop {
		trace.Floor = before.Live.Replicas
		return errors.Join(checkStop(flags, trace), trace.CheckFloor())
	}
	if err := trace.CheckFloor(); err != nil {
		return err
	}
	if trace.HasFailed || !trace.Coming.Exists {
		return nil
	}
	if err := checkNothingIsHidden(before, base, after, trace); err != nil {
		return err
	}
	if tool != HelmHpafix {
		return nil
	}
	return errors.Join(checkPlan(before, after, trace), checkAsked(before, base, after, trace))
}

// checkStop fails if a stop is needless, or if the upgrade still stops after the user has run the printed command.
func checkStop(flags Flags, trace Trace) error {
	switch {
	case trace.Stop == apply.NeedsEdits:
		return errors.New("the upgrade stops again after the edits")
	case trace.Stop == apply.CannotPrevent && !flags.Force:
		return errors.New("it stops, though an edit could keep the pods")
	case trace.Stop == apply.NeedsForceConflicts && trace.PrintedCommandRisk != apply.NoRisk:
		return errors.New("the upgrade conflicts after the printed command")
	}
	return nil
}

// checkNothingIsHidden fails if hpafix's edits of the base have kept one of the user's changes from the cluster.
func checkNothingIsHidden(before Release, base Revision, after Release, trace Trace) error {
	coming := trace.Coming
	isRetainChosen := coming.WhenScaled == apply.Retain && !coming.HadDelete
	hadDelete := base.HadDelete || base.WhenScaled == apply.Delete
	deletesClaims := after.Live.DeletesClaims || trace.ClaimsKept < before.Live.Replicas
	changesToRetain := isRetainChosen && hadDelete
	if changesToRetain && deletesClaims {
		return errors.New("the user has chosen whenScaled: Retain, and the workload deletes claims")
	}
	hadNoCount := base.Exists && !base.StatesOwnCount()
	if hadNoCount && coming.Replicas.IsStated {
		if want := coming.Autoscaler.Bound(coming.Replicas.Count); after.Live.Replicas != want {
			return fmt.Errorf("replicas came back as %d, and %d pods run", want, after.Live.Replicas)
		}
	}
	return nil
}

// checkPlan compares the result of `helm hpafix` with its plan, and with what the revision asks for.
func checkPlan(before, after Release, trace Trace) error {
	pods := after.Live.Replicas
	if pods != trace.Plan.After.Replicas {
		return fmt.Errorf("%d pods run, and the plan said %d", pods, trace.Plan.After.Replicas)
	}
	if trace.Ending.CountDiffers || trace.Ending.StillDeletesClaims {
		return errors.New("a difference from the plan is reported, and there is none")
	}
	if lost := before.Live.Replicas - trace.ClaimsKept; lost != trace.Plan.LostClaims {
		return fmt.Errorf("the claims of %d pods went, and the plan said %d", lost, trace.Plan.LostClaims)
	}
	isLeftToAutoscaler := before.Live.Exists && trace.Coming.Autoscaler.Works
	if isLeftToAutoscaler || pods == 0 {
		return nil
	}
	if want := asksFor(trace.Coming, before.Live.Replicas); pods < want {
		return fmt.Errorf("%d pods run, and the revision asks for %d", pods, want)
	}
	return nil
}

// checkAsked fails if an autoscaled workload has lost pods without a question, or if the user was asked for nothing.
func checkAsked(before Release, base Revision, after Release, trace Trace) error {
	pods := after.Live.Replicas
	wasAsked := trace.Plan.Question != apply.NoQuestion
	if pods == 0 || pods >= before.Live.Replicas {
		if wasAsked {
			return fmt.Errorf("the pods went %v, and the user was asked", trace.Counts)
		}
		return nil
	}
	bothStateCount := trace.Coming.Replicas.IsStated && base.StatesOwnCount()
	isAutoscaled := trace.Coming.Autoscaler.Exists || base.Autoscaler.Exists
	mustAsk := isAutoscaled && !bothStateCount
	if mustAsk && !wasAsked {
		return fmt.Errorf("the pods went %v, and nobody was asked", trace.Counts)
	}
	return nil
}

// checkRollbackAfter tries a plain rollback to the revision that was deployed before the step.
func checkRollbackAfter(before, after Release, tool Tool, trace Trace) error {
	if !before.IsRollbackPromised(tool, trace) {
		return nil
	}
	deployed := before.Base()
	_, rollback := after.HelmRollback(deployed.Number, Flags{ForceConflicts: true})
	rollback.Floor = after.FloorOfRollback(deployed.Manifest)
	if err := rollback.CheckFloor(); err != nil {
		return fmt.Errorf("in a rollback right after it, %w", err)
	}
	return nil
}
