package timeline

import (
	"math"
	"time"

	"github.com/hpafix/hpafix/internal/controller"
	"github.com/hpafix/hpafix/internal/scaling"
)

// syncTimes returns the times at which a replay syncs, each with the index of the scrape before it. Gaps are left out.
func (r *recording) syncTimes(whole Interval) (times []time.Time, scrapes []int) {
	var at time.Time
	for i := range r.scrapes {
		held := r.heldFor(i, whole)
		if r.followsGap(i) {
			at = held.From
		}
		for ; at.Before(held.To); at = at.Add(controller.SyncPeriod) {
			times = append(times, at)
			scrapes = append(scrapes, i)
		}
	}
	return times, scrapes
}

// demandOf returns a metric's load at each scrape, or NaN. That is the total over the pods if they share it, and else
// the reading of one. A resource is in cores or bytes; request serves where only its utilization was recorded.
func (r *recording) demandOf(m *recordedMetric, isShared bool, request float64) []float64 {
	demand := make([]float64, len(r.scrapes))
	// next is the demand at the following scrape.
	next := math.NaN()
	for i := len(r.scrapes) - 1; i >= 0; i-- {
		mean := m.reading[i]
		if m.TargetType == scaling.Utilization {
			mean = m.average[i]
			if math.IsNaN(mean) {
				mean = m.reading[i] / 100 * request
			}
		}
		demand[i] = mean
		if !isShared {
			continue
		}
		// While pods come or go, the number behind a mean is uncertain. Of the totals that are possible, take the
		// one nearest to what follows, when the pods have settled.
		fewest, most := r.readFrom(m, i)
		demand[i] = mean * float64(fewest)
		if next > demand[i] {
			demand[i] = min(next, mean*float64(most))
		}
		next = demand[i]
	}
	return demand
}

// withoutTargetType identifies what is measured, which a change of the target does not affect.
func (m Metric) withoutTargetType() Metric { return Metric{Name: m.Name, Container: m.Container} }
