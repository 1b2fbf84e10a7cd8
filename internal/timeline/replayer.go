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
	syncTimes    []time.Time
	// scrapeOfSync has the index of the scrape before each sync.
	scrapeOfSync []int
	// loads has each metric's demand at the syncs. A metric without any reading has no entry.
	loads map[Metric][]float64
}

func newReplayer(t *Timeline, today Setup, sharesMemory bool) replayer {
	r := replayer{timeline: t, today: today, sharesMemory: sharesMemory, loads: map[Metric][]float64{}}
	r.syncTimes, r.scrapeOfSync = t.recording.syncTimes(t.Interval)
	requests := map[Metric]float64{}
	for _, m := range today.metrics {
		requests[m.withoutTargetType()] = m.request
	}
	for _, m := range t.recording.metrics {
		measured := m.withoutTargetType()
		r.addDemand(measured, t.recording.demandOf(m, r.isShared(m.Metric), requests[measured]))
	}
	return r
}

// addDemand fills in a metric's load where it is known. It may come in parts, if the type of the target has changed.
func (r replayer) addDemand(m Metric, demand []float64) {
	for sync, i := range r.scrapeOfSync {
		if math.IsNaN(demand[i]) {
			continue
		}
		if r.loads[m] == nil {
			r.loads[m] = slices.Repeat([]float64{math.NaN()}, len(r.scrapeOfSync))
		}
		r.loads[m][sync] = demand[i]
	}
}

func (r replayer) isShared(m Metric) bool { return m.isShared() || r.sharesMemory }

func (r replayer) canReplay(s Setup) bool {
	return slices.ContainsFunc(s.metrics, func(m setupMetric) bool { return r.loads[m.withoutTargetType()] != nil })
}

func (r replayer) run(s Setup) *Outcome {
	replay := controller.Replay{Settings: s.settings, Startup: s.startup, Loads: r.loadsUnder(s)}
	replay.First = r.firstCount(replay)

	outcome := &Outcome{Curve: newCurve()}
	sync := 0
	outcome.Summary = replay.Run(func(step controller.Step) {
		at := r.syncTimes[sync]
		outcome.Curve.hold(r.timeline.Interval, Interval{at, at.Add(controller.SyncPeriod)}, float64(step.Count))
		if sync == 0 || outcome.Counts[len(outcome.Counts)-1].Pods != step.Count {
			outcome.Counts = append(outcome.Counts, Count{at, step.Count})
		}
		recorded := r.timeline.recording.scrapes[r.scrapeOfSync[sync]].count
		outcome.miss += math.Abs(float64(step.Count-recorded)) / float64(len(r.syncTimes))
		sync++
	})
	outcome.Cores = outcome.Pods * s.cores
	return outcome
}

// firstCount returns the recorded count, scaled as the setup would have scaled it before the recording began.
// Otherwise the way from today's count to the overlay's would count as rescales and as time short.
func (r replayer) firstCount(replay controller.Replay) int64 {
	recorded := r.timeline.recording.scrapes[0].count
	replay.First = replay.Settings.Bound(recorded)
	today := controller.Replay{
		Settings: r.today.settings, First: r.today.settings.Bound(recorded), Loads: r.loadsUnder(r.today),
	}
	scaled := float64(recorded) * float64(replay.RestingCount()) / float64(today.RestingCount())
	return replay.Settings.Bound(int64(math.Round(scaled)))
}

// loadsUnder returns the loads of a setup's metrics. A metric of today's that the setup lacks decides nothing, but
// still tells when the pods are short.
func (r replayer) loadsUnder(s Setup) (loads []controller.Load) {
	metrics := slices.Clone(s.metrics)
	for _, m := range r.today.metrics {
		isSame := func(own setupMetric) bool { return own.withoutTargetType() == m.withoutTargetType() }
		if !slices.ContainsFunc(metrics, isSame) {
			const neverReached = math.MaxInt32
			m.model.Target = neverReached
			metrics = append(metrics, m)
		}
	}
	for _, m := range metrics {
		if demand := r.loads[m.withoutTargetType()]; demand != nil {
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
		if today.withoutTargetType() == m.withoutTargetType() {
			return today.model.Target * r.today.settings.GrowsAbove()
		}
	}
	return 0
}
