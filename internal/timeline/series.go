package timeline

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A seriesSet is the series about one autoscaler and its workload.
type seriesSet struct {
	autoscaler *scaling.Autoscaler
	// copies has every series that tells the same thing. There are several if two programs scrape kube-state-metrics,
	// if that has restarted under another address, or if the reply came in parts.
	copies map[seriesKey][]cluster.Samples
	// clusters has the values of each label that names a cluster.
	clusters map[string][]string
}

// A seriesKey says what a series tells. Only a target and a reading have a metric.
type seriesKey struct {
	field  field
	metric Metric
}

// targetTypes is by the value of the label metric_target_type.
var targetTypes = map[string]scaling.TargetType{
	"utilization": scaling.Utilization, "average": scaling.AverageValue, "value": scaling.Value,
}

func newSeriesSet(a *scaling.Autoscaler) *seriesSet {
	return &seriesSet{autoscaler: a, copies: map[seriesKey][]cluster.Samples{}, clusters: map[string][]string{}}
}

func (s *seriesSet) add(f field, series cluster.Series) {
	if len(series.Samples) == 0 {
		return
	}
	key := seriesKey{field: f}
	if f == specTarget || f == statusReading {
		key.metric = s.metricOf(series.Labels)
	}
	s.copies[key] = append(s.copies[key], series.Samples)
	for _, label := range cluster.ClusterLabels {
		if name := series.Labels[label]; name != "" && !slices.Contains(s.clusters[label], name) {
			s.clusters[label] = append(s.clusters[label], name)
		}
	}
}

// metricOf does not trust the label container alone. Older versions of kube-state-metrics lack it, and Prometheus
// often fills it with the container that it has scraped.
func (s *seriesSet) metricOf(labels map[string]string) Metric {
	m := Metric{Name: labels["metric_name"], TargetType: targetTypes[labels["metric_target_type"]]}
	var containers []string
	for _, today := range hpaOf(s.autoscaler).Metrics() {
		if today.Name == m.Name {
			containers = append(containers, today.Container)
		}
	}
	if slices.Contains(containers, labels["container"]) {
		m.Container = labels["container"]
	} else if len(containers) == 1 {
		m.Container = containers[0]
	}
	return m
}

func (s *seriesSet) has(f field) bool { return len(s.copies[seriesKey{field: f}]) > 0 }

// clusterLabel returns a label by which the series come from several clusters, or "".
func (s *seriesSet) clusterLabel() string {
	for _, label := range cluster.ClusterLabels {
		if len(s.clusters[label]) > 1 {
			return label
		}
	}
	return ""
}

// metrics returns those that had a target at some time.
func (s *seriesSet) metrics() (metrics []Metric) {
	for key := range s.copies {
		if key.field == specTarget {
			metrics = append(metrics, key.metric)
		}
	}
	slices.SortFunc(metrics, func(a, b Metric) int {
		return cmp.Or(cmp.Compare(a.String(), b.String()), cmp.Compare(a.TargetType, b.TargetType))
	})
	return metrics
}

// scrapeTimes returns the times at which a field was sampled, and the usual time between two of them. Where two
// copies cover the same time, it follows one.
func (s *seriesSet) scrapeTimes(f field) (times []int64, interval time.Duration) {
	var pauses []int64
	for _, samples := range s.copies[seriesKey{field: f}] {
		for i, sample := range samples {
			times = append(times, sample.At)
			if i > 0 {
				pauses = append(pauses, sample.At-samples[i-1].At)
			}
		}
	}
	usual := time.Minute.Milliseconds()
	if len(pauses) > 0 {
		slices.Sort(pauses)
		usual = pauses[len(pauses)/2]
	}
	slices.Sort(times)
	distinct := times[:1]
	for _, at := range times[1:] {
		if at-distinct[len(distinct)-1] > usual*9/10 {
			distinct = append(distinct, at)
		}
	}
	return distinct, time.Duration(usual) * time.Millisecond
}

// timesFrom moves each of some times on to a field's next sample, if that comes within an interval.
func (s *seriesSet) timesFrom(f field, times []int64, interval time.Duration) []int64 {
	samples := s.merged(seriesKey{field: f})
	moved := slices.Clone(times)
	for i, at := range times {
		for len(samples) > 0 && samples[0].At < at {
			samples = samples[1:]
		}
		if len(samples) > 0 && samples[0].At < at+interval.Milliseconds() {
			moved[i] = samples[0].At
		}
	}
	return moved
}

// merged returns the samples of all copies of a series, in the order of their times.
func (s *seriesSet) merged(key seriesKey) cluster.Samples {
	samples := slices.Concat(s.copies[key]...)
	slices.SortFunc(samples, func(a, b cluster.Sample) int { return cmp.Compare(a.At, b.At) })
	return samples
}

// valuesAt returns a series' value at each of some times, or NaN where it has no sample within half an interval.
func (s *seriesSet) valuesAt(key seriesKey, times []int64, interval time.Duration) []float64 {
	samples := s.merged(key)
	values := make([]float64, len(times))
	nearest := 0
	for i, at := range times {
		distance := func(sample int) int64 { return max(samples[sample].At-at, at-samples[sample].At) }
		for nearest+1 < len(samples) && distance(nearest+1) <= distance(nearest) {
			nearest++
		}
		values[i] = math.NaN()
		isNear := len(samples) > 0 && distance(nearest) <= interval.Milliseconds()/2
		if isNear && !math.IsInf(samples[nearest].Value, 0) {
			values[i] = samples[nearest].Value
		}
	}
	return values
}
