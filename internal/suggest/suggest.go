// Package suggest sizes requests from measured use, and prices its advice on the model of the controller.
package suggest

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/hpafix/hpafix/internal/controller"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/usage"
)

const (
	// growth is how far the busy load may grow before it fills the maximum.
	growth = 2
	// headroom is how far memory may outgrow its peak.
	headroom = 1.2
	// margin keeps idle pods clear of the reading at which they would no longer drain.
	margin = 1.05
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
	// loads sums up use.
	loads map[string]usage.Load
	// demand is the total at each sync of the controller.
	demand []float64
	// ofPod is the load of the busiest pod.
	ofPod   usage.Load
	ceiling ceiling
	// burst is the most cpu that starting pods have used beyond their share of the load.
	burst float64
}

// Sizable returns the Utilization metrics of an autoscaler whose pods can be seen.
func Sizable(a *scaling.Autoscaler) []scaling.Metric {
	w := a.Target().Workload
	return slices.DeleteFunc(slices.Clone(a.Metrics()), func(m scaling.Metric) bool {
		_, isPercent := m.Percent()
		return !isPercent || !m.Measured() || w == nil || w.Template == nil || len(w.Counted(m.Container)) == 0
	})
}

// measure returns a Suggestion with the use and today's request, which is not yet sized.
func measure(a *scaling.Autoscaler, m scaling.Metric, history *usage.History) *Suggestion {
	percent, _ := m.Percent()
	s := &Suggestion{
		Metric: m, workload: a.Target().Workload, settings: a.Settings(), target: float64(percent) / 100,
	}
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

// A container is one that the metric counts.
type container struct {
	scaling.Container
	resources scaling.PodResources
	// isInjected is set if a running pod has it, and the template does not.
	isInjected bool
}

func isInjected(c container) bool { return c.isInjected }

// isFixed is true of a container whose request hpafix cannot set, or has no reading to go by.
func (s *Suggestion) isFixed(c container) bool { return c.isInjected || len(s.use[c.Name]) == 0 }

func (s *Suggestion) counted() (all []container) {
	for _, c := range s.workload.Counted(s.Metric.Container) {
		all = append(all, container{c, s.workload.Resources(s.Metric.Name), false})
	}
	if pod := s.workload.OwnPod(); pod != nil {
		for _, c := range pod.Counted(s.Metric.Container) {
			if len(s.workload.Counted(c.Name)) == 0 {
				all = append(all, container{c, pod.Resources(s.Metric.Name), true})
			}
		}
	}
	return all
}

func (s *Suggestion) requestOf(isAmong func(container) bool) (total float64) {
	for _, c := range s.counted() {
		if request, _ := c.resources.Request(c.Container); isAmong(c) {
			total += request.AsApproximateFloat64()
		}
	}
	return total
}

// nameUnsized names the containers that get no amount, and reports whether the others can be sized without them.
func (s *Suggestion) nameUnsized() (canSize bool) {
	canSize = true
	for _, c := range s.counted() {
		switch _, hasRequest := c.resources.Request(c.Container); {
		case c.isInjected && !hasRequest:
			s.caveat("The injected container %s needs a %s request too, which no overlay can give.", c.Name,
				s.Metric.Name)
		case c.isInjected, !s.isFixed(c):
		case hasRequest:
			s.caveat("Container %s has no readings, so it keeps its request.", c.Name)
		default:
			s.caveat("Container %s has no readings and no request, so nothing is suggested until it has run.", c.Name)
			canSize = false
		}
	}
	return canSize
}

// sum adds up the containers that the metric counts.
func (s *Suggestion) sum(use map[string]usage.Series) usage.Series {
	total := usage.Series{}
	for _, c := range s.counted() {
		for at, amount := range use[c.Name] {
			total[at] += amount
		}
	}
	return total
}

// idle returns the cpu that a pod may use without any load, which more pods do not lower. The least that the
// pods were seen to use is an upper bound. A lone pod's says little, and a whole core is work.
func (s *Suggestion) idle() float64 {
	const likely, conceivable = 0.25, 1
	hadSeveral := s.Quiet > 1.5*s.ofPod.Quiet
	isFlat := s.Usual < 1.05*s.Quiet
	if s.ofPod.Quiet <= conceivable && (hadSeveral || isFlat) && !s.IsSample() {
		return s.ofPod.Quiet
	}
	return min(s.ofPod.Quiet, likely)
}

// ownSize is the cpu threshold that the load asks for, whatever the maximum: idle pods can drain, and a pod grows
// as the root of the load, which balances the price of a spare pod against the number of rescales.
func (s *Suggestion) ownSize() float64 {
	c := s.settings
	return max(margin*s.idle()/c.DrainsAt(), min(math.Sqrt(s.Mean)/2, s.Busy/float64(c.Min)))
}

// needed returns the request of a pod that does the job with room to spare, and the least that does it at all.
func (s *Suggestion) needed() (fresh, least float64) {
	c := s.settings
	if s.Metric.Name == scaling.Memory {
		// Under a target above 100% the request must still hold the peak.
		peak, drains := s.TrustedPeak()/min(s.target, 1), s.Usual/c.DrainsAt()/s.target
		if c.Min == c.Max {
			drains = 0
		}
		return max(headroom*peak, margin*drains), max(peak, drains)
	}
	full := s.Busy / float64(c.Max)
	fresh = max(growth*full, s.ownSize())
	// A working HPA holds each pod near the threshold, which looks like idle use. Pods that were seen to
	// drain are not idle.
	drains := s.idle() / c.DrainsAt()
	if s.Today > 0 && s.ofPod.Quiet <= s.target*s.Today && s.Quiet <= s.Busy/2 {
		drains = 0
	}
	return fresh / s.target, max(headroom*full, drains) / s.target
}

func (s *Suggestion) size() {
	name := s.Metric.Name
	resources := s.workload.Resources(name)
	wanted, least := s.needed()
	if name == scaling.CPU && s.Today >= least { // it works, and so must whatever takes its place
		wanted = max(wanted, min(s.Today, s.Peak/float64(s.settings.Max)/s.target))
	}
	fresh, least := min(wanted, s.largest()), min(least, s.largest()/headroom)
	proposed := resources.Clone()
	for c, amount := range s.split(fresh) {
		proposed.Propose(s.workload.Containers()[c], scaling.Requests, amount)
	}
	total, _ := proposed.Total(scaling.Requests, s.Metric.Container)
	after := total.AsApproximateFloat64() + s.requestOf(isInjected)

	s.Reason = s.faultOfToday(least, after)
	s.Serves = s.Reason == ""
	objection := proposed.Objection()
	switch {
	case s.Serves:
		proposed, after = resources, s.Today
	case objection != "" || resources.HasPodLevel() && s.Metric.Container == "":
		s.caveat("A pod needs %s, but nothing is suggested: %s.", s.format(fresh),
			cmp.Or(objection, "it sets its own resources"))
		return
	case after > s.largest():
		s.caveat("The requests that hpafix cannot set make this threshold unreachable, so nothing is suggested. " +
			"Scale on the application's container alone, with --container.")
		return
	case after < least && name == scaling.Memory:
		s.caveat("A pod needs %s, which its limits do not allow. Raise them to that, or remove the memory metric.",
			s.format(fresh))
	}
	s.New, s.Requests = after, map[string]string{}
	for _, c := range s.counted() {
		// To state what a limit or a LimitRange gives today would roll the pods for nothing.
		isNew := !s.Serves && !s.isFixed(c)
		request, _ := proposed.Request(c.Container)
		if !c.isInjected && (isNew || c.Stated(scaling.Requests, name).IsSet()) {
			s.Requests[c.Name] = request.String()
		}
	}
	s.nameBetterFixes(after < min(wanted, fresh)/1.1 || wanted > s.largest())
}

// faultOfToday says why today's request should give way to another, or returns "".
func (s *Suggestion) faultOfToday(least, other float64) string {
	isCPU := s.Metric.Name == scaling.CPU
	switch {
	case s.Today == 0:
		return "Without a request, the metric is not computed."
	// A sample may simply have missed the load under which the pods use more.
	case s.Today > s.largest()/0.99 && (!s.IsSample() || s.ceiling.isLimit || s.ceiling.isReached):
		return fmt.Sprintf("The pods cannot reach today's threshold, since %s.", s.ceiling)
	case s.Today < least && !isCPU:
		return "Today's request is too small for the peak, or for the count to come down again."
	case s.Today < least && s.target*s.Today*float64(s.settings.Max) < headroom*s.Busy:
		return "With today's request, the busy load fills the maximum."
	case s.Today < least:
		return "With today's request, idle pods keep the count from coming down."
	// A smaller threshold would take the burst of each new pod for load, and add the next.
	case s.IsSample(), !isCPU, other < s.Today && s.burst > s.target*other:
		return ""
	}
	under := func(request float64) Forecast {
		return forecast(s.settings, []*Suggestion{s}, func(*Suggestion) float64 { return request })
	}
	switch today, fresh := under(s.Today), under(other); {
	case float64(today.Rescales) > 2*s.Covered.Hours() && 2*today.Rescales > 3*fresh.Rescales:
		return "With today's request, the count changes far more often."
	case s.Today*today.Pods > 2*other*fresh.Pods:
		return "Today's request reserves over twice as much."
	}
	return ""
}

// nameBetterFixes says where a change to the autoscaler would do more than a request. isBound is set if the pods
// would be larger, could they use more.
func (s *Suggestion) nameBetterFixes(isBound bool) {
	c := s.settings
	if s.Metric.Name == scaling.Memory {
		if s.TrustedPeak() < s.Peak {
			s.caveat("One brief reading of %s is left out. If it was real, request more.", s.format(s.Peak))
		}
		if plain := headroom * s.TrustedPeak(); !s.Serves && s.New > 1.5*plain {
			s.caveat("With a lower request, the HPA never scales down. "+
				"Without the memory metric, %s would do.", s.format(plain))
		}
		return
	}
	if s.ceiling.isLimit && s.ceiling.isReached {
		s.caveat("The limit of %s throttles container %s, so the real demand is higher than what was measured.",
			s.format(s.ceiling.own), s.ceiling.container)
	}
	if s.New > s.largest()/0.99 {
		s.caveat("If the program is single-threaded, it never reaches this threshold. A longer period would tell.")
	}
	podsFor := func(load, threshold float64) float64 { return math.Ceil(load / threshold) }
	// Pods that saturate hide the rest of the demand, so for them a maximum that just fits is too low.
	switch own, busy := max(s.ownSize(), 0.01), int64(podsFor(headroom*s.Busy, s.Threshold())); {
	case isBound && busy > c.Max, s.ceiling.isReached && busy >= c.Max:
		s.caveat("The pods cannot be larger, since %s. So the maximum of %d is too low: raise it to %.0f.", s.ceiling,
			c.Max, max(podsFor(growth*s.Busy, s.Threshold()), float64(c.Max+1)))
	case !s.Serves && s.Threshold() > 2*own && podsFor(growth*s.Busy, own) > float64(c.Max):
		s.caveat("The maximum makes these pods large. With a maximum of %.0f, %s would do.",
			podsFor(growth*s.Busy, own), s.format(own/s.target))
	case podsFor(s.Peak, s.Threshold()*c.GrowsAbove()) > float64(c.Max):
		s.caveat(
			"The peak is brief, and does not decide the request. If it is real and matters, raise the maximum to %.0f.",
			podsFor(s.Peak, s.Threshold()))
	}
}
