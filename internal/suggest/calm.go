package suggest

import (
	"cmp"
	"slices"
	"time"

	"github.com/hpafix/hpafix/internal/controller"
	"github.com/hpafix/hpafix/internal/usage"
)

const (
	// restlessAbove is the number of replayed rescales a day above which a workload is worth calming.
	restlessAbove = 24
	// budget is how many times the cores of the plain suggestion a calmer one may reserve.
	budget = 1.2
	// longBudget takes its place from longWindow on. Such a window holds every spike, and next week may have more.
	longBudget = 1.1
	longWindow = 15 * time.Minute
	// leastGain is how many times less often the count must change for a tuning to be worth its price.
	leastGain = 1.25
	// mostCores is the largest pod that is made for the sake of calm.
	mostCores = 8
)

// calmWindows are the scale-down windows to choose from. Every tuning sets one, and so a later run can tell from the
// window that the budget has been spent. Without that, each run would add a fifth to the last. The two short ones are
// values that no chart is likely to state.
var calmWindows = []time.Duration{150 * time.Second, 390 * time.Second, 15 * time.Minute, 30 * time.Minute}

// A Tuning is what --calm sets in an autoscaler.
type Tuning struct {
	Min    int64
	Window time.Duration
	// IsInForce is set if the autoscaler already has these settings.
	IsInForce bool
	// Without is what the history comes to under the plain suggestion.
	Without Forecast
}

// isTuned reports whether the scale-down window is one that an earlier run may have set, or longer than all those.
func (a *Advice) isTuned() bool {
	window := a.Autoscaler.Settings().Down.Window
	return slices.Contains(calmWindows, window) || window > slices.Max(calmWindows)
}

func (a *Advice) isRestless() bool { return !a.Load().IsSample() && a.daily(a.New) > restlessAbove }

// daily returns a forecast's rescales a day.
func (a *Advice) daily(f Forecast) float64 {
	return float64(f.Rescales) * 24 / a.Load().Covered.Hours()
}

// canPrice reports whether the replay has all that decides the count.
func (a *Advice) canPrice() bool {
	return a.replaysAllMetrics() && !slices.ContainsFunc(a.Suggestions, func(s *Suggestion) bool {
		return s.Requests == nil
	})
}

// offerCalm names --calm where that has something to try.
func (a *Advice) offerCalm() {
	if !a.isRestless() || a.isTuned() {
		return
	}
	if a.canPrice() {
		a.caveat("The count would be restless. --calm looks for fewer rescales, at up to a fifth more cores.")
	}
}

// calm tunes a restless autoscaler, or says why it does not.
func (a *Advice) calm(nodes []usage.Node) {
	switch {
	case !a.canPrice():
		a.caveat("--calm changes nothing, since it cannot replay every metric, and so cannot tell the price.")
	case a.isTuned():
		// The overlay repeats the settings, so that it can take the place of the one that brought them.
		a.Tuning = a.tuningOf(a.Autoscaler.Settings())
		a.Tuning.IsInForce = true
	case a.Load().IsSample():
		a.caveat("--calm changes nothing, since it needs 12 hours of history.")
	case !a.isRestless():
		a.caveat("--calm changes nothing, since the count is calm enough.")
	default:
		a.takeBest(a.candidates(nodes))
	}
}

func (a *Advice) tuningOf(settings *controller.Settings) *Tuning {
	return &Tuning{Min: settings.Min, Window: settings.Down.Window, Without: a.New}
}

// takeBest takes the candidate that buys the most calm for its price.
func (a *Advice) takeBest(candidates []candidate) {
	plain := candidate{a.Autoscaler.Settings(), a.Suggestions, a.New}
	slices.SortStableFunc(candidates, func(c, other candidate) int { return cmp.Compare(a.burden(c), a.burden(other)) })
	plainWithSpikes := plain.costWithSpikes()
	for _, c := range candidates {
		isCalmer := leastGain*float64(c.forecast.Rescales) <= float64(plain.forecast.Rescales)
		if !isCalmer || a.burden(c) >= a.burden(plain) {
			continue
		}
		if c.costWithSpikes() <= c.budget()*plainWithSpikes && c.wouldLast() {
			a.Tuning = a.tuningOf(c.settings)
			a.Suggestions = c.metrics
			a.New = c.forecast
			return
		}
	}
	a.caveat("--calm changes nothing: the count is restless, but nothing within the budget calms it enough.")
}

// burden weighs calm against its price: one rescale a day counts as much as one percent of the plain suggestion's cores.
func (a *Advice) burden(c candidate) float64 {
	return a.daily(c.forecast) + 100*c.forecast.Cost()/a.New.Cost()
}
