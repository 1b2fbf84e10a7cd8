package sizing

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/hpafix/hpafix/internal/scaling"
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
	Load
	// Today and New are what a pod requests, as the metric counts it. Today is 0 if a request is missing.
	Today, New float64
	// Requests holds an amount for each container that is to state one.
	Requests map[string]string
	// Serves is set if today's requests do the job, and so are what Requests holds.
	Serves bool
	// Caveats are whole sentences.
	Caveats []string

	workload   *scaling.Workload
	controller scaling.Controller
	target     float64 // a fraction
	// use is by container, and total is their sum.
	use   map[string]Series
	total Series
	// ofPod is the load of the busiest pod.
	ofPod Load
}

// Sizable returns the Utilization metrics of an autoscaler whose pods can be seen.
func Sizable(a *scaling.Autoscaler) []scaling.Metric {
	w := a.Target().Workload
	return slices.DeleteFunc(slices.Clone(a.Metrics()), func(m scaling.Metric) bool {
		_, isPercent := m.Percent()
		return !isPercent || !m.Measured() || w == nil || w.Template == nil || len(w.Counted(m.Container)) == 0
	})
}

func suggest(a *scaling.Autoscaler, m scaling.Metric, history *History) *Suggestion {
	percent, _ := m.Percent()
	s := &Suggestion{
		Metric: m, workload: a.Target().Workload, controller: a.Controller(), target: float64(percent) / 100,
	}
	s.use = history.of(s.workload, PodMemory)
	if m.Name == scaling.CPU {
		s.use = history.of(s.workload, TotalCPU)
		s.ofPod = s.sum(history.of(s.workload, PodCPU)).load(history.Step)
	}
	s.total = s.sum(s.use)
	s.Load = s.total.load(history.Step)
	ofInjected := s.injectedRequests()
	if stated, complete := s.workload.Resources(m.Name).Total(scaling.Requests, m.Container); complete {
		s.Today = stated.AsApproximateFloat64() + ofInjected
	}
	s.New = s.Today
	if s.Readings > 0 {
		s.size(ofInjected)
	}
	return s
}

// Threshold returns the use of one pod at which the autoscaler is on target, with the new requests.
func (s *Suggestion) Threshold() float64 { return s.target * s.New }

func (s *Suggestion) caveat(format string, args ...any) {
	s.Caveats = append(s.Caveats, fmt.Sprintf(format, args...))
}

func (s *Suggestion) format(amount float64) string { return scaling.Format(s.Metric.Name, amount) }

// injected returns a running pod, and the containers in it that the metric counts and the template lacks.
func (s *Suggestion) injected() (pod *scaling.Workload, injected []scaling.Container) {
	pod = s.workload.OwnPod()
	if pod == nil {
		return nil, nil
	}
	return pod, slices.DeleteFunc(pod.Counted(s.Metric.Container), func(c scaling.Container) bool {
		return len(s.workload.Counted(c.Name)) > 0
	})
}

func (s *Suggestion) injectedRequests() (total float64) {
	pod, injected := s.injected()
	for _, c := range injected {
		request, ok := pod.Resources(s.Metric.Name).Request(c)
		total += request.AsApproximateFloat64()
		if !ok {
			s.caveat("The injected container %s needs a %s request too, which no overlay can give.", c.Name,
				s.Metric.Name)
		}
	}
	return total
}

