package suggest

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hpafix/hpafix/internal/controller"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/usage"
)

// A candidate is one way to calm a workload.
type candidate struct {
	tuning   *Tuning
	settings *controller.Settings
	metrics  []*Suggestion
	forecast Forecast
	budget   float64
}

// costWithSpikes replays a load with higher spikes, since the readings have flattened them. A candidate that is
// cheap only without them has been lucky with the rounding to whole pods.
func (c candidate) costWithSpikes() float64 {
	var metrics []*Suggestion
	for _, s := range c.metrics {
		metrics = append(metrics, s.withSpikes())
	}
	return forecast(c.settings, metrics, newRequest).Cost()
}

// isKeptByNextRun reports whether the next run would keep the candidate's requests, and not call them wasteful.
func (c candidate) isKeptByNextRun() bool {
	for _, s := range c.metrics {
		next := *s
		next.settings = c.settings
		next.Today = s.New
		next.Caveats = nil
		next.size()
		if next.New != s.New {
			return false
		}
	}
	return true
}

// candidates replays each size of pod with each minimum and window, and returns those within the budget.
func (a *Advice) candidates(nodes []usage.Node) (affordable []candidate) {
	for _, metrics := range a.podSizes(nodes) {
		for _, least := range a.minimums(metrics) {
			for _, window := range calmWindows {
				if window <= a.settings.Down.Window {
					continue
				}
				c := a.try(metrics, &Tuning{Min: least, Window: window})
				if c.forecast.Cost() > c.budget*a.New.Cost() {
					break // A longer window costs more still.
				}
				affordable = append(affordable, c)
			}
		}
	}
	return affordable
}

func (a *Advice) try(metrics []*Suggestion, tuning *Tuning) candidate {
	c := candidate{tuning: tuning, settings: tuning.on(a.settings), metrics: metrics, budget: budget}
	c.forecast = forecast(c.settings, metrics, newRequest)
	if tuning.Window > a.settings.Down.Window+10*time.Minute {
		c.budget = longBudget
	}
	return c
}

// podSizes returns the suggested requests, and those with half as much cpu again and with twice as much, as far as
// the pods can use them.
func (a *Advice) podSizes(nodes []usage.Node) [][]*Suggestion {
	sizes := [][]*Suggestion{a.Suggestions}
	for _, factor := range []float64{1.5, 2} {
		var metrics []*Suggestion
		for _, s := range a.Suggestions {
			metrics = append(metrics, s.enlarged(factor))
		}
		previous := podRequest(scaling.CPU, sizes[len(sizes)-1], newRequest)
		if podRequest(scaling.CPU, metrics, newRequest) > previous && fits(metrics, nodes) {
			sizes = append(sizes, metrics)
		}
	}
	return sizes
}

// enlarged returns the suggestion with up to some times the cpu, or itself if it can have no more.
func (s *Suggestion) enlarged(factor float64) *Suggestion {
	request := min(factor*s.New, s.largest(), mostCores)
	if s.Metric.Name != scaling.CPU || request < 1.1*s.New {
		return s
	}
	proposed := s.propose(request)
	if s.obstacle(proposed) != "" || proposed.total <= s.New {
		return s
	}
	larger := *s
	larger.Serves = false
	larger.Reason = strings.TrimSpace(s.Reason + " --calm makes the pods larger, so that the count changes less often.")
	larger.accept(proposed)
	return &larger
}

// minimums returns 0 for today's minimum, and the higher counts that are enough for 50% and 75% of the time.
func (a *Advice) minimums(metrics []*Suggestion) []int64 {
	minimums := []int64{0}
	for _, s := range metrics {
		if s.Metric.Name != scaling.CPU {
			continue
		}
		for _, load := range []float64{s.Usual, s.High} {
			// A minimum that reaches the maximum would switch the autoscaler off.
			count := min(int64(math.Ceil(load/s.Threshold())), a.settings.Max-1)
			if count > max(a.settings.Min, slices.Max(minimums)) {
				minimums = append(minimums, count)
			}
		}
	}
	return minimums
}
