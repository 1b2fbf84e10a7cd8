package suggest

import (
	"fmt"
	"math"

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

// idle returns the cpu that a pod may use without any load, which more pods do not lower. The least that the
// pods were seen to use is an upper bound. One pod's lowest use may be real load, so cap the estimate.
func (s *Suggestion) idle() float64 {
	const (
		likely      = 0.25
		conceivable = 1
	)
	hadSeveralPods := s.Quiet > 1.5*s.ofPod.Quiet
	isFlat := s.Usual < 1.05*s.Quiet
	looksIdle := hadSeveralPods || isFlat
	isCredible := s.ofPod.Quiet <= conceivable && !s.IsSample()
	if looksIdle && isCredible {
		return s.ofPod.Quiet
	}
	return min(s.ofPod.Quiet, likely)
}

// idealThreshold returns the cpu threshold that suits the load, whatever maxReplicas is. It is high enough that idle
// pods are scaled down. It grows as the square root of the load, which balances the price of a spare pod against
// the number of rescales.
func (s *Suggestion) idealThreshold() float64 {
	c := s.settings
	return max(margin*s.idle()/c.DrainsAt(), min(math.Sqrt(s.Mean)/2, s.Busy/float64(c.Min)))
}

// needed returns the request of a pod that does the job with room to spare, and the least that does it at all.
func (s *Suggestion) needed() (fresh, least float64) {
	c := s.settings
	if s.Metric.Name == scaling.Memory {
		// Under a target above 100% the request must still hold the peak.
		peak := s.TrustedPeak() / min(s.target, 1)
		drains := s.Usual / min(c.DrainsAt(), s.workload.SurgeAddsPodsAbove(c)) / s.target
		if c.Min == c.Max {
			drains = 0
		}
		return max(headroom*peak, margin*drains), max(peak, drains)
	}
	full := s.Busy / float64(c.Max)
	fresh = max(growth*full, s.idealThreshold())
	// A working HPA holds each pod near the threshold, which looks like idle use. Pods that were seen to
	// drain are not idle.
	drains := s.idle() / c.DrainsAt()
	fellBelowThreshold := s.Today > 0 && s.ofPod.Quiet <= s.target*s.Today
	if fellBelowThreshold && s.Quiet <= s.Busy/2 {
		drains = 0
	}
	return fresh / s.target, max(headroom*full, drains) / s.target
}

// sizes returns three requests of a pod: the one that the load wants, the one that the pods can also reach, and the
// least that does the job.
func (s *Suggestion) sizes() (wanted, reachable, least float64) {
	wanted, least = s.needed()
	// Today's request works, and so must whatever takes its place.
	if s.Metric.Name == scaling.CPU && s.Today >= least {
		wanted = max(wanted, min(s.Today, s.Peak/float64(s.settings.Max)/s.target))
	}
	return wanted, min(wanted, s.largest()), min(least, s.largest()/headroom)
}

// A proposal is a request for each container, and what they add up to as the metric counts it.
type proposal struct {
	scaling.PodResources
	total float64
}

// propose shares a pod's request among its containers. Rounding and limits may change the total.
func (s *Suggestion) propose(request float64) proposal {
	proposed := s.workload.Resources(s.Metric.Name).Clone()
	for c, amount := range s.split(request) {
		proposed.Propose(s.workload.Containers()[c], scaling.Requests, amount)
	}
	total, _ := proposed.Total(scaling.Requests, s.Metric.Container)
	return proposal{proposed, total.AsApproximateFloat64() + s.requestOf(isInjected)}
}

// obstacle says why an overlay cannot set the proposed requests, or returns "".
func (s *Suggestion) obstacle(p proposal) string {
	if objection := p.Objection(); objection != "" {
		return objection
	}
	if p.HasPodLevel() && s.Metric.Container == "" {
		return "it sets its own resources"
	}
	return ""
}

// accept makes a proposal the suggested requests.
func (s *Suggestion) accept(p proposal) {
	s.New = p.total
	s.Requests = map[string]string{}
	for _, c := range s.counted() {
		if c.isInjected {
			continue
		}
		// To state what a limit or a LimitRange gives today would roll the pods for nothing.
		isNew := !s.Serves && !s.isFixed(c)
		isStated := c.Stated(scaling.Requests, s.Metric.Name).IsSet()
		if isNew || isStated {
			request, _ := p.Request(c.Container)
			s.Requests[c.Name] = request.String()
		}
	}
}

// size suggests requests, or says in a caveat why it cannot.
func (s *Suggestion) size() {
	wanted, reachable, least := s.sizes()
	proposed := s.propose(reachable)

	s.Reason = s.faultOfToday(least, proposed.total)
	s.Serves = s.Reason == ""
	obstacle := s.obstacle(proposed)
	switch {
	case s.Serves:
		proposed = proposal{s.workload.Resources(s.Metric.Name), s.Today}
	case obstacle != "":
		s.caveat("A pod needs %s, but nothing is suggested: %s.", s.format(reachable), obstacle)
		return
	case proposed.total > s.largest():
		s.caveat("The requests that hpafix cannot set make this threshold unreachable, so nothing is suggested. " +
			"Scale on the application's container alone, with --container.")
		return
	case proposed.total < least && s.Metric.Name == scaling.Memory:
		s.caveat("A pod needs %s, which its limits do not allow. Raise them to that, or remove the memory metric.",
			s.format(reachable))
	}
	s.accept(proposed)
	s.isCapped = wanted > s.largest() || s.New < reachable/1.1
}

// faultOfToday says why today's request should give way to the proposed one, or returns "".
func (s *Suggestion) faultOfToday(least, proposed float64) string {
	isCPU := s.Metric.Name == scaling.CPU
	// A sample may simply have missed the load under which the pods use more.
	isCeilingSeen := s.ceiling.isLimit || s.ceiling.isReached
	isCeilingCertain := isCeilingSeen || !s.IsSample()
	switch {
	case s.Today == 0:
		return "Without a request, the metric is not computed."
	case s.Today > s.largest()/0.99 && isCeilingCertain:
		return fmt.Sprintf("The pods cannot reach today's threshold, since %s.", s.ceiling)
	case s.Today < least && !isCPU:
		return "Today's request is too small for the peak, for a rollout, or for the count to come down again."
	case s.Today < least && s.target*s.Today*float64(s.settings.Max) < headroom*s.Busy:
		return "With today's request, the busy load fills the maximum."
	case s.Today < least:
		return "With today's request, idle pods keep the count from coming down."
	case s.IsSample(), !isCPU:
		return ""
	case proposed < s.Today && s.burst > s.target*proposed:
		// A smaller threshold would take the start-up burst of each new pod for load, and add the next pod.
		return ""
	}
	under := func(request float64) Forecast {
		return forecast(s.settings, []*Suggestion{s}, func(*Suggestion) float64 { return request })
	}
	today := under(s.Today)
	fresh := under(proposed)
	switch {
	case float64(today.Rescales) > 2*s.Covered.Hours() && 2*today.Rescales > 3*fresh.Rescales:
		return "With today's request, the count changes far more often."
	case s.Today*today.Pods > 2*proposed*fresh.Pods:
		return "Today's request reserves over twice as much."
	}
	return ""
}

// noteBetterFixes adds a caveat where a change to the autoscaler or a limit would do more than a request.
func (s *Suggestion) noteBetterFixes() {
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
			s.format(s.ceiling.ofContainer), s.ceiling.container)
	}
	if s.New > s.largest()/0.99 {
		s.caveat("If the program is single-threaded, it never reaches this threshold. A longer period would tell.")
	}
	s.noteLowMaximum()
}

