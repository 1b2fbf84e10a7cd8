package controller

import (
	"math"
	"slices"
	"testing"
	"time"
)

func TestReplayRecommends(t *testing.T) {
	slow := Startup{Ready: 2 * SyncPeriod, Settle: SyncPeriod}
	shared := func(metric Metric, demand ...float64) Load {
		return Load{Metric: metric, Demand: demand, IsShared: true, Request: 1}
	}
	limited := shared(cpu, 8, 8, 8, 8, 8, 8, 8)
	limited.Limit = 1
	for name, c := range map[string]struct {
		startup Startup
		first   int64
		load    Load
		want    []int64
	}{
		"ready pods share the demand":    {Startup{}, 2, shared(cpu, 2, 2, 1), []int64{4, 4, 2}},
		"a limit hides the demand":       {Startup{}, 1, limited, []int64{2, 4, 8, 16, 16, 16, 16}},
		"slow pods delay each step":      {slow, 1, limited, []int64{2, 2, 2, 4, 4, 4, 8}},
		"settling pods take their share": {slow, 2, shared(cpu, 2, 3, 3, 3), []int64{4, 6, 6, 6}},
		"settling pods are not read":     {slow, 2, shared(cpu, 2, 2, 1), []int64{4, 4, 1}},
		"unready pods lower a mean":      {slow, 2, shared(memory, 2, 2, 2), []int64{4, 4, 4}},
		"a total is not shared":          {Startup{}, 2, shared(queue, 4, 4), []int64{4, 4}},
		"a shared value":                 {slow, 2, shared(latency, 400, 400, 400), []int64{4, 4, 4}},
		"memory does not fall": {
			slow, 2, Load{Metric: memory, Demand: []float64{1, 1, 1}, Request: 1}, []int64{4, 8, 16},
		},
		"an amount needs no request": {
			Startup{}, 2, Load{Metric: Metric{Kind: CPU, Target: 0.5}, Demand: []float64{1}}, []int64{4},
		},
		"a utilization does": {Startup{}, 2, Load{Metric: cpu, Demand: []float64{1}}, []int64{2}},
		"no replicas":        {Startup{}, 0, shared(memory, 2, 0), []int64{0, 0}},
		"a failure":          {Startup{}, 2, shared(cpu, math.NaN(), 2), []int64{2, 4}},
		"cpu is rounded up to a millicore": {
			Startup{}, 5, Load{Metric: cpu, Demand: []float64{0.0051}, Request: 0.01}, []int64{6},
		},
	} {
		t.Run(name, func(t *testing.T) {
			replay := Replay{Settings: exact(1, 100), Startup: c.startup, First: c.first, Loads: []Load{c.load}}
			var got []int64
			replay.Run(func(step Step) { got = append(got, step.Count) })
			if !slices.Equal(got, c.want) {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}

func TestPodsStartAndTheNewestGoFirst(t *testing.T) {
	w := newWorkload(Startup{Ready: 30 * time.Second, Settle: 15 * time.Second}, 2)
	for i, c := range []struct {
		want    Pods
		scaleTo int64
	}{
		{Pods{Ready: 2}, 5},
		{Pods{Ready: 2, Unready: 3}, 7},
		{Pods{Ready: 2, Settling: 3, Unready: 2}, 6},
		{Pods{Ready: 5, Settling: 1}, 8},
		{Pods{Ready: 6, Unready: 2}, 9},
		{Pods{Ready: 6, Settling: 2, Unready: 1}, 4},
		{Pods{Ready: 4}, 7},
		{Pods{Ready: 4, Unready: 3}, 5},
		{Pods{Ready: 4, Settling: 1}, 5},
	} {
		now := time.Duration(i) * SyncPeriod
		if got := *w.podsAt(now); got != c.want {
			t.Errorf("at %s got %+v, want %+v", now, got, c.want)
		}
		w.scale(now, c.scaleTo)
	}
}

func TestAPodOfFiveMinutesNeedsNoSettling(t *testing.T) {
	for ready, want := range map[time.Duration]Pods{
		290 * time.Second: {Ready: 1},
		310 * time.Second: {Unready: 1},
	} {
		w := newWorkload(Startup{Ready: ready, Settle: time.Minute}, 0)
		w.scale(0, 1)
		if got := *w.podsAt(5 * time.Minute); got != want {
			t.Errorf("ready after %s: got %+v, want %+v", ready, got, want)
		}
	}
}

func TestSummary(t *testing.T) {
	busy := Load{Metric: cpu, Demand: []float64{1, 4, 4, 0.5, 1}, IsShared: true, Request: 1}
	withCapacity := busy
	withCapacity.Capacity = 0.6
	full := Load{Metric: memory, Demand: []float64{0.2, 0.1, 0.1, 0.1, 0.1}, Request: 1, Capacity: 0.1}
	for name, c := range map[string]struct {
		loads []Load
		short float64
	}{
		"no capacity":                 {[]Load{busy}, 0},
		"starting pods are no help":   {[]Load{withCapacity}, 0.6},
		"each metric may be short":    {[]Load{withCapacity, full}, 0.8},
		"more pods give no more room": {[]Load{busy, full}, 0.2},
	} {
		t.Run(name, func(t *testing.T) {
			replay := Replay{Settings: exact(1, 5), Startup: Startup{Ready: 2 * SyncPeriod}, First: 2, Loads: c.loads}
			want := Summary{Pods: 3, Fewest: 1, Most: 5, Short: c.short, AtMaximum: 0.4, Rescales: 3}
			if got := replay.Run(nil); got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestAReplayOfNothingIsEmpty(t *testing.T) {
	for _, loads := range [][]Load{nil, {{Metric: cpu}}} {
		if got := (Replay{Settings: Defaults(1, 5), First: 1, Loads: loads}).Run(nil); got != (Summary{}) {
			t.Errorf("got %+v for %v", got, loads)
		}
	}
}

func TestAReplayAllocatesOnlyWhileItWarmsUp(t *testing.T) {
	for _, hasBehavior := range []bool{false, true} {
		replay := restless(7, hasBehavior)
		var summary Summary
		allocations := testing.AllocsPerRun(1, func() { summary = replay.Run(nil) })
		if allocations > 20 || summary.Rescales < 500 {
			t.Errorf("%v allocations for %d rescales", allocations, summary.Rescales)
		}
	}
}
