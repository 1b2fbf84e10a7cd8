package timeline

import (
	"fmt"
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
		return Change{Cause: ByMetric, Why: "KEDA found no trigger active"}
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
	case s.isUnnoticed():
		return otherWriter("")
	case s.to > s.from:
		return s.inferRise()
	}
	return s.inferFall()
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

// earlier returns the scrape before the one before the step. The controller follows a new bound only at its next sync,
// so that one may already have the new bound.
func (s step) earlier() scrape { return s.scrapes[max(s.i-2, 0)] }

func (s step) isLast() bool { return s.to == s.after.count }

// isUnnoticed reports whether the HPA's status does not have the new count yet, as it would if the HPA had set it.
func (s step) isUnnoticed() bool {
	isWorking := s.after.hasStatusOfItsTime() && !s.after.isInactive
	return isWorking && s.isLast() && s.after.desired != s.to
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