// sum adds up the containers that the metric counts.
func (s *Suggestion) sum(use map[string]Series) Series {
	total := Series{}
	_, injected := s.injected()
	for _, c := range slices.Concat(s.workload.Counted(s.Metric.Container), injected) {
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
	c := s.controller
	return max(margin*s.idle()/c.DrainsAt(), min(math.Sqrt(s.Mean)/2, s.Busy/float64(c.Min)))
}

// needed returns the request of a pod that does the job with room to spare, and the least that does it at all.
func (s *Suggestion) needed() (fresh, least float64) {
	c := s.controller
	if s.Metric.Name == scaling.Memory {
		// Under a target above 100% the request must still hold the peak.
		peak, drains := s.trustedPeak()/min(s.target, 1), s.Usual/c.DrainsAt()/s.target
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

func (s *Suggestion) size(ofInjected float64) {
	name := s.Metric.Name
	resources := s.workload.Resources(name)
	fresh, least := s.needed()
	proposed := resources.Clone()
	for c, amount := range s.split(fresh-ofInjected, resources) {
		proposed.Propose(s.workload.Containers()[c], scaling.Requests, amount)
	}
	total, _ := proposed.Total(scaling.Requests, s.Metric.Container)
	after := total.AsApproximateFloat64() + ofInjected

	s.Serves = s.Today > 0 && s.Today >= least && (s.IsSample() || name != scaling.CPU || !s.isFarWorseThan(after))
	objection := proposed.Objection()
	switch {
	case s.Serves:
		proposed, after = resources, s.Today
	case objection != "" || resources.HasPodLevel() && s.Metric.Container == "":
		s.caveat("A pod needs %s, but nothing is suggested: %s.", s.format(fresh),
			cmp.Or(objection, "it states its own resources"))
		return
	case after < least:
		other := map[string]string{scaling.CPU: "raise the maximum", scaling.Memory: "remove the memory metric"}[name]
		s.caveat("A pod needs %s, which its limits do not allow. Raise them to that, or %s.", s.format(fresh), other)
	}
	s.New, s.Requests = after, map[string]string{}
	for _, c := range s.workload.Counted(s.Metric.Container) {
		// To state what a limit or a LimitRange gives today would roll the pods for nothing.
		if request, _ := proposed.Request(c); !s.Serves || c.Stated(scaling.Requests, name).IsSet() {
			s.Requests[c.Name] = request.String()
		}
	}
	s.nameBetterFixes()
}

// isFarWorseThan reports whether today's cpu request reserves twice what another does, or makes the count restless.
func (s *Suggestion) isFarWorseThan(other float64) bool {
	under := func(request float64) Forecast {
		return replay(s.controller, s.controller.Min, []*Suggestion{s}, func(*Suggestion) float64 { return request })
	}
	today, fresh := under(s.Today), under(other)
	isRestless := today.rescales > 2*s.Covered.Hours() && today.rescales > 1.5*fresh.rescales
	return isRestless || s.Today*today.Pods > 2*other*fresh.Pods
}

// nameBetterFixes says where a change to the autoscaler would do more than a request.
func (s *Suggestion) nameBetterFixes() {
	c := s.controller
	if s.Metric.Name == scaling.Memory {
		if s.trustedPeak() < s.Peak {
			s.caveat("One brief reading of %s is left out. If it was real, request more.", s.format(s.Peak))
		}
		if plain := headroom * s.trustedPeak(); !s.Serves && s.New > 1.5*plain {
			s.caveat("Memory does not spread over pods, so it takes this much to let them go again. "+
				"Without the memory metric, %s would do.", s.format(plain))
		}
		return
	}
	podsFor := func(load, threshold float64) float64 { return math.Ceil(load / threshold) }
	switch own := max(s.ownSize(), 0.01); {
	case !s.Serves && s.Threshold() > 2*own:
		s.caveat("The maximum makes these pods large. With a maximum of %.0f, %s would do.",
			podsFor(growth*s.Busy, own), s.format(own/s.target))
	case podsFor(s.Peak, s.Threshold()*c.GrowsAbove()) > float64(c.Max):
		s.caveat(
			"The peak is brief, and does not decide the request. If it is real and matters, raise the maximum to %.0f.",
			podsFor(s.Peak, s.Threshold()))
	}
	if s.Threshold()*c.GrowsAbove() > 1 && s.ofPod.Busy < 1.1 {
		s.caveat("No pod was seen to use much more than one core. A single-threaded program never reaches this " +
			"threshold, and needs a higher maximum instead.")
	}
}
