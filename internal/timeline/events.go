package timeline

import (
	"fmt"
	"time"

	"github.com/hpafix/hpafix/internal/scaling"
)

// EventsLast is how long a cluster keeps events by default.
const EventsLast = time.Hour

// OfEvents makes a timeline from the HPA's events and status. why says, as a clause, why there is nothing better.
func OfEvents(a *scaling.Autoscaler, whole Interval, why string) *Timeline {
	t := &Timeline{
		Autoscaler: a, Settings: describe(a), Source: FromEvents, Interval: whole,
		Pods: newCurve(), Min: newCurve(), Max: newCurve(),
		Notes: []string{why + ", so this is from the events of the last hour. Those have no readings, and only the " +
			"HPA's own changes."},
	}
	events := a.Changes()
	var steps []Change
	var untimed int64
	for i, event := range events {
		if event.At.Before(t.since(EventsLast)) {
			continue
		}
		step := changeOf(event)
		step.Time = event.At
		step.Until = event.At
		step.From = countBefore(events, i)
		step.To = *event.Size
		step.Steps = 1
		steps = append(steps, step)
		untimed += event.Repeats.Times
	}
	t.Changes = join(steps)
	if untimed > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("The events count %d more changes, without their times.", untimed))
	}
	t.drawSteps(steps)
	t.addPresent(steps)
	t.Gaps = t.Pods.gaps(whole)
	return t
}

// changeOf returns a Change with the cause that an event gives.
func changeOf(event scaling.Change) Change {
	change := Change{Cause: ByMetric, Metric: event.Metric(), Why: event.Cause()}
	if event.IsIntoBounds() {
		change.Cause = ByBounds
	}
	return change
}

// mayStartFrom reports whether an event's reason fits the direction from a count to its own.
func mayStartFrom(event scaling.Change, count int64) bool {
	if event.IsFall() {
		return count > *event.Size
	}
	return count < *event.Size
}

// countBefore returns the count that the previous event left, unless something is known to have come between the two.
func countBefore(events []scaling.Change, i int) int64 {
	if i == 0 || !mayStartFrom(events[i], *events[i-1].Size) {
		return UnknownCount
	}
	for _, later := range events[i:] {
		if later.Repeats.Times > 0 && later.Repeats.Since.Before(events[i].At) {
			return UnknownCount
		}
	}
	return *events[i-1].Size
}

// drawSteps draws each count up to the next step, if that started from it.
func (t *Timeline) drawSteps(steps []Change) {
	since := t.since(EventsLast)
	for _, step := range steps {
		if step.From != UnknownCount {
			t.Pods.hold(t.Interval, Interval{since, step.Time}, float64(step.From))
		}
		t.Pods.hold(t.Interval, Interval{step.Time, step.Time}, float64(step.To))
		since = step.Time
	}
}

// addPresent adds what the objects show of the time since the last step.
func (t *Timeline) addPresent(steps []Change) {
	hpa := hpaOf(t.Autoscaler)
	count, isKnown := hpa.Get("status", "desiredReplicas").Int()
	if w := t.Autoscaler.Target().Workload; w != nil {
		count, isKnown = w.Replicas().Int()
	}
	if !isKnown {
		return
	}

	present := Interval{t.since(hpa.SinceRescale()), t.To}
	if len(steps) > 0 {
		last := steps[len(steps)-1]
		present.From = last.Time
		if last.To != count {
			present.From = t.To
			t.Notes = append(t.Notes, fmt.Sprintf("The count is %d now, and no event tells how it got there.", count))
		}
	}
	t.Pods.hold(t.Interval, present, float64(count))

	settings := hpa.Settings()
	if count >= settings.Max {
		isFixed := settings.Min == settings.Max
		t.Periods = append(t.Periods, Period{Interval: present, State: AtMaximum, IsIntended: isFixed})
	}
	active := hpa.Condition("ScalingActive")
	if active.Status == "False" && !isKEDAsIdleCount(t.Autoscaler, count) {
		failing := Interval{t.since(scaling.Age(active.Get("lastTransitionTime"))), t.To}
		t.Periods = append(t.Periods, Period{Interval: failing, State: NoMetric, Detail: "with " + active.Reason})
	}
}

// since returns the time of something of some age, as far as the timeline and the events go back.
func (t *Timeline) since(age time.Duration) time.Time {
	return t.To.Add(-min(max(age, 0), t.Length(), EventsLast))
}
