package suggest

import (
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/usage"
)

// A container is one that the metric counts.
type container struct {
	scaling.Container
	resources scaling.PodResources
	// isInjected is set if a running pod has it, and the template does not.
	isInjected bool
}

func isInjected(c container) bool { return c.isInjected }

// isFixed is true of a container whose request hpafix cannot set, or that has no readings to size it by.
func (s *Suggestion) isFixed(c container) bool { return c.isInjected || len(s.use[c.Name]) == 0 }

// counted returns the containers that the metric counts: those of the template, and then the injected ones.
func (s *Suggestion) counted() (all []container) {
	for _, c := range s.workload.Counted(s.Metric.Container) {
		all = append(all, container{Container: c, resources: s.workload.Resources(s.Metric.Name)})
	}
	if pod := s.workload.OwnPod(); pod != nil {
		for _, c := range pod.Counted(s.Metric.Container) {
			if len(s.workload.Counted(c.Name)) == 0 {
				all = append(all, container{Container: c, resources: pod.Resources(s.Metric.Name), isInjected: true})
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

// noteUnsized adds a caveat for the containers that get no amount. It reports whether the others can be sized
// without them.
func (s *Suggestion) noteUnsized() (canSize bool) {
	canSize = true
	for _, c := range s.counted() {
		_, hasRequest := c.resources.Request(c.Container)
		switch {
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
