package suggest

import (
	"cmp"
	"slices"

	"github.com/hpafix/hpafix/internal/controller"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/usage"
)

// A Forecast is what a history comes to under some requests and settings. The readings are means of five minutes,
// which hide short spikes. So its Rescales are too few, and serve only to compare.
type Forecast struct {
	controller.Summary
	// Cores and Memory are what the pods reserve, on average. A container without a request counts with what it uses.
	Cores, Memory float64
	// UnrequestedCores and UnrequestedMemory are the parts that such containers use.
	UnrequestedCores, UnrequestedMemory float64
}

// Cost returns the reserved cores, or the pods if those request no cpu.
func (f Forecast) Cost() float64 { return cmp.Or(f.ReservedCores(), f.Pods) }

// ReservedCores returns the cores without those that are only used.
func (f Forecast) ReservedCores() float64 { return f.Cores - f.UnrequestedCores }

// A requestFor gives the request of one pod for each metric, or 0 where it is missing.
type requestFor func(*Suggestion) float64

func todaysRequest(s *Suggestion) float64 { return s.Today }

func newRequest(s *Suggestion) float64 { return s.New }

// forecast replays the history of one workload's metrics.
func forecast(settings *controller.Settings, metrics []*Suggestion, request requestFor) Forecast {
	w := metrics[0].workload
	replay := controller.Replay{Settings: *settings, Startup: w.Startup(), First: settings.Min}
	for _, s := range metrics {
		replay.Loads = append(replay.Loads, s.load(request(s)))
		// While a metric fails, the count never falls from the running one.
		if request(s) == 0 {
			running, _ := w.Replicas().Int()
			replay.First = settings.Bound(running)
		}
	}
	// The way to the first reading's count would look like rescales.
	replay.First = replay.RestingCount()

	f := Forecast{Summary: replay.Run(nil)}
	f.UnrequestedCores = unrequestedUse(scaling.CPU, metrics, request)
	f.UnrequestedMemory = f.Pods * unrequestedUse(scaling.Memory, metrics, request)
	f.Cores = f.Pods*podRequest(scaling.CPU, metrics, request) + f.UnrequestedCores
	f.Memory = f.Pods*podRequest(scaling.Memory, metrics, request) + f.UnrequestedMemory
	return f
}

// load returns the metric's history as the model takes it.
func (s *Suggestion) load(request float64) controller.Load {
	load := controller.Load{Metric: s.Metric.Model(), Demand: s.demand, Request: request}
	if s.Metric.Name == scaling.CPU {
		load.IsShared = true
		load.Limit = s.limit()
	}
	return load
}

// limit returns the most cpu that the limits let a pod use, or 0 if they set no bound.
func (s *Suggestion) limit() (total float64) {
	if s.ceiling.isLimit {
		return s.ceiling.ofPod
	}
	for _, c := range s.counted() {
		limit, _ := c.resources.Limit(c.Container)
		if limit.IsZero() {
			return 0
		}
		total += limit.AsApproximateFloat64()
	}
	return total
}

// A meanUse has, by resource and container, the mean cpu of all pods and the mean memory of one.
type meanUse map[string]map[string]float64

func meanUseOf(w *scaling.Workload, history *usage.History) meanUse {
	use := meanUse{}
	for _, measure := range []usage.Measure{usage.TotalCPU, usage.PodMemory} {
		use[measure.Resource] = map[string]float64{}
		for container, series := range history.Of(w, measure) {
			use[measure.Resource][container] = series.Load(history.Step).Mean
		}
	}
	return use
}

// unrequestedUse adds up the mean use of the containers that have no request for a resource.
func unrequestedUse(resource string, metrics []*Suggestion, request requestFor) (total float64) {
	w := metrics[0].workload
	resources := w.Resources(resource)
	if resources.HasPodLevel() {
		return 0
	}
	for _, c := range w.Counted("") {
		stated, _ := resources.Request(c)
		getsOne := slices.ContainsFunc(metrics, func(s *Suggestion) bool {
			isSized := s.Metric.Name == resource && request(s) != s.Today
			return isSized && s.Requests[c.Name] != ""
		})
		if stated.IsZero() && !getsOne {
			total += metrics[0].meanUse[resource][c.Name]
		}
	}
	return total
}

// podRequest returns what a whole pod requests of a resource.
func podRequest(resource string, metrics []*Suggestion, request requestFor) float64 {
	stated, _ := metrics[0].workload.Resources(resource).Total(scaling.Requests, "")
	total := stated.AsApproximateFloat64()
	for _, s := range metrics {
		switch {
		case s.Metric.Name != resource || request(s) == 0:
		case s.Metric.Container == "":
			return request(s)
		default:
			total += request(s) - s.Today
		}
	}
	return total
}
