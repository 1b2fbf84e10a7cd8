package scaling

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hpafix/hpafix/internal/manifest"
)

// Grace is how long a status, a metric or a pod may take to appear before its absence is a fault.
const Grace = time.Minute

// Age returns the time since a timestamp. One that cannot be read is very old.
func Age(timestamp manifest.Value) time.Duration {
	at, _ := time.Parse(time.RFC3339, timestamp.Text())
	return time.Since(at)
}

// Age returns the time since the object was made.
func (o *Object) Age() time.Duration { return Age(o.Get("metadata", "creationTimestamp")) }

// A Standing is where the controller last left a running autoscaler whose metrics it computes.
type Standing struct {
	Controller
	// Count is what the readings were taken at, and Desired is what the controller made of them.
	Count, Desired int64
	// Ready is how many of the pods are.
	Ready int64
	// Decider is the reading that asks for the most pods, and Others are the rest.
	Decider Reading
	Others  []Reading
	// Waits is set while a window or a policy may still hold the count back.
	Waits bool
}

// Standing is false unless the controller says that it works.
func (a *Autoscaler) Standing() (Standing, bool) {
	readings := a.Readings()
	if !slices.ContainsFunc(readings, func(r Reading) bool { return !r.Failed() }) ||
		a.HPA().Condition("ScalingActive").Status == "False" {
		return Standing{}, false
	}
	s, status := Standing{Controller: a.HPA().Controller()}, a.HPA().Get("status")
	s.Count, _ = status.Get("currentReplicas").Int()
	s.Desired, s.Ready = bound(status.Get("desiredReplicas"), s.Count).Count, s.Count
	if w := a.Target().Workload; w != nil && w.Get("status", "replicas").IsSet() {
		s.Ready = min(bound(w.Get("status", "readyReplicas"), 0).Count, s.Count)
	}
	slices.SortStableFunc(readings, func(a, b Reading) int { return cmp.Compare(b.Ratio(), a.Ratio()) })
	s.Decider, s.Others = readings[0], readings[1:]
	window := s.Down.Window
	if s.Decider.Ratio() > 1 {
		window = s.Up.Window
	}
	// The controller says in these two conditions when it holds a count back on purpose.
	isFree := a.HPA().Condition("AbleToScale").Reason == "ReadyForNewScale" &&
		!strings.HasSuffix(a.HPA().Condition("ScalingLimited").Reason, "Limit")
	s.Waits = !isFree || s.Desired != s.Count || a.SinceRescale() < window+Grace
	return s, s.Count > 0
}

// Expected returns the count that the readings lead to, as far as the bounds and the directions allow.
func (s Standing) Expected() int64 {
	expected := s.Bound(s.Asked(s.Decider))
	if expected > s.Count && s.Up.Disabled ||
		expected < s.Count && (s.Down.Disabled || slices.ContainsFunc(s.Others, Reading.Failed)) {
		return s.Count
	}
	return expected
}

// IsStuck reports whether the count should have moved, and has not.
func (s Standing) IsStuck() bool { return !s.Waits && s.Expected() != s.Count }

// Asked returns the count that a reading asks for, before any bound or policy.
func (s Standing) Asked(r Reading) int64 {
	if r.Name == Memory && r.Measured() { // which the controller reads from unready pods too
		return s.Wants(s.Count, r.Ratio())
	}
	return s.WantsOf(s.Count, s.Ready, r.Ratio())
}

// Reads writes what a metric reads at some ratio to its target.
func (m Metric) Reads(ratio float64) string {
	target, _ := Quantity(m.TargetValue)
	amount := ratio * target.AsApproximateFloat64()
	switch {
	case m.TargetType == Utilization:
		return fmt.Sprintf("%.0f%%", math.Floor(amount+1e-9))
	case m.Measured():
		return Format(m.Name, amount)
	}
	return fmt.Sprint(math.Round(amount*1000) / 1000)
}

// String explains the count.
func (s Standing) String() string {
	r := s.Decider
	if s.IsStuck() {
		return fmt.Sprintf("%s reads %s against a target of %s. That asks for a count of %d, yet it stays at %d.",
			r.Name,
			r.Reads(r.Ratio()), r.Reads(1), s.Expected(), s.Count)
	}
	grows, shrinks := "grows above "+r.Reads(s.GrowsAbove()), "shrinks at "+r.Reads(s.ShrinksAt(s.Count))+" or less"
	switch {
	case s.Count >= s.Max:
		grows = "is at its maximum"
	case s.Up.Disabled:
		grows = "may not grow"
	}
	switch {
	case s.Count <= s.Min:
		shrinks = "is at its minimum"
	case s.Down.Disabled:
		shrinks = "may not shrink"
	case s.Down.Window > 0:
		shrinks += fmt.Sprintf(", once that has lasted %s", s.Down.Window)
	}
	return fmt.Sprintf("%s decides the count of %d, and reads %s against a target of %s. It %s, and %s.", r.Name,
		s.Count,
		r.Reads(r.Ratio()), r.Reads(1), grows, shrinks)
}

// IsRollingOut reports whether a running workload is replacing its pods, and will be done by itself.
func (w *Workload) IsRollingOut() bool {
	strategy := w.Get("spec", "updateStrategy")
	isHeld := strategy.Get("type").Str() == "OnDelete" || bound(strategy.Get("rollingUpdate", "partition"), 0).Count > 0
	isPaused := w.Get("spec", "paused").Any() == true || w.Get("status", "pauseConditions").Len() > 0
	if isHeld || isPaused || w.Condition("Progressing").Status == "False" {
		return false
	}
	status := w.Get("status")
	count := func(v manifest.Value) int64 { return bound(v, 0).Count }
	made, updated := count(status.Get("replicas")), status.Get("updatedReplicas")
	return updated.IsSet() && count(updated) < made || w.Replicas().IsSet() && made > count(w.Replicas()) ||
		status.Get("observedGeneration").IsSet() &&
			count(status.Get("observedGeneration")) < count(w.Get("metadata", "generation"))
}

// IsSettling reports whether a running workload rolls out, or has a pod that is too new to have a reading.
func (w *Workload) IsSettling() bool {
	return w.IsRollingOut() || slices.ContainsFunc(w.Pods(), func(pod *Workload) bool {
		ready := pod.Condition("Ready")
		return pod.Age() < 2*Grace || ready.Status == "True" && Age(ready.Get("lastTransitionTime")) < 2*Grace
	})
}

// SinceRescale returns the time since the count last moved, or else since the autoscaler was made.
func (a *Autoscaler) SinceRescale() time.Duration {
	return min(a.Age(), Age(a.HPA().Get("status", "lastScaleTime")))
}

// Waiting returns why a container of a pod keeps failing to run, such as CrashLoopBackOff, or "".
func (w *Workload) Waiting() string {
	for _, c := range w.Get("status", "containerStatuses").Items() {
		if reason := c.Get("state", "waiting", "reason").Str(); reason != "ContainerCreating" &&
			reason != "PodInitializing" && reason != "" {
			return reason
		}
	}
	return ""
}
