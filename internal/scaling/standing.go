package scaling

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hpafix/hpafix/internal/controller"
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

// A Standing is the state of a working autoscaler at the controller's last sync: its count, readings and pods.
type Standing struct {
	*controller.Settings
	// Count is status.currentReplicas, at which the readings were taken. Desired is status.desiredReplicas.
	Count, Desired int64
	Pods           controller.Pods
	// Decider is the reading that asks for the most pods, and Others are the rest.
	Decider Reading
	Others  []Reading
	// Waits is set while a window or a policy may still hold the count back.
	Waits bool
	// HeldBy is what keeps the count from the one that the readings ask for, according to the conditions, or "".
	HeldBy Hold
}

// A Hold is a part of an autoscaler's behavior that holds its count back for a time.
type Hold string

// The holds.
const (
	ScaleDownWindow Hold = "scale-down window"
	ScaleUpWindow   Hold = "scale-up window"
	ScaleDownPolicy Hold = "scale-down policy"
	ScaleUpPolicy   Hold = "scale-up policy"
)

// Standing returns false unless the status shows that the autoscaler has pods and computes a metric.
func (a *Autoscaler) Standing() (Standing, bool) {
	readings := a.Readings()
	computesAny := slices.ContainsFunc(readings, func(r Reading) bool { return !r.Failed() })
	if !computesAny || a.HPA().Condition("ScalingActive").Status == "False" {
		return Standing{}, false
	}
	status := a.HPA().Get("status")
	s := Standing{Settings: a.HPA().Settings()}
	s.Count, _ = status.Get("currentReplicas").Int()
	s.Desired = bound(status.Get("desiredReplicas"), s.Count).Count
	s.Pods = podsOf(a.Target().Workload, s.Count)
	slices.SortStableFunc(readings, func(a, b Reading) int {
		return cmp.Or(cmp.Compare(s.Asked(b), s.Asked(a)), cmp.Compare(b.Ratio(), a.Ratio()))
	})
	s.Decider = readings[0]
	s.Others = readings[1:]
	window := s.Down.Window
	if s.Decider.Ratio() > 1 {
		window = s.Up.Window
	}
	// The controller says in these two conditions when it holds a count back on purpose.
	isFree := a.HPA().Condition("AbleToScale").Reason == "ReadyForNewScale" &&
		!strings.HasSuffix(a.HPA().Condition("ScalingLimited").Reason, "Limit")
	isAtRest := s.Desired == s.Count && a.SinceRescale() >= window+Grace
	s.Waits = !isFree || !isAtRest
	s.HeldBy = s.hold(a.HPA())
	return s, s.Count > 0
}

// hold returns what holds the count back. It checks the readings as well as the conditions, since the controller
// also names a window where a bound keeps the count anyway.
func (s Standing) hold(hpa *Autoscaler) Hold {
	able := hpa.Condition("AbleToScale").Reason
	limited := hpa.Condition("ScalingLimited").Reason
	expected := s.Expected()
	switch {
	case expected < s.Desired && limited == "ScaleDownLimit":
		return ScaleDownPolicy
	case expected < s.Desired && able == "ScaleDownStabilized":
		return ScaleDownWindow
	case expected > s.Desired && limited == "ScaleUpLimit":
		return ScaleUpPolicy
	case expected > s.Desired && able == "ScaleUpStabilized":
		return ScaleUpWindow
	}
	return ""
}

// Readings returns all readings, with the decider first.
func (s Standing) Readings() []Reading { return append([]Reading{s.Decider}, s.Others...) }

// podsOf divides a count by the state of the workload's pods. They are all ready if the workload has no status.
func podsOf(w *Workload, count int64) controller.Pods {
	if w == nil || !w.Get("status", "replicas").IsSet() {
		return controller.Pods{Ready: count}
	}
	ready := min(bound(w.Get("status", "readyReplicas"), 0).Count, count)
	pods := controller.Pods{Ready: ready, Unready: count - ready}
	for _, pod := range w.Pods() {
		if pods.Unready > 0 && pod.Get("status", "phase").Str() == "Pending" {
			pods.Unready--
			pods.Pending++
		}
	}
	return pods
}

