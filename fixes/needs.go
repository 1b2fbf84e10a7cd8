package fixes

import (
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A need is a metric's demand for requests in one workload's pods.
type need struct {
	subject  *subject
	metric   scaling.Metric
	workload *scaling.Workload
}

// A measurement is one resource of the pods that a selector matches.
type measurement struct {
	selection           *scaling.Selection
	resource, container string
}

// needs returns where the autoscalers must find requests: in their targets, and
// in the long-running workloads that a target's selector also matches. Jobs are
// left to selector-overlap, because their templates are immutable.
func (p *pass) needs() []need {
	var needs []need
	// Of many autoscalers with one selector, the first speaks for all. Each is
	// reported by selector-overlap in any case.
	seen := map[measurement]bool{}
	for _, s := range p.subjects {
		target := s.pods()
		for _, m := range s.Metrics() {
			// KEDA's webhook wants requests whatever the target type.
			if target == nil || !m.Measured() || m.TargetType != scaling.Utilization && !s.IsKEDA() {
				continue
			}
			needs = append(needs, need{s, m, target})
			key := measurement{target.Selection(), m.Name, m.Container}
			if m.TargetType != scaling.Utilization || seen[key] {
				continue
			}
			seen[key] = !target.Parked()
			for _, w := range key.selection.Workloads {
				if w.RunsBeside(target) && w.LongRunning() && w.Template != nil {
					needs = append(needs, need{s, m, w})
				}
			}
		}
	}
	return needs
}

// gaps returns the containers that the metric counts and that have no request.
func (n need) gaps(resources scaling.PodResources) []scaling.Container {
	return resources.Gaps(n.metric.Container)
}

func (n need) problem(gaps []scaling.Container) finding.Text {
	consequence := "%s cannot compute its utilization"
	switch {
	case n.metric.TargetType != scaling.Utilization:
		consequence = "KEDA rejects %s"
	case n.workload != n.subject.pods():
		consequence = "%s, whose target's selector matches these pods too, cannot compute its utilization"
	}
	return finding.Textf("there is no %s request on %s, so "+consequence+".", n.metric.Name, containersNamed(gaps), n.subject.Object)
}

// outcome gives the use at which the pods will scale, as a sentence to append:
// too small a request pins a service at its maximum.
func (n need) outcome(resources scaling.PodResources) finding.Text {
	if threshold := n.metric.Threshold(resources); threshold != "" {
		return finding.Textf(" The %s target is then %s.", n.metric.Name, threshold)
	}
	return finding.Text{}
}
