package suggest

import (
	"cmp"
	"math"

	"github.com/hpafix/hpafix/internal/controller"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Forecast is what a history comes to under some requests and settings. The readings are means of five minutes,
// which hide short spikes. So its Rescales and Short are too low, and serve only to compare.
type Forecast struct {
	controller.Summary
	// Cores and Memory are what the pods reserve, on average. A container without a request counts with what it uses.
	Cores, Memory float64
	// UnrequestedCores and UnrequestedMemory are the parts that such containers use.
	UnrequestedCores, UnrequestedMemory float64
}

// Cost returns the reserved cores, or the pods if those request no cpu.
func (f Forecast) Cost() float64 { return cmp.Or(f.Cores, f.Pods) }

// A requestFor gives the request of one pod for each metric, or 0 where it is missing.
type requestFor func(*Suggestion) float64

func todays(s *Suggestion) float64 { return s.Today }

func suggested(s *Suggestion) float64 { return s.New }

// forecast replays the history of one workload's metrics.
func forecast(settings *controller.Settings, metrics []*Suggestion, request requestFor) Forecast {
	w := metrics[0].workload
	replay := controller.Replay{Settings: *settings, Startup: w.Startup(), First: firstCount(settings, metrics, request)}
	for _, s := range metrics {
		replay.Loads = append(replay.Loads, s.load(request(s)))
	}
	f := Forecast{Summary: replay.Run(nil)}
	for _, s := range metrics {
		switch {
		case request(s) > 0:
		case s.Metric.Name == scaling.CPU:
			f.UnrequestedCores += s.unrequestedUse()
		default:
			f.UnrequestedMemory += f.Pods * s.unrequestedUse()
		}
	}
	f.Cores = f.Pods*podRequest(scaling.CPU, metrics, request) + f.UnrequestedCores
	f.Memory = f.Pods*podRequest(scaling.Memory, metrics, request) + f.UnrequestedMemory
	return f
}

// firstCount returns the count that the first reading of cpu needs. Where a request is missing it returns the running
// count, which never falls while a metric fails.
func firstCount(settings *controller.Settings, metrics []*Suggestion, request requestFor) int64 {
	var first int64
	for _, s := range metrics {
		if request(s) == 0 {
			running, _ := s.workload.Replicas().Int()
			return settings.Bound(running)
		}
		if s.Metric.Name == scaling.CPU {
			first = max(first, int64(math.Ceil(s.demand[0]/(s.target*request(s)))))
		}
	}
	return settings.Bound(first)
}

// load returns the metric's history as the model takes it.
func (s *Suggestion) load(request float64) controller.Load {
	load := controller.Load{Metric: s.Metric.Model(), Demand: s.demand, Request: request}
	if s.Metric.Name == scaling.CPU {
		load.IsShared = true
		load.Capacity = request
		if s.ceiling.isLimit {
			load.Limit = s.ceiling.ofPod
		}
	}
	return load
}

// unrequestedUse returns the mean use of the containers that have no request: of all pods for cpu, and of one pod
// for memory.
func (s *Suggestion) unrequestedUse() (total float64) {
	for _, c := range s.counted() {
		if request, _ := c.resources.Request(c.Container); request.IsZero() {
			total += s.loads[c.Name].Mean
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
