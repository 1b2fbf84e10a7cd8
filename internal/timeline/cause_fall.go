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

	i := s.i - 1
	if s.isProvenByStatus() || s.settings.Down.Window < s.interval {
		i = s.i
	}
	m := s.highestAt(i)
	if m == nil {
		return s.withoutReading()
	}
	why := fmt.Sprintf("%s was down to %s", m, m.Format(m.reading[i]))
	switch {
	case m.ratio(i) >= 1:
		return s.withoutReading()
	case s.wasLowered():
		why = fmt.Sprintf("the minimum was lowered to %d, and %s was at %s", s.after.min, m, m.Format(m.reading[i]))
	case s.settings.Down.Window > 0:
		why += fmt.Sprintf(", and the %s window passed", Brief(s.settings.Down.Window))
	}
	return Change{Cause: ByMetric, Metric: m.Name, Why: why}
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
