package suggest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hpafix/hpafix/internal/controller"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/usage"
)

// An Advice is the suggestions for one autoscaler, and their price. It keeps no series.
type Advice struct {
	Autoscaler  *scaling.Autoscaler
	Suggestions []*Suggestion
	// Today and New are what the history comes to under today's requests, and under all that is suggested.
	Today, New Forecast
	// Tuning is nil unless the autoscaler is to get an overlay too.
	Tuning *Tuning
	// Outline is the highest cpu of all pods in each of some equal periods.
	Outline []float64
	// Caveats are whole sentences.
	Caveats []string

	// settings are the autoscaler's, with a tuning that is in force.
	settings *controller.Settings
}

// Options say what Advise may suggest.
type Options struct {
	// Nodes is empty if they are not known.
	Nodes []usage.Node
	// Calm allows more cores to be spent on a restless workload, for fewer rescales.
	Calm bool
	// Running is the autoscaler in the cluster, if the one to size for takes its place.
	Running *scaling.Autoscaler
}

// Advise sizes the Sizable metrics of an autoscaler.
func Advise(a *scaling.Autoscaler, history *usage.History, o Options) *Advice {
	advice := &Advice{Autoscaler: a, settings: a.Settings()}
	if o.Calm {
		advice.repeatTuning(cmp.Or(o.Running, a))
	}
	use := meanUseOf(a.Target().Workload, history)
	for _, m := range Sizable(a) {
		s := measure(a.Target().Workload, m, history)
		s.settings = advice.settings
		s.meanUse = use
		advice.Suggestions = append(advice.Suggestions, s)
	}
	if advice.HasData() {
		advice.sizeRequests(history)
		advice.doubtData(history)
		if o.Calm {
			advice.calm(o.Nodes)
		} else {
			advice.offerCalm()
		}
		advice.checkFit(o.Nodes)
	}
	for _, s := range advice.Suggestions {
		if s.Requests != nil {
			s.noteBetterFixes()
		}
		if s.Metric.Name == scaling.CPU {
			advice.Outline = outline(s.total)
		}
		s.dropSeries()
	}
	return advice
}

// sizeRequests suggests the requests, and replays the history under today's and under those.
func (a *Advice) sizeRequests(history *usage.History) {
	setDemand(a.Suggestions, max(int(history.Step/controller.SyncPeriod), 1))
	isChanged := false
	for _, s := range a.Suggestions {
		if s.Readings > 0 && s.noteUnsized() {
			s.size()
		}
		isChanged = isChanged || s.New != s.Today
	}
	a.Today = forecast(a.settings, a.Suggestions, todaysRequest)
	a.New = a.Today
	if isChanged {
		a.New = forecast(a.settings, a.Suggestions, newRequest)
	}
}

// Load returns that of the metric with the most readings.
func (a *Advice) Load() usage.Load {
	return mostRead(a.Suggestions).Load
}

// PodCores returns the cpu that a whole pod is to request.
func (a *Advice) PodCores() float64 { return podRequest(scaling.CPU, a.Suggestions, newRequest) }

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
		hasCPURequest := s.Metric.Name == scaling.CPU && s.Today > 0
		return hasCPURequest && s.ofPod.Usual > s.target*s.Today*s.settings.GrowsAbove()
	})
	if overloaded {
		a.caveat("The pods were above their target for most of this time. So it shows no quiet load, " +
			"and if they were throttled, the real demand is higher.")
	}
	if !a.replaysAllMetrics() {
		a.caveat("Its other metrics are not replayed, and may ask for more pods.")
	}
}

func (a *Advice) replaysAllMetrics() bool { return len(a.Suggestions) == len(a.Autoscaler.Metrics()) }

func (a *Advice) checkFit(nodes []usage.Node) {
	if fits(a.Suggestions, nodes) {
		return
	}
	size := fmt.Sprintf("a pod of %s and %s",
		scaling.Format(scaling.CPU, podRequest(scaling.CPU, a.Suggestions, newRequest)),
		scaling.Format(scaling.Memory, podRequest(scaling.Memory, a.Suggestions, newRequest)))
	if len(nodes) > 0 {
		a.caveat("WARNING: no node of this cluster can hold %s. Raise the maximum, or add larger nodes.", size)
	} else {
		a.caveat("WARNING: few nodes can hold %s. Check yours, or raise the maximum.", size)
	}
}

// fits reports whether some node can hold a pod with the suggested requests. Unknown nodes are taken to be large.
func fits(metrics []*Suggestion, nodes []usage.Node) bool {
	if len(nodes) == 0 {
		nodes = []usage.Node{{scaling.CPU: 16, scaling.Memory: 64 << 30}}
	}
	cores := podRequest(scaling.CPU, metrics, newRequest)
	memory := podRequest(scaling.Memory, metrics, newRequest)
	return slices.ContainsFunc(nodes, func(n usage.Node) bool {
		return n[scaling.CPU] >= cores && n[scaling.Memory] >= memory
	})
}
