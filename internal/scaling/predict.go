package scaling

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/hpafix/hpafix/internal/controller"
)

// This file asks the model of the controller what a rollout or a rise in load would do to a running workload.

// Surge returns how many pods a rollout runs beside a count. Only a Deployment's are known.
func (w *Workload) Surge(count int64) int64 {
	if !w.Rolls() {
		return 0
	}
	surge := intstr.FromString("25%")
	if stated := w.RollingUpdate().Get("maxSurge"); stated.IsSet() {
		surge = intstr.Parse(stated.Text())
	}
	pods, _ := intstr.GetScaledValueFromIntOrPercent(&surge, int(count), true) // It is 0 for what cannot be read.
	return int64(pods)
}

// SurgeAddsPodsAbove returns the ratio to its target above which memory adds pods in a rollout, at the worst count
// within the bounds. The controller multiplies the reading by the pods that run, which include the surge.
func (w *Workload) SurgeAddsPodsAbove(settings *controller.Settings) float64 {
	lowest := 1.0
	if OutlastsRollout(settings.Up) {
		return lowest
	}
	// The surge is rounded up, which matters most at the lowest counts.
	for count := settings.Min; count < min(settings.Max, settings.Min+100); count++ {
		lowest = min(lowest, float64(count)/float64(count+w.Surge(count)))
	}
	return lowest
}

// OutlastsRollout reports whether most rollouts are over before the scale-up window lets the count rise.
func OutlastsRollout(up controller.Rules) bool { return up.Window >= 3*time.Minute }

// CountWithout returns the count that the minimum and the other metrics need, up to the present one.
func (s Standing) CountWithout(name string) int64 {
	needed := s.Min
	for _, r := range s.Readings() {
		if r.Name != name {
			needed = max(needed, s.Asked(r))
		}
	}
	return min(needed, s.Count)
}

// AfterSurge returns the count that a reading leads to while w rolls out, if more pods do not lower it.
func (s Standing) AfterSurge(w *Workload, count int64, r Reading) int64 {
	pods := controller.Pods{Ready: count + w.Surge(count)}
	return s.Settings.Expected(count, pods, []controller.Reading{s.model(r)})
}

// StartsIn returns how long a new pod takes to become ready: what the running ones took, or what a probe demands.
func (w *Workload) StartsIn() time.Duration {
	taken := w.Startup().Ready
	for _, c := range w.Containers() {
		for _, probe := range []string{"readinessProbe", "startupProbe"} {
			seconds, _ := c.Get(probe, "initialDelaySeconds").Int()
			taken = max(taken, time.Duration(seconds)*time.Second)
		}
	}
	return taken
}

// TimeToDouble returns how long w is short of cpu when its load is twice what its pods can use: with the limit, which
// caps the reading, and if the controller could read the whole load. onTarget and limit are cores of one pod.
func (s Standing) TimeToDouble(w *Workload, onTarget, limit float64) (capped, free time.Duration) {
	const period = time.Hour
	load := controller.Load{
		Metric:   controller.Metric{Kind: controller.CPU, Target: onTarget},
		Demand:   slices.Repeat([]float64{2 * float64(s.Count) * limit}, int(period/controller.SyncPeriod)),
		IsShared: true,
		Capacity: limit,
	}
	replay := controller.Replay{Settings: *s.Settings, Startup: w.Startup(), First: s.Count}
	replay.Startup.Ready = w.StartsIn()
	replay.Settings.Max = max(s.Max, 2*s.Count)
	short := func(limit float64) time.Duration {
		load.Limit = limit
		replay.Loads = []controller.Load{load}
		return time.Duration(replay.Run(nil).Short * float64(period)).Round(time.Second)
	}
	return short(limit), short(0)
}
