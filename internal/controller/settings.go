// Package controller is the one model of Kubernetes' HPA controller. It knows numbers alone, and no manifest.
//
// It has three levels, each built on the one before:
//
//   - [Settings.Propose] gives the count that one metric asks for, from its reading and the state of the pods.
//   - [Controller.Sync] is one turn of the controller. It remembers earlier turns, for the windows and policies.
//   - [Replay.Run] puts a load on pods that take time to start, and syncs every 15 seconds.
//
// The end-to-end tests compare it with the real controller.
package controller

import "time"

// SyncPeriod is how often the controller looks at an autoscaler.
const SyncPeriod = 15 * time.Second

// Settings are an autoscaler's bounds and behavior.
type Settings struct {
	// Min is at least 1. What takes a workload to 0 and back, such as KEDA, is outside the model.
	Min, Max int64
	Up, Down Rules
	// HasBehavior is set if the autoscaler states any behavior. Without one, the controller ignores policies.
	HasBehavior bool
}

// Rules say how the count may move in one direction.
type Rules struct {
	// Tolerance is the fraction by which a reading may miss the target before the count moves.
	Tolerance float64
	// Window is how long a reading must last before the count follows it.
	Window   time.Duration
	Policies []Policy
	Select   SelectPolicy
}

// A Policy limits how far the count may move within a period.
type Policy struct {
	// Value is a number of pods, or with IsPercent a percentage of the count at the start of the period.
	Value     int64
	IsPercent bool
	Period    time.Duration
}

// A SelectPolicy says which of several policies applies.
type SelectPolicy string

// The values of selectPolicy.
const (
	MaxChange SelectPolicy = "Max"
	MinChange SelectPolicy = "Min"
	Disabled  SelectPolicy = "Disabled"
)

// Defaults returns the settings of an autoscaler that states only its bounds, on a cluster with the default flags.
func Defaults(least, most int64) Settings {
	least = max(least, 1)
	fourPods := Policy{Value: 4, Period: 15 * time.Second}
	allPods := Policy{Value: 100, IsPercent: true, Period: 15 * time.Second}
	return Settings{
		Min:  least,
		Max:  max(most, least),
		Up:   Rules{Tolerance: 0.1, Policies: []Policy{allPods, fourPods}, Select: MaxChange},
		Down: Rules{Tolerance: 0.1, Window: 5 * time.Minute, Policies: []Policy{allPods}, Select: MaxChange},
	}
}

// IsDisabled reports whether the count may not move in this direction at all.
func (r Rules) IsDisabled() bool { return r.Select == Disabled }

// LongestPeriod returns the longest period among the policies.
func (r Rules) LongestPeriod() time.Duration {
	var longest time.Duration
	for _, policy := range r.Policies {
		longest = max(longest, policy.Period)
	}
	return longest
}

// Bound keeps a count between the minimum and the maximum.
func (s *Settings) Bound(count int64) int64 { return min(max(count, s.Min), s.Max) }
