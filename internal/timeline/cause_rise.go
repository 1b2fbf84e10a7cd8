package timeline

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/hpafix/hpafix/internal/controller"
)

func (s step) inferRise() Change {
	if s.isTooFast() {
		return otherWriter("faster than the HPA may")
	}
	strongest := s.strongestNeed()
	if strongest.metric != nil && s.isAskedFor(strongest) {
		return s.byRisen(strongest)
	}
	// Without behavior, the window also raises a count that something else has lowered, or a maximum has held.
	if held := s.heldByWindow(); held.count > s.from && !s.settings.HasBehavior {
		why := fmt.Sprintf("the HPA went back to what %s had asked for", held.metric)
		return Change{Cause: ByMetric, Metric: held.metric.Name, Why: why}
	}
	switch {
	case strongest.metric == nil:
		return s.withoutReading()
	case s.isProvenByStatus(), s.isNearlyAskedFor(strongest):
		return s.byRisen(strongest)
	case s.isFarAbove(strongest) && !s.mayHideANeed():
		return otherWriter(fmt.Sprintf("while %s was at only %s", strongest.metric, strongest.reading()))
	}
	return unknown("no recorded reading asks for that many pods")
}

// isAskedFor reports whether a reading above its target explains a rise. A healthy HPA often rests just above it.
func (s step) isAskedFor(n need) bool {
	if n.ratio() > s.settings.GrowsAbove() {
		return true
	}
	// The same metric after the rise shows whether the load has grown.
	after := s.needAt(n.metric, s.i, n.metric.serving(s.after))
	hasGrown := n.metric.isShared() && !s.isFarAbove(after)
	isPlausible := hasGrown || !s.isFarAbove(n)
	return n.ratio() > 1 && isPlausible
}

// isTooFast reports whether a rise exceeds both today's policies and the default ones, which may have been in force.
func (s step) isTooFast() bool {
	defaults := controller.Defaults(1, 1)
	defaults.HasBehavior = true
	return s.to > max(s.settings.Reach(s.from, s.writes), defaults.Reach(s.from, s.writes))
}

// strongestNeed returns the highest need among the readings before and after a rise, with those above their target
// first. Its metric is nil if there is no reading.
func (s step) strongestNeed() (strongest need) {
	var needs []need
	for _, m := range s.metrics {
		for _, i := range []int{s.i - 1, s.i} {
			if !math.IsNaN(m.ratio(i)) {
				needs = append(needs, s.needAt(m, i, s.podsBehind(m, i)))
			}
		}
	}
	if len(needs) == 0 {
		return need{}
	}
	return slices.MaxFunc(needs, func(a, b need) int {
		return cmp.Or(
			cmp.Compare(max(a.ratio(), 1), max(b.ratio(), 1)),
			cmp.Compare(a.count, b.count),
			cmp.Compare(a.ratio(), b.ratio()),
		)
	})
}

// podsBehind returns the pods whose reading at a scrape may have led to a rise.
func (s step) podsBehind(m *recordedMetric, i int) int64 {
	if m.isShared() {
		return min(m.serving(s.scrapes[i]), max(s.scrapes[i].current, s.from))
	}
	// Memory does not fall as pods are added, so take the old count and a rollout's extra pods.
	surge := max(s.before.pods-s.before.count, s.after.pods-s.after.count, 0)
	return s.from + surge
}

// isNearlyAskedFor reports whether the load after a rise, spread over the new pods, is about what they were added for.
func (s step) isNearlyAskedFor(n need) bool {
	const nearly = 0.75
	return n.count > s.from && float64(n.count) >= nearly*float64(s.to)
}

// isFarAbove reports whether a rise far exceeds the need, and is more than noise in one unrecorded reading explains.
func (s step) isFarAbove(n need) bool {
	const far = 1.5
	explained := max(n.count, s.from)
	return float64(s.to) >= far*float64(explained) && s.to > explained+1
}

// mayHideANeed reports whether the HPA may have had a reason to rise that left no trace in the readings.
func (s step) mayHideANeed() bool {
	fitsABurst := s.after.at.Sub(s.before.at) >= 3*controller.SyncPeriod
	if fitsABurst || s.highestAt(s.i) == nil {
		return true
	}
	if s.settings.HasBehavior {
		return false
	}
	// Without behavior, the window may still hold an earlier count, or a need that the maximum had cut.
	since := s.before.at.Add(-s.settings.Down.Window)
	for i := s.i - 1; i >= 0 && s.scrapes[i].at.After(since); i-- {
		if s.scrapes[i].count >= min(s.to, s.scrapes[i].max) {
			return true
		}
	}
	return false
}

func (s step) byRisen(n need) Change {
	change := Change{Cause: ByMetric, Metric: n.metric.Name, ratio: n.ratio()}
	switch {
	case s.newTarget(n.metric) != "":
		change.Why = s.newTarget(n.metric)
		change.ratio = math.Inf(1) // The later steps follow from this one.
	case s.wasRaised():
		change.Why = fmt.Sprintf("the maximum was raised to %d, and %s was at %s", s.after.max, n.metric, n.reading())
	case n.ratio() > 1:
		change.Why = fmt.Sprintf("%s rose to %s", n.metric, n.reading())
	case !n.metric.isShared() && s.isInRollout():
		change.Why = fmt.Sprintf("%s was at only %s, but the HPA counted the surge pods too", n.metric, n.reading())
	default:
		change.Why = fmt.Sprintf("%s rose, and was at %s afterwards", n.metric, n.metric.Format(n.metric.reading[s.i]))
	}
	return change
}

// wasRaised reports whether the maximum was raised just before a rise from it.
func (s step) wasRaised() bool {
	return s.earlier().max == s.from && s.after.max > s.from
}
