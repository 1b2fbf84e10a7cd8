package fixes

import (
	"slices"

	"github.com/hpafix/hpafix/internal/scaling"
)

var selectorOverlap = Rule{
	Name:    "selector-overlap",
	Summary: "Reports a target whose selector also matches other pods.",
	Symptom: "`FailedGetResourceMetric` names a pod of another workload or a Job, the utilization is off, or two HPAs show `AmbiguousSelector`.",
	Cause: "An autoscaler measures every pod that its target's selector matches, whoever owns it. " +
		"A Job's pod without a request breaks a Utilization metric even after it has finished.",
	HoldsBack: "A Helm test is `info`, since it runs only on demand. A workload at `replicas: 0`, and the Deployment that a Rollout takes its template from, are not counted.",
	run:       findOverlaps,
}

func findOverlaps(p *pass) {
	autoscaled := map[*scaling.Workload]bool{}
	for _, a := range p.release.Autoscalers {
		autoscaled[a.Target().Workload] = true
	}
	for _, s := range p.subjects {
		w := s.target.Workload
		if w == nil {
			continue
		}
		var tests, rivals, breaking, others []*scaling.Workload
		for _, other := range w.Bystanders() {
			switch {
			case other.IsHelmTest():
				tests = append(tests, other)
			case autoscaled[other]:
				rivals = append(rivals, other)
			case !other.LongRunning() && lacksRequests(s, other):
				breaking = append(breaking, other)
			default:
				others = append(others, other)
			}
		}
		report := func(level severity, matched []*scaling.Workload, consequence string) {
			if len(matched) > 0 {
				s.report(level, w.Get("spec", "selector"), "its selector also matches the pods of %s, "+consequence, enumerate(matched), s.Object).
					remedy("Give those pods labels that the selector does not match, or narrow the selector, which means recreating the workload.")
			}
		}
		report(sevError, rivals, "also autoscaled, so Kubernetes stops %s as ambiguous.")
		report(sevError, breaking, "which lack requests, so %s cannot compute its utilization while one exists.")
		report(sevWarning, others, "so %s counts them as its own.")
		report(sevInfo, tests, "so %s counts them as its own after a `helm test`.")
	}
}

func lacksRequests(s subject, w *scaling.Workload) bool {
	return slices.ContainsFunc(s.Metrics(), func(m scaling.Metric) bool {
		return m.Type == scaling.Resource && m.Aim == scaling.Utilization && len(need{s, m, w}.gaps(w.Budget(m.Name))) > 0
	})
}
