// Package timeline tells an autoscaler's past: how its count moved, and why.
//
// The source is kube-state-metrics, which Prometheus scrapes less often than the controller acts. So a change is seen
// only as a difference between two scrapes, and its cause is inferred. Where the data fits more than one cause, the
// cause is unknown. Without those series, the source is the controller's events.
package timeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/hpafix/hpafix/internal/scaling"
)

// An Interval is a stretch of time.
type Interval struct{ From, To time.Time }

// Length returns how long the interval is.
func (i Interval) Length() time.Duration { return i.To.Sub(i.From) }

// A Source says what a timeline was made from.
type Source string

// The sources.
const (
	FromSeries Source = "kube-state-metrics"
	FromEvents Source = "events"
)

// A Timeline is the past of one autoscaler.
type Timeline struct {
	Autoscaler *scaling.Autoscaler
	// Settings describes the autoscaler as it is today, such as "2-10 pods, cpu at 80%".
	Settings string
	Source   Source
	// Interval is the time that the curves span.
	Interval

	Changes []Change
	Periods []Period
	// Gaps are the times without data.
	Gaps []Interval
	// Notes are whole sentences on what the data lacks.
	Notes []string

	Pods, Min, Max Curve
	// Readings has the metrics that decided the count.
	Readings []ReadingCurve

	// Replay is nil unless an overlay was tried.
	Replay *Replay

	// recording is nil if the source is the events.
	recording *recording
}

// A Cause is what changed a count.
type Cause string

// The causes.
const (
	ByMetric      Cause = "metric"
	ByBounds      Cause = "bounds"
	ByOtherWriter Cause = "other-writer"
	Unknown       Cause = "unknown"
)

// UnknownCount stands for the count before a change, where no event tells it.
const UnknownCount = -1

// A Change is one or more steps of the count, in one direction and with one cause.
type Change struct {
	// Time is when the first step was seen, and Until is when the last one was.
	Time, Until time.Time
	From, To    int64
	Steps       int
	Cause       Cause
	// Metric names the one that decided, if the data tells.
	Metric  string
	Rollout bool
	// Why is the cause in words.
	Why string

	// ratio is the metric's reading divided by its target. A joined change takes Why from the step with the highest.
	ratio float64
}

// A State is a condition in which an autoscaler cannot follow the load.
type State string

// The states.
const (
	AtMaximum State = "at-maximum"
	NoMetric  State = "no-metric"
)

// A Period is a time in one state.
type Period struct {
	Interval
	State State
	// Detail adds to the state, such as "with cpu up to 140%". It may be empty.
	Detail string
	// IsIntended is set for a count that the bounds fix.
	IsIntended bool
}

// TimeIn returns how long the autoscaler was in a state, unless that was intended.
func (t *Timeline) TimeIn(state State) (total time.Duration) {
	for _, p := range t.Periods {
		if p.State == state && !p.IsIntended {
			total += p.Length()
		}
	}
	return total
}

// Rescales returns the number of steps that the count took.
func (t *Timeline) Rescales() (steps int) {
	for _, c := range t.Changes {
		steps += c.Steps
	}
	return steps
}

// ChangesBy returns the number of changes with a cause.
func (t *Timeline) ChangesBy(cause Cause) (count int) {
	for _, c := range t.Changes {
		if c.Cause == cause {
			count++
		}
	}
	return count
}

// trouble is the time in which the autoscaler could not do its job. Another writer's change counts as the time that
// the controller may need to undo it.
func (t *Timeline) trouble() time.Duration {
	const recovery = 5 * time.Minute
	return t.TimeIn(NoMetric) + t.TimeIn(AtMaximum) + time.Duration(t.ChangesBy(ByOtherWriter))*recovery
}

// SortWorstFirst orders timelines by their trouble, and then by how often the count moved.
func SortWorstFirst(timelines []*Timeline) {
	slices.SortStableFunc(timelines, func(a, b *Timeline) int {
		return cmp.Or(cmp.Compare(b.trouble(), a.trouble()), cmp.Compare(b.Rescales(), a.Rescales()))
	})
}

// join makes one change of neighbouring steps that have the same direction and cause.
func join(steps []Change) (changes []Change) {
	for _, step := range steps {
		if len(changes) == 0 || !changes[len(changes)-1].leadsTo(step) {
			changes = append(changes, step)
			continue
		}
		last := &changes[len(changes)-1]
		last.Until = step.Until
		last.To = step.To
		last.Steps += step.Steps
		last.Rollout = last.Rollout || step.Rollout
		if step.To > step.From && step.ratio > last.ratio {
			last.Why = step.Why
			last.ratio = step.ratio
		}
	}
	return changes
}

func (c Change) leadsTo(next Change) bool {
	const longestPause = 3 * time.Minute
	// A wake-up from zero stands alone, since it is not the HPA's.
	if c.From <= 0 || c.To != next.From {
		return false
	}
	if c.Cause != next.Cause || c.Metric != next.Metric {
		return false
	}
	isSameWay := (c.To > c.From) == (next.To > next.From)
	return isSameWay && next.Time.Sub(c.Until) <= longestPause
}
