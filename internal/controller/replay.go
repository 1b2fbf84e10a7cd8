package controller

import (
	"math"
	"slices"
	"time"
)

// A Replay is a workload under an autoscaler and a load.
type Replay struct {
	Settings Settings
	Startup  Startup
	// First is the count at the start, with all pods ready.
	First int64
	// Loads has one entry for each metric. Their Demand is equally long.
	Loads []Load
}

// A Load is what one metric measures over time.
type Load struct {
	Metric
	// Demand has one amount for each sync, in the metric's own unit, such as cores. It is NaN while the metric fails.
	Demand []float64
	// IsShared is set if the demand is that of the whole workload, which the ready pods share evenly, as with cpu.
	// Otherwise it is the reading itself, whatever the count, as with memory.
	IsShared bool
	// Request is that of one pod, which a utilization divides by. Without one, such a metric fails.
	Request float64
	// Limit is the most that one pod can use, or 0 for no limit.
	Limit float64
	// Capacity is the most demand that one pod can serve, or 0 if that is not to be counted.
	Capacity float64
}

// A Summary is what a replay comes to.
type Summary struct {
	// Pods is the mean count, and Fewest and Most are its range.
	Pods         float64
	Fewest, Most int64
	// Short is the fraction of the time in which some demand exceeds the capacity of the ready pods.
	Short float64
	// AtMaximum is the fraction of the time at maxReplicas.
	AtMaximum float64
	Rescales  int
}

// Run syncs once for each amount of the demand. It passes each step to observe, unless that is nil.
func (r Replay) Run(observe func(Step)) Summary {
	if len(r.Loads) == 0 || len(r.Loads[0].Demand) == 0 {
		return Summary{}
	}
	c := Controller{Settings: r.Settings}
	workload := newWorkload(r.Startup, r.First)
	readings := make([]Reading, len(r.Loads))
	for i, load := range r.Loads {
		readings[i].Metric = load.Metric
	}
	summary := Summary{Fewest: math.MaxInt64}

	syncs := len(r.Loads[0].Demand)
	for sync := range syncs {
		now := time.Duration(sync) * SyncPeriod
		pods := workload.podsAt(now)
		isShort := false
		for i := range r.Loads {
			readings[i].Value, readings[i].Failed = r.Loads[i].read(sync, pods)
			isShort = isShort || r.Loads[i].isShort(sync, pods)
		}
		step := c.sync(now, workload.count, pods, readings)
		if observe != nil {
			observe(step)
		}

		if step.Count != workload.count {
			summary.Rescales++
			workload.scale(now, step.Count)
		}
		if isShort {
			summary.Short++
		}
		if step.Count >= c.Max {
			summary.AtMaximum++
		}
		summary.Pods += float64(step.Count)
		summary.Fewest = min(summary.Fewest, step.Count)
		summary.Most = max(summary.Most, step.Count)
	}
	summary.Pods /= float64(syncs)
	summary.Short /= float64(syncs)
	summary.AtMaximum /= float64(syncs)
	return summary
}

// RestingCount returns where the count comes to rest from First, if the first demand lasts.
func (r Replay) RestingCount() (count int64) {
	const anHour = int(time.Hour / SyncPeriod)
	r.Loads = slices.Clone(r.Loads)
	for i, load := range r.Loads {
		r.Loads[i].Demand = slices.Repeat(load.Demand[:1], anHour)
	}
	r.Run(func(step Step) { count = step.Count })
	return count
}

// read returns what the metrics API would give the controller at one sync. Some pod is always ready, since the newest
// go first, unless the count is 0 and the controller ignores the reading.
func (l *Load) read(sync int, pods *Pods) (value float64, failed bool) {
	value = l.Demand[sync]
	lacksRequest := l.IsUtilization && l.Request == 0
	if math.IsNaN(value) || lacksRequest {
		return 0, true
	}
	if l.Kind == Total {
		return value, false
	}
	if l.IsShared {
		value /= float64(pods.Serving())
	}
	if l.Limit > 0 && value > l.Limit {
		value = l.Limit
	}
	// The controller rounds up each pod's reading, which matters when the request is a few millicores.
	value = thousandths(value) / 1000
	// Pods that are not ready get no load, and their zeros lower the mean. A CPU metric does not read them.
	if l.IsShared && l.Kind == PerPod {
		value *= float64(pods.Serving()) / float64(pods.read(PerPod))
	}
	if l.IsUtilization {
		value *= 100 / l.Request
	}
	return value, false
}

func (l *Load) isShort(sync int, pods *Pods) bool {
	if l.Capacity == 0 {
		return false
	}
	if l.IsShared {
		return l.Demand[sync] > l.Capacity*float64(pods.Serving())
	}
	return l.Demand[sync] > l.Capacity
}
