package timeline

import (
	"fmt"
	"math"
)

func (s step) inferFall() Change {
	held := s.heldByWindow()
	if held.count > s.to && !s.isProvenByStatus() {
		if s.undercutsLastReading() || s.isUndoneAtOnce() {
			return otherWriter(fmt.Sprintf("while %s asked for %d pods", held.metric, held.count))
		}
		// The cluster may have a shorter window than the default, which no object tells.
		return unknown(fmt.Sprintf("%s had asked for %d pods within the scale-down window", held.metric, held.count))
	}

	// The controller falls only after a whole window of low readings, so it hardly ever goes straight back.
	isUndone := s.after.count == s.from && s.from > s.to+1
	if isUndone && s.settings.Down.Window > s.interval {
		return otherWriter("and the HPA undid it")
	}

	reading := s.readingBehindFall()
	switch {
	case reading.metric == nil:
		return s.withoutReading()
	case s.isProvenByStatus():
	case reading.count > s.to:
		return unknown("no recorded reading asks for so few pods")
	case s.isTooSteep():
		return unknown("it fell faster than today's policies allow")
	}

	m := reading.metric
	why := fmt.Sprintf("%s was at %s", m, reading.reading())
	switch {
	case s.newTarget(m) != "":
		why = s.newTarget(m)
	case s.wasLowered():
		why = fmt.Sprintf("the minimum was lowered to %d, and %s was at %s", s.after.min, m, reading.reading())
	case s.settings.Down.Window > 0 && !s.hasRisenWithinWindow():
		why += fmt.Sprintf(", and the %s window passed", Brief(s.settings.Down.Window))
	}
	return Change{Cause: ByMetric, Metric: m.Name, Why: why}
}

// hasRisenWithinWindow is true where the HPA takes back another writer's rise, for which it waits for no window.
func (s step) hasRisenWithinWindow() bool {
	since := s.after.at.Add(2*s.interval - s.settings.Down.Window)
	for i := s.i - 1; i > 0 && s.scrapes[i].at.After(since); i-- {
		if s.scrapes[i].count > s.scrapes[i-1].count {
			return true
		}
	}
	return s.from > s.before.count
}

// readingBehindFall returns the reading below its target that fits a fall best, from the scrapes before and after it.
// Its metric is nil if there is none.
func (s step) readingBehindFall() (best need) {
	scrapes := []int{s.i - 1, s.i}
	if s.isProvenByStatus() {
		scrapes = []int{s.i}
	}
	for _, i := range scrapes {
		m := s.highestAt(i)
		if m == nil || m.ratio(i) >= 1 {
			continue
		}
		fewest, _ := s.readFrom(m, i)
		best = s.needAt(m, i, fewest)
		if !m.isShared() { // Fewer pods leave the reading as it is, so it only has to allow the last write.
			best = s.needAt(m, i, s.to+1)
		}
		if best.count <= s.to {
			break
		}
	}
	return best
}

// isTooSteep reports whether a fall exceeds today's policies.
func (s step) isTooSteep() bool {
	// The writes may have been as far apart as the scrapes.
	pause := s.after.at.Sub(s.before.at)
	return s.to < s.settings.LowestAfter(s.from, s.writes, pause)
}

// undercutsLastReading reports whether a reading just before a fall asked for more pods than it left.
func (s step) undercutsLastReading() bool {
	for _, m := range s.metrics {
		fewest, _ := s.readFrom(m, s.i-1)
		if !math.IsNaN(m.ratio(s.i-1)) && s.needAt(m, s.i-1, fewest).count > s.to {
			return true
		}
	}
	return false
}

// isUndoneAtOnce reports whether the count has risen again by the end of the step's interval, or of the next.
func (s step) isUndoneAtOnce() bool {
	if s.after.count > s.to {
		return true
	}
	return s.i+1 < len(s.scrapes) && s.scrapes[s.i+1].count > s.to
}

// wasLowered reports whether the minimum was lowered just before a fall from it.
func (s step) wasLowered() bool {
	return s.earlier().min == s.from && s.after.min < s.from
}
