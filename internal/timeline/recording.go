package timeline

import (
	"math"
	"time"

	"github.com/hpafix/hpafix/internal/controller"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A recording is the state of an autoscaler and its workload at each scrape.
type recording struct {
	autoscaler *scaling.Autoscaler
	// settings are today's. The series tell the past bounds and targets, but not the past behavior.
	settings *controller.Settings
	// interval is the usual time between two scrapes.
	interval time.Duration
	scrapes  []scrape
	metrics  []*recordedMetric
	// hasWorkload is false if there are no series about the workload, so that the HPA's status stands in.
	hasWorkload bool
}

// A scrape is what kube-state-metrics showed at one time.
type scrape struct {
	at time.Time
	// count is the workload's spec.replicas. generation rises with each write to its spec, and is 0 if not known.
	count, generation int64
	pods, ready       int64
	isRollingOut      bool

	// hasHPA is false if there was no HPA, as while KEDA is paused. The fields below it are then not set.
	hasHPA   bool
	min, max int64
	// current is the count that the controller found at its last sync, and desired is the one that it left.
	current, desired int64
	isInactive       bool
	// isStatusLater is set if the HPA was scraped after the workload, from another shard of kube-state-metrics.
	isStatusLater bool
}

// hasStatusOfItsTime reports whether the HPA's status is from the same moment as the count.
func (s scrape) hasStatusOfItsTime() bool { return s.hasHPA && !s.isStatusLater }

// A recordedMetric has a value for each scrape. One that is missing is NaN.
type recordedMetric struct {
	Metric
	kind            controller.Kind
	target, reading []float64
	// average is the reading of one pod in cores or bytes, which a utilization has too.
	average []float64
}

// ratio returns the reading at a scrape divided by the target, or NaN.
func (m *recordedMetric) ratio(scrape int) float64 { return m.reading[scrape] / m.target[scrape] }

// record lines the series up.
func (s *seriesSet) record() *recording {
	hpa := hpaOf(s.autoscaler)
	counts := desiredReplicas
	if s.has(specReplicas) {
		counts = specReplicas
	}
	times, interval := s.scrapeTimes(counts)
	r := &recording{autoscaler: s.autoscaler, settings: hpa.Settings(), interval: interval}
	r.hasWorkload = s.has(specReplicas)

	// A status that is older than the count would make the HPA's own change look like another writer's.
	hpaTimes := s.timesFrom(desiredReplicas, times, interval)
	fields := map[field][]float64{}
	for f := specReplicas; f < minReplicas; f++ {
		fields[f] = s.valuesAt(seriesKey{field: f}, times, interval)
	}
	for f := minReplicas; f <= scalingInactive; f++ {
		fields[f] = s.valuesAt(seriesKey{field: f}, hpaTimes, interval)
	}
	var kept []int64
	for i, at := range times {
		// value returns a field, or a fallback where that has no sample.
		value := func(f field, fallback int64) int64 {
			if math.IsNaN(fields[f][i]) {
				return fallback
			}
			return int64(fields[f][i])
		}
		if state := r.readScrape(time.UnixMilli(at), value); state.count >= 0 {
			state.isStatusLater = hpaTimes[i] != at
			r.scrapes = append(r.scrapes, state)
			kept = append(kept, hpaTimes[i])
		}
	}

	for _, m := range s.metrics() {
		asAverage := Metric{Name: m.Name, Container: m.Container, TargetType: scaling.AverageValue}
		r.metrics = append(r.metrics, &recordedMetric{
			Metric:  m,
			kind:    m.kind(hpa),
			target:  s.valuesAt(seriesKey{specTarget, m}, kept, interval),
			reading: s.valuesAt(seriesKey{statusReading, m}, kept, interval),
			average: s.valuesAt(seriesKey{statusReading, asAverage}, kept, interval),
		})
	}
	r.dropStaleReadings()
	return r
}

// readScrape returns a count of -1 if the series do not tell it.
func (r *recording) readScrape(at time.Time, value func(f field, fallback int64) int64) scrape {
	s := scrape{at: at, desired: value(desiredReplicas, -1)}
	s.hasHPA = s.desired >= 0
	s.current = value(currentReplicas, s.desired)
	s.min = value(minReplicas, r.settings.Min)
	s.max = value(maxReplicas, r.settings.Max)
	s.isInactive = value(scalingInactive, 0) == 1

	switch {
	case r.hasWorkload:
		s.count = value(specReplicas, -1)
	case s.isInactive: // The controller then leaves desiredReplicas as it was.
		s.count = s.current
	default:
		s.count = s.desired
	}
	s.generation = value(generation, 0)
	s.pods = value(statusReplicas, s.count)
	s.ready = value(readyReplicas, s.count)
	s.isRollingOut = value(updatedReplicas, s.pods) < s.pods
	return s
}

// dropStaleReadings removes those that a controller before Kubernetes 1.29 keeps while it computes none.
func (r *recording) dropStaleReadings() {
	for i, s := range r.scrapes {
		if !s.isInactive {
			continue
		}
		for _, m := range r.metrics {
			m.reading[i] = math.NaN()
			m.average[i] = math.NaN()
		}
	}
}

// longestPause is the most time between two scrapes that is no gap. A scrape that is lost now and then is common.
func (r *recording) longestPause() time.Duration { return max(r.interval*5/2, 90*time.Second) }

// followsGap reports whether nothing is known of the time before a scrape.
func (r *recording) followsGap(i int) bool {
	return i == 0 || r.scrapes[i].at.Sub(r.scrapes[i-1].at) > r.longestPause()
}

// heldFor returns the time for which a scrape stands: until the next one, or for one interval before a gap.
func (r *recording) heldFor(i int, whole Interval) Interval {
	held := Interval{r.scrapes[i].at, whole.To}
	if i+1 < len(r.scrapes) {
		held.To = r.scrapes[i+1].at
	}
	if held.Length() > r.longestPause() {
		held.To = held.From.Add(r.interval)
	}
	return held
}

// readFrom returns the fewest and the most pods over which a metric's reading at a scrape may be the mean. The reading
// is older than the scrape, and cpu leaves out the pods that have only just become ready.
func (r *recording) readFrom(m *recordedMetric, i int) (fewest, most int64) {
	now := r.scrapes[i]
	fewest = min(m.serving(now), now.current)
	most = m.serving(now)
	if m.kind == controller.Total { // The controller divides a total by the pods that it finds at its sync.
		return fewest, max(most, now.current)
	}
	const oldest = 25 * time.Second
	for ; !r.followsGap(i) && now.at.Sub(r.scrapes[i].at) < oldest; i-- {
		fewest = min(fewest, m.serving(r.scrapes[i-1]))
		most = max(most, m.serving(r.scrapes[i-1]))
	}
	return fewest, most
}

// serving returns the pods that the metric counts at a scrape.
func (m *recordedMetric) serving(s scrape) int64 {
	if m.kind == controller.Total || !m.isShared() {
		return s.pods
	}
	return s.ready
}
