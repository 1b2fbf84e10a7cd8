package timeline

import (
	"math"
	"slices"
	"time"

	"github.com/hpafix/hpafix/internal/controller"
)

// A replayer runs one timeline's load under different setups.
type replayer struct {
	timeline *Timeline
	today    Setup
	// sharesMemory is set if more pods are taken to lower each one's memory.
	sharesMemory bool
	// times has those of the syncs, and scrapes has the index of the scrape before each.
	times   []time.Time
	scrapes []int
	// loads has each metric's demand at the syncs. A metric without any reading has no entry.
	loads map[Metric][]float64
}

func newReplayer(t *Timeline, today Setup, sharesMemory bool) replayer {
	r := replayer{timeline: t, today: today, sharesMemory: sharesMemory, loads: map[Metric][]float64{}}
	r.times, r.scrapes = t.recording.syncTimes(t.Interval)
	requests := map[Metric]float64{}
	for _, m := range today.metrics {
		requests[m.measured()] = m.request
	}
	for _, m := range t.recording.metrics {
		r.addDemand(m.measured(), t.recording.demandOf(m, r.isShared(m.Metric), requests[m.measured()]))
	}
	return r
}

// addDemand fills in a metric's load where it is known. It may come in parts, if the type of the target has changed.
func (r replayer) addDemand(m Metric, demand []float64) {
	for sync, i := range r.scrapes {
		if math.IsNaN(demand[i]) {
			continue
		}
		if r.loads[m] == nil {
			r.loads[m] = slices.Repeat([]float64{math.NaN()}, len(r.scrapes))
		}
		r.loads[m][sync] = demand[i]
	}
}

func (r replayer) isShared(m Metric) bool { return m.isShared() || r.sharesMemory }

func (r replayer) canReplay(s Setup) bool {
	return slices.ContainsFunc(s.metrics, func(m setupMetric) bool { return r.loads[m.measured()] != nil })
}

func (r replayer) run(s Setup) *Outcome {
	replay := controller.Replay{Settings: s.settings, Startup: s.startup, Loads: r.loadsUnder(s)}
	replay.First = r.firstCount(replay)

	outcome := &Outcome{Curve: newCurve()}
	sync := 0
	outcome.Summary = replay.Run(func(step controller.Step) {
		at := r.times[sync]
		outcome.Curve.hold(r.timeline.Interval, Interval{at, at.Add(controller.SyncPeriod)}, float64(step.Count))
		if sync == 0 || outcome.Counts[len(outcome.Counts)-1].Pods != step.Count {
			outcome.Counts = append(outcome.Counts, Count{at, step.Count})
		}
		recorded := r.timeline.recording.scrapes[r.scrapes[sync]].count
		outcome.miss += math.Abs(float64(step.Count-recorded)) / float64(len(r.times))
		sync++
	})
	outcome.Cores = outcome.Pods * s.cores
	return outcome
}

// firstCount returns the recorded count, scaled as the setup would have scaled it before the recording began.
// Otherwise the way from today's count to the overlay's would count as rescales and as time short.
func (r replayer) firstCount(replay controller.Replay) int64 {
	recorded := r.timeline.recording.scrapes[0].count
	restsAt := func(replay controller.Replay) (count int64) {
		const anHour = int(time.Hour / controller.SyncPeriod)
		replay.First = replay.Settings.Bound(recorded)
		replay.Loads = slices.Clone(replay.Loads)
		for i, load := range replay.Loads {
			replay.Loads[i].Demand = slices.Repeat(load.Demand[:1], anHour)
		}
		replay.Run(func(step controller.Step) { count = step.Count })
		return count
	}
	today := controller.Replay{Settings: r.today.settings, Loads: r.loadsUnder(r.today)}
	scaled := float64(recorded) * float64(restsAt(replay)) / float64(restsAt(today))
	return replay.Settings.Bound(int64(math.Round(scaled)))
}

// loadsUnder returns the loads of a setup's metrics. A metric of today's that the setup lacks decides nothing, but
// still tells when the pods are short.
func (r replayer) loadsUnder(s Setup) (loads []controller.Load) {
	metrics := slices.Clone(s.metrics)
	for _, m := range r.today.metrics {
		if !slices.ContainsFunc(metrics, func(own setupMetric) bool { return own.measured() == m.measured() }) {
			m.model.Target = math.MaxInt32
			metrics = append(metrics, m)
		}
	}
	for _, m := range metrics {
		if demand := r.loads[m.measured()]; demand != nil {
			loads = append(loads, controller.Load{
				Metric: m.model, Demand: demand, IsShared: r.isShared(m.Metric),
				Request: m.request, Limit: m.limit, Capacity: r.capacity(m),
			})
		}
	}
	return loads
}

// capacity returns the load above which a pod counts as short: its request of a resource, and for any other metric
// today's target with its tolerance.
func (r replayer) capacity(m setupMetric) float64 {
	if m.isResource() {
		return m.request
	}
	for _, today := range r.today.metrics {
		if today.measured() == m.measured() {
			return today.model.Target * r.today.settings.GrowsAbove()
		}
	}
	return 0
}
