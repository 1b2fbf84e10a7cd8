package suggest

import (
	"fmt"
	"slices"
	"time"

	"github.com/hpafix/hpafix/internal/controller"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/usage"
)

// An Advice is the suggestions for one autoscaler, and their price. It keeps no series.
type Advice struct {
	Autoscaler  *scaling.Autoscaler
	Suggestions []*Suggestion
	// Today and New are what the history comes to under each set of requests.
	Today, New Forecast
	// Outline is the highest cpu of all pods in each of some equal periods.
	Outline []float64
	// Caveats are whole sentences.
	Caveats []string
}

// Advise sizes the Sizable metrics of an autoscaler. nodes is empty if they are not known.
func Advise(a *scaling.Autoscaler, history *usage.History, nodes []usage.Node) *Advice {
	advice := &Advice{Autoscaler: a}
	for _, m := range Sizable(a) {
		advice.Suggestions = append(advice.Suggestions, measure(a, m, history))
	}
	if advice.HasData() {
		setDemand(advice.Suggestions, max(int(history.Step/controller.SyncPeriod), 1))
		for _, s := range advice.Suggestions {
			if s.Readings > 0 && s.nameUnsized() {
				s.size()
			}
		}
		advice.Today = forecast(a.Settings(), advice.Suggestions, todays)
		advice.New = forecast(a.Settings(), advice.Suggestions, suggested)
		advice.doubtData(history)
		advice.calm()
		advice.checkFit(nodes, usage.Node{
			scaling.CPU: podRequest(scaling.CPU, advice.Suggestions, suggested), scaling.Memory: podRequest(scaling.Memory, advice.Suggestions, suggested),
		})
	}
	for _, s := range advice.Suggestions {
		if s.Metric.Name == scaling.CPU {
			advice.Outline = outline(s.total)
		}
		s.use, s.total, s.demand = nil, nil, nil
	}
	return advice
}

// Load returns that of the metric with the most readings.
func (a *Advice) Load() usage.Load {
	return slices.MaxFunc(a.Suggestions, func(s, other *Suggestion) int { return s.Readings - other.Readings }).Load
}

// HasData reports whether anything was measured.
func (a *Advice) HasData() bool { return a.Load().Readings > 0 }

func outline(s usage.Series) []float64 {
	times := s.Times()
	highest := make([]float64, min(len(times), 240))
	for i, at := range times {
		column := i * len(highest) / len(times)
		highest[column] = max(highest[column], s[at])
	}
	return highest
}

func (a *Advice) caveat(format string, args ...any) {
	a.Caveats = append(a.Caveats, fmt.Sprintf(format, args...))
}

func (a *Advice) doubtData(history *usage.History) {
	load := a.Load()
	if !load.IsSample() && load.Covered < history.Period/2 {
		a.caveat("There are readings for only %.0f%% of the period.",
			100*load.Covered.Seconds()/history.Period.Seconds())
	}
	overloaded := slices.ContainsFunc(a.Suggestions, func(s *Suggestion) bool {
		return s.Metric.Name == scaling.CPU && s.Today > 0 && s.ofPod.Usual > s.target*s.Today*s.settings.GrowsAbove()
	})
	if overloaded {
		a.caveat("The pods were above their target for most of this time. So it shows no quiet load, " +
			"and if they were throttled, the real demand is higher.")
	}
	if len(a.Suggestions) < len(a.Autoscaler.Metrics()) {
		a.caveat("Its other metrics are not replayed, and may ask for more pods.")
	}
}

// calm shows the overlay for a count that would be restless under the new requests too.
func (a *Advice) calm() {
	const often, window = 48, 30 * time.Minute
	daily := float64(a.New.Rescales) / (a.Load().Covered.Hours() / 24)
	if a.Load().IsSample() || daily < often || a.Autoscaler.Settings().Down.Window >= window {
		return
	}
	a.caveat("The count would change about %.0f times a day. This overlay makes it wait longer before it shrinks:",
		daily)
	a.caveat("  %s", a.Autoscaler.Overlay(a.Autoscaler.Behavior().Get("scaleDown", "stabilizationWindowSeconds"),
		int64(window.Seconds())))
}

func (a *Advice) checkFit(nodes []usage.Node, pod usage.Node) {
	holds := func(n usage.Node) bool {
		return n[scaling.CPU] >= pod[scaling.CPU] && n[scaling.Memory] >= pod[scaling.Memory]
	}
	size := fmt.Sprintf("a pod of %s and %s", scaling.Format(scaling.CPU, pod[scaling.CPU]),
		scaling.Format(scaling.Memory, pod[scaling.Memory]))
	switch large := (usage.Node{scaling.CPU: 16, scaling.Memory: 64 << 30}); {
	case len(nodes) > 0 && !slices.ContainsFunc(nodes, holds):
		a.caveat("WARNING: no node of this cluster can hold %s. Raise the maximum, or add larger nodes.", size)
	case len(nodes) == 0 && !holds(large):
		a.caveat("WARNING: few nodes can hold %s. Check yours, or raise the maximum.", size)
	}
}
