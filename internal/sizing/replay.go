package sizing

import (
	"math"
	"slices"

	"github.com/hpafix/hpafix/internal/scaling"
)

// A Forecast is what a history comes to under some requests.
type Forecast struct {
	// Pods is the mean count, and Fewest and Most are its range.
	Pods         float64
	Fewest, Most int64
	// Cores and Memory are what the pods reserve, on average.
	Cores, Memory float64
	// AtMaximum is a fraction of the time.
	AtMaximum float64

	// rescales is too rough to show, and good enough to compare.
	rescales float64
}

// replay lets the controller come to rest at each reading. It knows nothing of pods that start slowly.
func replay(c scaling.Controller, count int64, metrics []*Suggestion, request func(*Suggestion) float64) Forecast {
	times := slices.MaxFunc(metrics, func(a, b *Suggestion) int { return a.Readings - b.Readings }).total.times()
	f := Forecast{Fewest: math.MaxInt64}
	for _, at := range times {
		before := count
		count = c.RestsAt(count, func(count int64) (highest float64) {
			for _, s := range metrics {
				highest = max(highest, s.ratio(at, count, request(s)))
			}
			return highest
		})
		f.Pods += float64(count) / float64(len(times))
		f.Fewest, f.Most = min(f.Fewest, count), max(f.Most, count)
		if count != before {
			f.rescales++
		}
		if count == c.Max {
			f.AtMaximum += 1 / float64(len(times))
		}
	}
	return f
}

func (s *Suggestion) ratio(at, count int64, request float64) float64 {
	use, isRead := s.total[at]
	switch {
	case request == 0: // a metric that fails holds the count
		return 1
	case s.Metric.Name == scaling.Memory:
		return min(use, s.trustedPeak()) / (s.target * request)
	case !isRead:
		return 0
	}
	return use / float64(count) / (s.target * request)
}
