package fixes

import "github.com/hpafix/hpafix/internal/finding"

var podAdmission = Rule{
	Name:    "pod-admission",
	Summary: "Reports pods that a LimitRange or a quota refuses.",
	Symptom: "The HPA wants more pods than there are, and the ReplicaSet shows `ReplicaFailure` with `forbidden` " +
		"or `exceeded quota`.",
	Cause: "Admission checks pods, not their workload. So the release installs, and the refusal comes only when " +
		"a pod is made.",
	Skips: "Only LimitRanges and quotas in the input or in `--with` are seen. A quota is shared with the " +
		"release's other workloads at their minimum, and one that has room for the minimum but not the maximum " +
		"is a warning.",
	phase: finding.Diagnose,
	run:   eachAutoscaler(checkAdmission),
}

func checkAdmission(s *subject) {
	w := s.pods()
	if w == nil {
		return
	}
	if refusal := w.Refusal(); refusal != "" {
		s.report(finding.Error, w.Pod().Get("spec", "containers"), "%s, so no pod can be made.", refusal).
			Advise("Correct the resources, in the chart's values or with %s.", finding.Overlay)
		return
	}
	if !s.pass.release.HasQuotas() {
		return
	}
	_, most := s.Bounds()
	room := s.pass.index().Room(w)
	floor := s.pass.index().Floor(w)
	switch {
	case room.Pods < floor:
		s.report(finding.Error, w.Pod().Get("spec", "containers"), "%s, so it cannot even have the %s of its minimum.",
			room.Reason, finding.Pods(floor)).
			Advise("Raise the quota, or state resources that fit it.")
	case room.Pods < most.Count:
		s.report(finding.Warning, most.Value, "it may want %s, but for %s, %s.", finding.Pods(most.Count), w,
			room.Reason).
			Advise("Raise the quota, or lower the maximum.%s", s.overlaySetting(most.Value, room.Pods))
	}
}
