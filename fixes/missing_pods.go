package fixes

import (
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

var missingPods = Rule{
	Name:    "missing-pods",
	Summary: "Reports pods that an autoscaler wants and that are refused or cannot be scheduled.",
	Symptom: "The HPA looks fine, but the workload has fewer ready pods than it asks for.",
	Cause: "A quota, a LimitRange or a webhook refuses new pods, or no node has room for them. " +
		"Neither shows on the HPA.",
	Skips: "It needs objects from a cluster. Pods that wait for a node are a warning, since a node autoscaler " +
		"may be adding one.",
	phase: finding.Diagnose,
	needs: []string{podAdmission.Name},
	run:   eachAutoscaler(checkMissingPods),
}

func checkMissingPods(s *subject) {
	w := s.Target().Workload
	if w == nil || !w.Live() {
		return
	}
	wanted, _ := w.Replicas().Int()
	made, _ := w.Get("status", "replicas").Int()
	refusal := w.Condition("ReplicaFailure").Message
	if refusal == "" && made < wanted { // a StatefulSet has no such condition
		refusal = s.pass.release.LastWarning(w.Object, "FailedCreate")
	}
	if refusal != "" && !s.hasError(podAdmission.Name) {
		s.report(finding.Error, w.Replicas(), "it has %d of the %s that it wants, and more are refused: %s.", made,
			finding.Pods(wanted), refusal).
			Advise("Raise the quota or limit that refuses them, or state resources that fit it.")
	}
	waiting := slices.DeleteFunc(slices.Clone(w.Pods()), func(pod *scaling.Workload) bool {
		return !w.Made(pod) || pod.Condition("PodScheduled").Reason != "Unschedulable"
	})
	if len(waiting) > 0 {
		s.report(finding.Warning, w.Replicas(), "%d of its pods, such as %s, cannot be scheduled: %s.", len(waiting),
			waiting[0].Name, waiting[0].Condition("PodScheduled").Message).
			Advise("Add nodes that fit them, or loosen their requests or placement.")
	}
}
