package timeline

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// timeline tells all that a recording shows.
func (r *recording) timeline(whole Interval) *Timeline {
	t := &Timeline{
		Autoscaler: r.autoscaler, Settings: describe(r.autoscaler), Source: FromSeries, Interval: whole, recording: r,
		Pods: newCurve(), Min: newCurve(), Max: newCurve(),
	}
	t.Changes = join(r.steps())
	t.Periods = append(r.periods(whole, AtMaximum), r.periods(whole, NoMetric)...)
	t.Gaps = r.gaps(whole)
	for i, s := range r.scrapes {
		held := r.heldFor(i, whole)
		t.Pods.hold(whole, held, float64(s.count))
		if s.hasHPA {
			t.Min.hold(whole, held, float64(s.min))
			t.Max.hold(whole, held, float64(s.max))
		}
	}
	// A count that lasted for less than a scrape belongs in the curve too.
	for _, c := range t.Changes {
		t.Pods.hold(whole, Interval{c.Until, c.Until}, float64(c.To))
	}
	for _, m := range r.decidingMetrics(t.Changes) {
		t.Readings = append(t.Readings, r.curveOf(m, whole))
	}

	if !r.hasWorkload {
		t.Notes = append(t.Notes, fmt.Sprintf("There are no series about %s, so the count is that of the HPA's "+
			"status. That shows no rollouts, and hides some changes by other writers.", r.autoscaler.Target()))
	}
	if len(t.Readings) == 0 && t.TimeIn(NoMetric) == 0 {
		t.Notes = append(t.Notes, "The series have no readings of its metrics, so many causes are unknown.")
	}
	if r.interval > 2*time.Minute-time.Second {
		t.Notes = append(t.Notes, fmt.Sprintf("It is scraped only every %s, so short changes and causes are lost.",
			Brief(r.interval)))
	}
	return t
}

func (r *recording) gaps(whole Interval) (gaps []Interval) {
	known := whole.From
	for i, s := range r.scrapes {
		if r.followsGap(i) && s.at.Sub(known) > r.longestPause()-r.interval {
			gaps = append(gaps, Interval{known, s.at})
		}
		known = r.heldFor(i, whole).To
	}
	if known.Before(whole.To) {
		gaps = append(gaps, Interval{known, whole.To})
	}
	return gaps
}

func (r *recording) isIn(state State, s scrape) bool {
	switch {
	case !s.hasHPA:
		return false
	case state == AtMaximum:
		return s.count >= s.max
	case isKEDAsIdleCount(r.autoscaler, s.count), isKEDAsIdleCount(r.autoscaler, s.current):
		// The HPA is inactive while KEDA holds the workload at zero, which is no fault.
		return false
	}
	return s.isInactive
}

// periods returns the times in a state. One ends at a gap.
func (r *recording) periods(whole Interval, state State) (periods []Period) {
	for first := 0; first < len(r.scrapes); first++ {
		if !r.isIn(state, r.scrapes[first]) {
			continue
		}
		last := first
		for r.continuesIn(state, last+1) {
			last++
		}
		period := Period{Interval: Interval{r.scrapes[first].at, r.heldFor(last, whole).To}, State: state}
		switch s := r.scrapes[last]; {
		case state == NoMetric && s.count == 0:
			period.Detail = "since 0 replicas switch an HPA off"
		case state == AtMaximum && s.min == s.max:
			period.IsIntended = true
			period.Detail = "which is also the minimum"
		case state == AtMaximum:
			period.Detail = r.describePeak(first, last)
		}
		periods = append(periods, period)
		first = last
	}
	return periods
}

func (r *recording) continuesIn(state State, i int) bool {
	if i == len(r.scrapes) || r.followsGap(i) {
		return false
	}
	return r.isIn(state, r.scrapes[i])
}

// describePeak gives the highest reading among some scrapes at the maximum. It passes over the readings that were
// taken from fewer pods, on the way there.
func (r *recording) describePeak(first, last int) (detail string) {
	highest := 0.0
	for _, m := range r.metrics {
		for i := first; i <= last; i++ {
			fewest, most := r.readFrom(m, i)
			if fewest == most && m.ratio(i) > highest {
				highest = m.ratio(i)
				detail = fmt.Sprintf("with %s up to %s", m, m.Format(m.reading[i]))
			}
		}
	}
	return detail
}

// decidingMetrics returns the metric that was nearest to its target for longest, and any other that changed the count.
func (r *recording) decidingMetrics(changes []Change) (deciding []*recordedMetric) {
	scrapesLed := map[*recordedMetric]int{}
	for i := range r.scrapes {
		if m := r.highestAt(i); m != nil {
			scrapesLed[m]++
		}
	}
	if len(scrapesLed) == 0 {
		return nil
	}
	longest := slices.MaxFunc(r.metrics, func(a, b *recordedMetric) int { return scrapesLed[a] - scrapesLed[b] })
	for _, m := range r.metrics {
		hasDecided := slices.ContainsFunc(changes, func(c Change) bool { return c.Metric == m.Name })
		if m == longest || hasDecided {
			deciding = append(deciding, m)
		}
	}
	return deciding
}

// highestAt returns the metric with the highest ratio to its target at a scrape, or nil if none has a reading.
func (r *recording) highestAt(i int) (highest *recordedMetric) {
	for _, m := range r.metrics {
		if math.IsNaN(m.ratio(i)) {
			continue
		}
		if highest == nil || m.ratio(i) > highest.ratio(i) {
			highest = m
		}
	}
	return highest
}

func (r *recording) curveOf(m *recordedMetric, whole Interval) ReadingCurve {
	curve := ReadingCurve{Metric: m.Metric, Reading: newCurve(), Target: newCurve()}
	for i := range r.scrapes {
		curve.Reading.hold(whole, r.heldFor(i, whole), m.reading[i])
		curve.Target.hold(whole, r.heldFor(i, whole), m.target[i])
	}
	return curve
}
