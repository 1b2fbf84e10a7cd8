package fixes

import (
	"fmt"
	"slices"

	"github.com/hpafix/hpafix/internal/scaling"
)

// A need is a metric's demand for requests in one workload's pods.
type need struct {
	subject  subject
	metric   scaling.Metric
	workload *scaling.Workload
}

// needs returns where the autoscaler must find requests: in its target, and in
// the long-running workloads that the target's selector also matches. Jobs are
// left to selector-overlap, because their templates are immutable.
func (s subject) needs() []need {
	target := s.pods()
	if target == nil {
		return nil
	}
	var needs []need
	bystanders := target.Bystanders()
	for _, m := range s.Metrics() {
		// KEDA's webhook wants requests whatever the target type.
		if !m.Measured() || m.Aim != scaling.Utilization && !s.IsKEDA() {
			continue
		}
		needs = append(needs, need{s, m, target})
		for _, w := range bystanders {
			if m.Aim == scaling.Utilization && w.LongRunning() && w.Template != nil {
				needs = append(needs, need{s, m, w})
			}
		}
	}
	return needs
}

// gaps returns the containers that the metric counts and that have no request.
func (n need) gaps(b scaling.Budget) []scaling.Container {
	return slices.DeleteFunc(n.workload.Counted(n.metric.Container), func(c scaling.Container) bool {
		return !b.IsGap(c, n.metric.Container == "")
	})
}

func (n need) problem(gaps []scaling.Container) string {
	var names []string
	for _, c := range gaps {
		names = append(names, c.Name)
	}
	problem := fmt.Sprintf("there is no %s request on %s, so ", n.metric.Name, containersNamed(names))
	switch {
	case n.metric.Aim != scaling.Utilization:
		return problem + fmt.Sprintf("KEDA rejects %s.", n.subject.Object)
	case n.workload != n.subject.pods():
		return problem + fmt.Sprintf("%s, whose target's selector matches these pods too, cannot compute its utilization.", n.subject.Object)
	}
	return problem + fmt.Sprintf("%s cannot compute its utilization.", n.subject.Object)
}

// outcome gives the use at which the pods will scale, as a sentence to append:
// too small a request pins a service at its maximum.
func (n need) outcome(b scaling.Budget) string {
	if threshold := n.metric.Threshold(b); threshold != "" {
		return fmt.Sprintf(" The %s target is then %s.", n.metric.Name, threshold)
	}
	return ""
}
