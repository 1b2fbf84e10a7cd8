// Package suggest sizes requests from measured use, and prices its advice on the model of the controller.
package suggest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hpafix/hpafix/internal/controller"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/usage"
)

// A Suggestion sizes the requests that one Utilization metric divides by. Amounts are in cores or bytes.
//
// Under a working HPA each pod's use stays near the threshold, so to measure it
// would only give today's request back. cpu is therefore sized from the total of all pods.
type Suggestion struct {
	Metric scaling.Metric
	// Load is that of all pods for cpu, and of the largest pod for memory.
	usage.Load
	// Today and New are what a pod requests, as the metric counts it. Today is 0 if a request is missing.
	Today, New float64
	// Requests holds an amount for each container that is to state one.
	Requests map[string]string
	// Serves is set if today's requests do the job, and so are what Requests holds.
	Serves bool
	// Reason says why they change, if they do.
	Reason string
	// Caveats are whole sentences.
	Caveats []string

	workload *scaling.Workload
	settings *controller.Settings
	target   float64 // a fraction
	// use is by container, and total is their sum.
	use   map[string]usage.Series
	total usage.Series
	// loads has each container's percentiles and mean.
	loads map[string]usage.Load
	// amounts is the total at each reading, and demand is the same at each sync of the controller.
	amounts, demand []float64
	// ofPod is the load of the busiest pod.
	ofPod   usage.Load
	ceiling ceiling
	// isCapped is set if the request would be larger if the pods could use more.
	isCapped bool
	// meanUse is of the whole workload, whatever the metric counts.
	meanUse meanUse
	// burst is the most cpu that starting pods have used beyond their share of the load.
	burst float64
}

// Sizable returns the Utilization metrics of an autoscaler whose pods can be seen.
func Sizable(a *scaling.Autoscaler) []scaling.Metric {
	w := a.Target().Workload
	hasTemplate := w != nil && w.Template != nil
	return slices.DeleteFunc(slices.Clone(a.Metrics()), func(m scaling.Metric) bool {
		_, isPercent := m.Percent()
		if !isPercent || !m.IsCPUOrMemory() {
			return true
		}
		return !hasTemplate || len(w.Counted(m.Container)) == 0
	})
}

// measure returns a Suggestion with the use and today's request, which is not yet sized.
func measure(w *scaling.Workload, m scaling.Metric, history *usage.History) *Suggestion {
	percent, _ := m.Percent()
	s := &Suggestion{Metric: m, workload: w, target: float64(percent) / 100}
	s.use = history.Of(s.workload, usage.PodMemory)
	if m.Name == scaling.CPU {
		s.readCPU(history)
	}
	s.loads = map[string]usage.Load{}
	for name, use := range s.use {
		s.loads[name] = use.Load(history.Step)
	}
	s.total = s.sum(s.use)
	s.Load = s.total.Load(history.Step)
	if stated, complete := s.workload.Resources(m.Name).Total(scaling.Requests, m.Container); complete {
		s.Today = stated.AsApproximateFloat64() + s.requestOf(isInjected)
	}
	s.New = s.Today
	return s
}

// readCPU leaves out the burst with which pods start, since that is no load.
func (s *Suggestion) readCPU(history *usage.History) {
	ofPod, settled := history.Of(s.workload, usage.PodCPU), history.Of(s.workload, usage.SettledCPU)
	s.use, s.ofPod, s.ceiling = map[string]usage.Series{}, s.sum(ofPod).Load(history.Step), s.findCeiling(ofPod)
	for name, total := range history.Of(s.workload, usage.TotalCPU) {
		s.use[name] = maps.Clone(total)
		if len(settled[name]) == 0 {
			continue
		}
		for at, use := range total {
			if calm, hasOldPod := settled[name][at]; !hasOldPod {
				delete(s.use[name], at)
			} else if calm < use {
				s.use[name][at], s.burst = calm, max(s.burst, use-calm)
			}
		}
	}
}

// Threshold returns the use of one pod at which the autoscaler is on target, with the new requests.
func (s *Suggestion) Threshold() float64 { return s.target * s.New }

func (s *Suggestion) caveat(format string, args ...any) {
	s.Caveats = append(s.Caveats, fmt.Sprintf(format, args...))
}

func (s *Suggestion) format(amount float64) string { return scaling.Format(s.Metric.Name, amount) }

// dropSeries frees the history, so that a whole cluster's is never held at once.
func (s *Suggestion) dropSeries() {
	s.use = nil
	s.total = nil
	s.amounts = nil
	s.demand = nil
}
