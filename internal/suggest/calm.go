package suggest

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/hpafix/hpafix/internal/controller"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/usage"
)

const (
	// restlessAbove is the number of replayed rescales a day above which a workload is worth calming.
	restlessAbove = 24
	// budget is the most cores that a tuning may reserve, as a multiple of the plain suggestion's.
	budget = 1.2
	// longBudget applies where the window becomes much longer. It then holds every spike, and next week may have more.
	longBudget = 1.1
	// minRescaleRatio is the least that the plain suggestion's rescales must be, as a multiple of a tuning's.
	minRescaleRatio = 1.25
	// mostCores is the largest pod that is made for the sake of calm.
	mostCores = 8
)

// calmWindows are the scale-down windows to choose from. They are half a minute off the values that charts state.
// Every tuning sets one, so a later run can tell that the budget has been spent, and does not add another fifth.
var calmWindows = []time.Duration{150 * time.Second, 390 * time.Second, 930 * time.Second, 1830 * time.Second}

// MinimumAnnotation notes the minimum that a tuning has raised. A later run repeats only such a minimum, since an
// overlay with the chart's own would undo a later change in the chart.
const MinimumAnnotation = "hpafix/calm-minimum"

// A Tuning is what --calm sets in an autoscaler.
type Tuning struct {
	// Min is 0 if the minimum stays the chart's.
	Min    int64
	Window time.Duration
	// IsInForce is set if the running autoscaler already has these settings.
	IsInForce bool
	// Without is what the history comes to under the plain suggestion, in which a pod requests CoresWithout.
	Without      Forecast
	CoresWithout float64
}

// tuningOf returns what an earlier run has set in an autoscaler, or nil.
func tuningOf(a *scaling.Autoscaler) *Tuning {
	settings := a.Settings()
	if !slices.Contains(calmWindows, settings.Down.Window) {
		return nil
	}
	tuning := &Tuning{Window: settings.Down.Window, IsInForce: true}
	if a.Annotation(MinimumAnnotation).Text() == strconv.FormatInt(settings.Min, 10) {
		tuning.Min = settings.Min
	}
	return tuning
}

// on returns a copy of some settings, with the tuning's in their place.
func (t *Tuning) on(settings *controller.Settings) *controller.Settings {
	tuned := *settings
	tuned.Min = max(settings.Min, t.Min)
	tuned.Down.Window = t.Window
	tuned.HasBehavior = true
	return &tuned
}

// repeatTuning takes over the tuning of the running autoscaler, so that the new overlay can replace the old one.
func (a *Advice) repeatTuning(running *scaling.Autoscaler) {
	a.Tuning = tuningOf(running)
	if a.Tuning == nil {
		return
	}
	// An autoscaler from a file may have other bounds than the running one.
	if a.Tuning.Min < a.settings.Min || a.Tuning.Min >= a.settings.Max {
		a.Tuning.Min = 0
	}
	a.settings = a.Tuning.on(a.settings)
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
	isUntuned := tuningOf(a.Autoscaler) == nil && a.canPrice()
	if isUntuned && a.isRestless() {
		a.caveat("The count would be restless. --calm looks for fewer rescales, at up to a fifth more cores.")
	}
}

// calm tunes a restless autoscaler, or says why it does not.
func (a *Advice) calm(nodes []usage.Node) {
	switch {
	case a.Tuning != nil:
		a.Tuning.Without = a.New
	case !a.canPrice():
		a.caveat("--calm changes nothing, since it cannot replay every metric, and so cannot tell the price.")
	case a.Load().IsSample():
		a.caveat("--calm changes nothing, since it needs 12 hours of history.")
	case !a.isRestless():
		a.caveat("--calm changes nothing, since the count is calm enough.")
	default:
		a.takeBest(a.candidates(nodes))
	}
}

// takeBest takes the candidate that buys the most calm for its price.
func (a *Advice) takeBest(candidates []candidate) {
	plain := candidate{settings: a.settings, metrics: a.Suggestions, forecast: a.New}
	slices.SortStableFunc(candidates, func(c, other candidate) int { return cmp.Compare(a.score(c), a.score(other)) })
	plainWithSpikes := plain.costWithSpikes()
	for _, c := range candidates {
		isCalmer := minRescaleRatio*float64(c.forecast.Rescales) <= float64(plain.forecast.Rescales)
		if !isCalmer || a.score(c) >= a.score(plain) {
			continue
		}
		if c.costWithSpikes() <= c.budget*plainWithSpikes && c.isKeptByNextRun() {
			a.Tuning = c.tuning
			a.Tuning.Without = a.New
			a.Tuning.CoresWithout = a.PodCores()
			a.Suggestions = c.metrics
			a.New = c.forecast
			return
		}
	}
	a.caveat("--calm changes nothing: the count is restless, but nothing within the budget calms it enough.")
}

// score is lower for a better candidate. One rescale a day counts as much as 1% of the plain suggestion's cores.
func (a *Advice) score(c candidate) float64 {
	return a.daily(c.forecast) + 100*c.forecast.Cost()/a.New.Cost()
}