// noteLowMaximum adds a caveat if the cpu load would be better served by a higher maxReplicas.
func (s *Suggestion) noteLowMaximum() {
	c := s.settings
	podsFor := func(load, threshold float64) float64 { return math.Ceil(load / threshold) }
	busyPods := int64(podsFor(headroom*s.Busy, s.Threshold()))
	exceedsMaximum := s.isCapped && busyPods > c.Max
	// Pods that saturate hide the rest of the demand, so for them a maximum that just fits is too low.
	saturatesAtMaximum := s.ceiling.isReached && busyPods >= c.Max
	ideal := max(s.idealThreshold(), 0.01)
	isOversized := !s.Serves && s.Threshold() > 2*ideal
	switch {
	case exceedsMaximum || saturatesAtMaximum:
		s.caveat("The pods cannot be larger, since %s. So the maximum of %d is too low: raise it to %.0f.", s.ceiling,
			c.Max, max(podsFor(growth*s.Busy, s.Threshold()), float64(c.Max+1)))
	case isOversized && podsFor(growth*s.Busy, ideal) > float64(c.Max):
		s.caveat("The maximum makes these pods large. With a maximum of %.0f, %s would do.",
			podsFor(growth*s.Busy, ideal), s.format(ideal/s.target))
	case podsFor(s.Peak, s.Threshold()*c.GrowsAbove()) > float64(c.Max):
		s.caveat(
			"The peak is brief, and does not decide the request. If it is real and matters, raise the maximum to %.0f.",
			podsFor(s.Peak, s.Threshold()))
	}
}
