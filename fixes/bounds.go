package fixes

import (
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

var bounds = Rule{
	Name:    "bounds",
	Summary: "Reports a replica range that is rejected or cannot work.",
	Symptom: "`must be greater than or equal to minReplicas`, `must be greater than or equal to 1`, " +
		"or KEDA's webhook denies the ScaledObject.",
	Cause: "The minimum is above the maximum, the maximum is 0, or the minimum is 0 where nothing could wake the " +
		"workload. KEDA's minimum defaults to 0.",
	Skips: "A minimum equal to the maximum is fine, and so is KEDA's 0 with any trigger besides cpu and memory. " +
		"An HPA may have 0 with an Object or External metric: from Kubernetes 1.37, and before that with a warning, " +
		"since it needs the feature gate `HPAScaleToZero`.",
	kind:  finding.WrongBounds,
	phase: finding.Diagnose,
	run:   eachAutoscaler(checkBounds),
}

// scaleToZeroFrom is the first minor version of Kubernetes whose HPAs take a minimum of 0 by default.
const scaleToZeroFrom = 37

func checkBounds(s *subject) {
	least, most := s.Bounds()
	if least.Unreadable || most.Unreadable {
		return
	}
	metrics := s.Metrics()
	canScaleFromZero := len(metrics) == 0 || slices.ContainsFunc(metrics, func(m scaling.Metric) bool {
		return !m.IsCPUOrMemory()
	})
	hasOnlyResourceTriggers := s.IsKEDA() && !canScaleFromZero
	switch {
	case most.Count < 1:
		s.refuse(most.Value, "%s is %s, so it is rejected.", most.Key(), show(most.Value)).
			Advise("Set it to 1 or more.")
	case least.Count > most.Count:
		s.refuse(least.Value, "%s is %d, above the %s of %d, so it is rejected.", least.Key(), least.Count, most.Key(),
			most.Count).
			Advise("Raise the maximum or lower the minimum.%s", s.overlaySetting(most.Value, least.Count))
	case least.Count < 0:
		s.refuse(least.Value, "%s is %d, so it is rejected.", least.Key(), least.Count).Advise("Set it to 1 or more.")
	case least.Count > 0:
	case !s.IsKEDA() && !slices.ContainsFunc(metrics,
		func(m scaling.Metric) bool { return m.Type == scaling.ObjectMetric || m.Type == scaling.External }):
		s.refuse(least.Value, "%s is 0 with no Object or External metric to wake the workload, so it is rejected, "+
			"even with the feature gate HPAScaleToZero.", least.Key()).
			Advise("Set it to 1 or more; KEDA can scale to zero.")
	case !s.IsKEDA() && s.pass.Version.Minor < scaleToZeroFrom:
		f := s.report(finding.Warning, least.Value,
			"%s is 0, which Kubernetes before 1.%d rejects unless the feature gate HPAScaleToZero is on; this is %s.",
			least.Key(), scaleToZeroFrom, s.pass.cluster())
		f.Advise("See that the gate is on, or that the cluster runs 1.%d or later.", scaleToZeroFrom).
			Refusal = finding.Possible
	case hasOnlyResourceTriggers && !isCheckedByKEDA(s.Target()):
		s.report(finding.Info, least.Value, "%s is 0 with only cpu or memory triggers, so it keeps one pod.",
			least.Key()).
			Advise("To scale to zero, add another kind of trigger.")
	case hasOnlyResourceTriggers:
		s.refuse(least.Value,
			"%s is 0 with only cpu or memory triggers, which cannot wake a workload without pods, so KEDA rejects it.",
			least.Key()).
			Advise("Set it to 1 or more, or add another kind of trigger.")
	}
}

func isCheckedByKEDA(t scaling.ScaleTarget) bool {
	return t.KnownKind() != nil && t.KnownKind().CheckedByKEDA
}
