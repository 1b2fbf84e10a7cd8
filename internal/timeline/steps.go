package timeline

import (
	"slices"
	"time"

	"github.com/hpafix/hpafix/internal/controller"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A step is one move of the count between two scrapes. It may stand for several writes in the same direction.
type step struct {
	*recording
	// i is the index of the scrape after the step.
	i             int
	before, after scrape
	from, to      int64
	// writes is the most that the step may have taken.
	writes int
}

// steps returns each move of the count, with its cause.
func (r *recording) steps() (steps []Change) {
	events := r.autoscaler.Changes()
	for i := 1; i < len(r.scrapes); i++ {
		counts := r.countsBefore(i)
		for k := 1; k < len(counts); k++ {
			s := step{recording: r, i: i, before: r.scrapes[i-1], after: r.scrapes[i], from: counts[k-1], to: counts[k]}
			s.writes = max(r.writesBefore(i)-(len(counts)-2), 1)
			change := s.explain(events)
			change.Time = s.after.at
			change.Until = s.after.at
			change.From = s.from
			change.To = s.to
			change.Steps = 1
			change.Rollout = s.isInRollout()
			steps = append(steps, change)
		}
	}
	return steps
}

// writesBefore returns how often the workload's spec may have been written between a scrape and the one before.
func (r *recording) writesBefore(i int) int {
	before, after := r.scrapes[i-1], r.scrapes[i]
	// The generation starts again if the workload is deleted and made anew.
	if before.generation > 0 && after.generation >= before.generation {
		return int(after.generation - before.generation)
	}
	return int(after.at.Sub(before.at)/controller.SyncPeriod) + 1
}

// countsBefore returns the counts from the scrape before i up to i, with those between them that the data reveals.
// The controller undoes another writer's reset within seconds, so most resets show in no other way.
func (r *recording) countsBefore(i int) []int64 {
	before, after := r.scrapes[i-1], r.scrapes[i]
	counts := []int64{before.count}
	hasStatus := before.hasHPA && after.hasStatusOfItsTime()
	if r.followsGap(i) || !hasStatus {
		return slices.Compact(append(counts, after.count))
	}
	// currentReplicas is the count that the controller found at its last sync. If neither scrape shows that count, the
	// workload had it between them.
	spareWrites := r.writesBefore(i) - 1
	isSeenAlready := slices.Contains([]int64{before.count, before.current, after.count}, after.current)
	if spareWrites > 0 && !isSeenAlready {
		counts = append(counts, after.current)
		spareWrites--
	}
	// desiredReplicas is the count that it left, which another writer may have changed since.
	seen := []int64{before.desired, counts[len(counts)-1], after.count}
	isOverwritten := !after.isInactive && !slices.Contains(seen, after.desired)
	if spareWrites > 0 && isOverwritten {
		counts = append(counts, after.desired)
		spareWrites--
	}
	counts = append(counts, after.count)

	// From outside its bounds, the controller first goes to the nearer one.
	bound := min(max(before.count, after.min), after.max)
	isPassed := min(counts[0], counts[1]) < bound && bound < max(counts[0], counts[1])
	if isPassed && spareWrites > 0 {
		counts = slices.Insert(counts, 1, bound)
	}
	return slices.Compact(counts)
}

func (s step) isInRollout() bool {
	wasRollingOut := s.before.isRollingOut && !s.followsGap(s.i)
	return wasRollingOut || s.after.isRollingOut
}

// explain returns a Change with the step's cause.
func (s step) explain(events []scaling.Change) Change {
	inferred := s.infer()
	if inferred.Cause == ByMetric || inferred.Cause == ByBounds {
		return inferred
	}
	// An event proves that the controller took the step.
	for _, event := range events {
		if s.isToldBy(event) {
			return changeOf(event)
		}
	}
	return inferred
}

func (s step) isToldBy(event scaling.Change) bool {
	if s.followsGap(s.i) || *event.Size != s.to {
		return false
	}
	// An event's time is cut to the second.
	isBetween := event.At.After(s.before.at.Add(-time.Second)) && !event.At.After(s.after.at)
	return isBetween && mayStartFrom(event, s.from)
}

// isKEDAsIdleCount reports whether a count is the one at which KEDA, and not its HPA, holds an idle workload.
func isKEDAsIdleCount(a *scaling.Autoscaler, count int64) bool {
	if idle := a.IdleBound(); idle.IsSet() {
		return count == idle.Count
	}
	least, _ := a.Bounds()
	// If the user may not read ScaledObjects, only the HPA is known.
	if a.IsMadeByKEDA() {
		return count == 0
	}
	scalesToZero := a.IsKEDA() && least.Count == 0
	return scalesToZero && count == 0
}
