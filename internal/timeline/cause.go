package timeline

import (
	"fmt"
	"math"
	"strings"
)

// infer finds a step's cause from the scrapes around it.
func (s step) infer() Change {
	switch {
	case s.followsGap(s.i):
		return unknown("it changed during the gap")
	case !s.before.hasHPA && !s.after.hasHPA:
		return unknown("there are no series of the HPA for this time")
	case isKEDAsIdleCount(s.autoscaler, s.to):
		return s.inferIdle()
	case isKEDAsIdleCount(s.autoscaler, s.from):
		return Change{Cause: ByMetric, Metric: s.soleTrigger(), Why: "KEDA found a trigger active"}
	case s.from == 0:
		return otherWriter("")
	case s.to < min(s.before.min, s.after.min):
		return otherWriter("below the minimum")
	case s.to > max(s.before.max, s.after.max):
		return otherWriter("above the maximum")
	case s.from < s.after.min && s.to == s.after.min:
		return s.byBound("minimum", s.earlier().min, s.after.min)
	case s.from > s.after.max && s.to == s.after.max:
		return s.byBound("maximum", s.earlier().max, s.after.max)
	case s.before.isInactive && s.after.isInactive:
		return otherWriter("while the HPA had no metric")
	case s.isMissingFromStatus():
		return otherWriter("")
	case s.to > s.from:
		return s.inferRise()
	}
	return s.inferFall()
}

// inferIdle explains a fall to the count at which KEDA holds an idle workload.
func (s step) inferIdle() Change {
	if !s.after.hasHPA {
		return unknown("the HPA went at the same time, as it does when KEDA is paused")
	}
	if m := s.highestAt(s.i - 1); m != nil && s.needAt(m, s.i-1, s.from).count > s.before.min {
		return unknown(fmt.Sprintf("%s had just asked for more pods", m))
	}
	return Change{Cause: ByMetric, Why: "KEDA found no trigger active"}
}

// newTarget words a change of a metric's target just before the step, or returns "".
func (s step) newTarget(m *recordedMetric) string {
	before, after := m.target[max(s.i-2, 0)], m.target[s.i]
	if before == after || math.IsNaN(before+after) {
		return ""
	}
	return fmt.Sprintf("the %s target went from %s to %s", m, m.Format(before), m.Format(after))
}

func unknown(why string) Change { return Change{Cause: Unknown, Why: "cause unknown: " + why} }

func otherWriter(detail string) Change {
	return Change{Cause: ByOtherWriter, Why: strings.TrimSuffix("something else set replicas, "+detail, ", ")}
}

func (s step) byBound(name string, before, after int64) Change {
	if before != after {
		return Change{Cause: ByBounds, Why: fmt.Sprintf("the %s went from %d to %d", name, before, after)}
	}
	return Change{Cause: ByBounds, Why: fmt.Sprintf("the HPA kept to its %s of %d", name, after)}
}

// soleTrigger names the metric that can have woken the workload, if there is just one.
func (s step) soleTrigger() (name string) {
	for _, m := range s.metrics {
		switch {
		case m.isResource():
		case name != "":
			return ""
		default:
			name = m.Name
		}
	}
	return name
}

// earlier returns the scrape two before the step. s.before may already show a new bound that the controller has not
// yet followed.
func (s step) earlier() scrape { return s.scrapes[max(s.i-2, 0)] }

func (s step) endsAtScrapedCount() bool { return s.to == s.after.count }

// isMissingFromStatus reports whether the HPA's status does not have the new count yet, as it would if the HPA had set
// it.
func (s step) isMissingFromStatus() bool {
	isWorking := s.after.hasStatusOfItsTime() && !s.after.isInactive
	if !isWorking || !s.endsAtScrapedCount() {
		return false
	}
	return s.after.desired != s.to
}

// isProvenByStatus reports whether the controller's last sync found one count and left the new one. A sync later, the
// status looks the same whoever has written.
func (s step) isProvenByStatus() bool {
	return s.after.current == s.from && s.after.desired == s.to
}

// withoutReading explains a step that no recorded reading accounts for.
func (s step) withoutReading() Change {
	if !s.isProvenByStatus() {
		return unknown("no reading between the two scrapes was recorded")
	}
	change := Change{Cause: ByMetric, Why: "the HPA set it, on a reading that was not recorded"}
	if len(s.metrics) == 1 {
		change.Metric = s.metrics[0].Name
	}
	return change
}