// Expected returns the count that the readings lead to, as far as the bounds and the directions allow.
func (s Standing) Expected() int64 {
	var readings []controller.Reading
	for _, r := range s.Readings() {
		readings = append(readings, s.model(r))
	}
	return s.Settings.Expected(s.Count, s.Pods, readings)
}

// IsStuck reports whether the count should have moved, and has not.
func (s Standing) IsStuck() bool { return !s.Waits && s.Expected() != s.Count }

// Asked returns the count that a reading asks for, before any bound or policy. It is 0 for one that failed.
func (s Standing) Asked(r Reading) int64 { return s.askedOf(s.Pods, r) }

// IsHeldByUnready reports whether the pods that are not ready explain why the decider, which is above its target,
// adds no pod.
func (s Standing) IsHeldByUnready() bool {
	pods := s.Pods
	// A pod that is not ready seldom gives a custom metric, and the controller then counts it as idle.
	if s.Decider.Type == Pods {
		pods.Missing, pods.Unready = pods.Unready, 0
	}
	return pods.Serving() < s.Count && s.askedOf(pods, s.Decider) <= s.Count
}

func (s Standing) askedOf(pods controller.Pods, r Reading) int64 {
	if r.Failed() {
		return 0
	}
	asked, isComputed := s.Propose(s.Count, pods, s.model(r))
	if !isComputed { // The pods have become unready since the controller read them.
		return s.Count
	}
	return asked
}

// model returns a reading as the model of the controller takes it.
func (s Standing) model(r Reading) controller.Reading {
	current, _ := Quantity(r.Current.Get(r.TargetType.Field()))
	reading := controller.Reading{Metric: r.Model(), Value: current.AsApproximateFloat64(), Failed: r.Failed()}
	// The status has the total divided by the pods, rounded up to a thousandth. Take the least total that gives that.
	if reading.Kind == controller.Total {
		reading.Value = float64(max((current.MilliValue()-1)*s.Count+1, 0)) / 1000
	}
	return reading
}

// FormatReading writes what a metric reads at some ratio to its target.
func (m Metric) FormatReading(ratio float64) string {
	target, _ := Quantity(m.TargetValue)
	amount := ratio * target.AsApproximateFloat64()
	switch {
	case m.TargetType == Utilization:
		return fmt.Sprintf("%.0f%%", math.Floor(amount+1e-9))
	case m.IsCPUOrMemory():
		return Format(m.Name, amount)
	}
	return fmt.Sprint(math.Round(amount*1000) / 1000)
}

// String explains the count.
func (s Standing) String() string {
	r := s.Decider
	if s.HeldBy != "" {
		length := ""
		switch s.HeldBy {
		case ScaleDownWindow:
			length = " of " + s.Down.Window.String()
		case ScaleUpWindow:
			length = " of " + s.Up.Window.String()
		}
		return fmt.Sprintf("The %s%s holds the count at %d. The readings now ask for %d, with %s.", s.HeldBy, length,
			s.Desired, s.Expected(), r.Brief())
	}
	if s.IsStuck() {
		return fmt.Sprintf("%s reads %s against a target of %s. That asks for a count of %d, yet it stays at %d.",
			r.Name, r.FormatReading(r.Ratio()), r.FormatReading(1), s.Expected(), s.Count)
	}
	grows := "grows above " + r.FormatReading(s.GrowsAbove())
	shrinks := "shrinks at " + r.FormatReading(s.ShrinksAt(s.Count)) + " or less"
	switch {
	case s.Count >= s.Max:
		grows = "is at its maximum"
	case s.Up.IsDisabled():
		grows = "may not grow"
	}
	switch {
	case s.Count <= s.Min:
		shrinks = "is at its minimum"
	case s.Down.IsDisabled():
		shrinks = "may not shrink"
	case s.Down.Window > 0:
		shrinks += fmt.Sprintf(", once that has lasted %s", s.Down.Window)
	}
	return fmt.Sprintf("%s decides the count of %d, and reads %s against a target of %s. It %s, and %s.",
		r.Name, s.Count, r.FormatReading(r.Ratio()), r.FormatReading(1), grows, shrinks)
}

// SinceRescale returns the time since the count last moved, or else since the autoscaler was made.
func (a *Autoscaler) SinceRescale() time.Duration {
	return min(a.Age(), Age(a.HPA().Get("status", "lastScaleTime")))
}
