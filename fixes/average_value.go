package fixes

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

var averageValue = Rule{
	Name:    "average-value",
	Summary: "Turns a percentage written as AverageValue into Utilization.",
	Symptom: "`kubectl get hpa` shows a target of `80` with no `%`. The workload sits at its minimum under any cpu " +
		"load, or at its maximum on memory, and the HPA's conditions look healthy.",
	Cause: "`averageValue` is an amount: 80 means 80 cores, or 80 bytes.",
	Repair: "On cpu and memory, in HPAs and KEDA triggers, these become Utilization: `N%`; a bare memory integer " +
		"up to 100; a bare cpu integer from 10 to 100, unless the pod requests or is limited to at least half that " +
		"many cores. `targetType` in the config file settles a bare number either way.",
	Skips: "Fractions, quantities with a unit, and Pods, Object and External metrics are never changed. " +
		"A cpu value stays if its request is missing and another metric works, since a metric that cannot be " +
		"computed blocks scaling down. It reports a cpu value above the pod's limit, a bare cpu value above 100, " +
		"and a memory value below 1Mi.",
	phase: finding.Repair,
	run:   eachAutoscaler(checkAverageValues),
}

func checkAverageValues(s *subject) {
	for _, m := range s.Metrics() {
		if isResourceAmount(m) && !s.contradictsItself() {
			checkAverageValue(s, m)
		}
	}
}

// isResourceAmount reports whether a metric is on cpu or memory, with a target of type AverageValue.
func isResourceAmount(m scaling.Metric) bool {
	return m.IsCPUOrMemory() && m.TargetType == scaling.AverageValue
}

// isPodThatLarge reports whether a pod's requests or limits are at least half of a metric's target, read as an amount.
// For a pod with 32 cores, a target of 20 may well mean 20 cores.
func (s *subject) isPodThatLarge(m scaling.Metric) bool {
	amount, _ := scaling.Quantity(m.TargetValue)
	return s.pods() != nil &&
		slices.ContainsFunc([]scaling.Requirement{scaling.Requests, scaling.Limits}, func(r scaling.Requirement) bool {
			total, _ := s.pods().Resources(m.Name).Total(r, m.Container)
			return 2*total.AsApproximateFloat64() >= amount.AsApproximateFloat64()
		})
}

// isPercentAsAmount reports whether an AverageValue on cpu or memory is meant as a percentage.
func (s *subject) isPercentAsAmount(m scaling.Metric) bool {
	percent, isPercent := percentage(m.TargetValue)
	_, isBare := m.TargetValue.Int()
	looksLikePercent := percent <= 100
	if looksLikePercent && m.Name == scaling.CPU {
		// A small number, as in `averageValue: 2`, means cores whatever the size of the pod.
		looksLikePercent = percent >= 10 && !s.isPodThatLarge(m)
	}
	canBePercent := isBare || hasPercentSign(m.TargetValue)
	if !isPercent || !canBePercent {
		return false
	}
	return s.meansPercent(m.TargetValue, looksLikePercent)
}

func checkAverageValue(s *subject, m scaling.Metric) {
	percent, isPercent := percentage(m.TargetValue)
	amount, isAmount := scaling.Quantity(m.TargetValue)
	_, bare := m.TargetValue.Int()
	isCPU := m.Name == scaling.CPU
	var limit resource.Quantity
	var limited bool
	if w := s.pods(); w != nil {
		limit, limited = w.Resources(m.Name).Total(scaling.Limits, m.Container)
	}
	isAboveLimit := limited && amount.Cmp(limit) > 0
	isBareCPU := isCPU && bare
	mayBeMillicores := isBareCPU && amount.CmpInt64(100) > 0
	switch {
	case hasPercentSign(m.TargetValue) && !isPercent:
		s.invalid(m.TargetValue, true, "must be an amount or a whole percentage above 0").Advise("Write 80%% or 500m.")
	case s.isPercentAsAmount(m):
		f := s.reportOn(m, finding.Error, m.TargetValue, "the %s target %s is an AverageValue, %s.", m.Name,
			show(m.TargetValue), s.misreading(m))
		f.Inactive = hasPercentSign(m.TargetValue)
		if f.Inactive && !s.IsKEDA() {
			f.Refusal = finding.Certain
		}
		f.Advise("Make it a Utilization of %d%%.", percent).By(m.AsUtilization(percent)...).
			Unless(s.harmOfPercentage(m))
	case !isAmount || amount.Sign() <= 0: // The rule field-types reports this.
	case isCPU && isAboveLimit:
		s.reportOn(m, s.severityOfUnreachable(), m.TargetValue,
			"the cpu target of %s is above the limit of %s, so it is never reached and %s.", &amount, &limit,
			s.neverScalesUp(m)).
			Advise("Lower it; for a percentage, set %s.", finding.TargetType.As("utilization"))
	case s.override().bareNumber() == scaling.AverageValue:
	case mayBeMillicores && !s.isPodThatLarge(m):
		s.reportOn(m, finding.Warning, m.TargetValue, "the cpu target %s is an AverageValue, %s.", show(m.TargetValue),
			s.misreading(m)).
			Advise("Write %sm for millicores; for a percentage, set %s.", m.TargetValue.Text(),
				finding.TargetType.As("utilization"))
	case !isCPU && amount.CmpInt64(scaling.Mebibyte) < 0:
		s.reportOn(m, finding.Error, m.TargetValue,
			"the memory target %s is less than 1Mi, so the workload goes straight to its maximum.",
			show(m.TargetValue)).
			Advise("Write its unit, as in 512Mi; a lower-case m means thousandths of a byte.")
	}
}

func (s *subject) misreading(m scaling.Metric) string {
	switch {
	case hasPercentSign(m.TargetValue):
		return "which takes no percentage, so no HPA is made"
	case m.Name == scaling.CPU:
		if len(s.Metrics()) > 1 {
			return "so it means cores and cpu adds no pod"
		}
		return "so it means cores and never scales up"
	}
	return "so it means bytes and the workload goes straight to its maximum"
}
