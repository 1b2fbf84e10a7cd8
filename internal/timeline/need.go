package timeline

import (
	"math"

	"github.com/hpafix/hpafix/internal/controller"
)

// A need is the count that one reading asks for.
type need struct {
	metric *recordedMetric
	// i is the index of the scrape.
	i     int
	count int64
}

func (n need) ratio() float64 { return n.metric.ratio(n.i) }

func (n need) reading() string { return n.metric.Format(n.metric.reading[n.i]) }

// needAt returns what a reading asks for if it is the mean over some pods.
// The window keeps a need above the maximum, so it is the step's own maximum that limits it.
func (s step) needAt(m *recordedMetric, i int, pods int64) need {
	count := s.settings.Wants(pods, m.ratio(i))
	return need{metric: m, i: i, count: min(count, s.after.max)}
}

// heldByWindow returns the highest need that the scale-down window surely still held when the step was taken.
func (s step) heldByWindow() (highest need) {
	// Today's window may be longer than it was then, so take at most the default.
	window := min(s.settings.Down.Window, controller.Defaults(1, 1).Down.Window)
	since := s.after.at.Add(controller.SyncPeriod - window)
	for i := s.i - 1; s.scrapes[i].at.After(since); i-- {
		for _, m := range s.metrics {
			if math.IsNaN(m.ratio(i)) {
				continue
			}
			fewest, _ := s.readFrom(m, i)
			if n := s.needAt(m, i, fewest); n.count > highest.count {
				highest = n
			}
		}
		if s.followsGap(i) {
			break
		}
	}
	return highest
}
