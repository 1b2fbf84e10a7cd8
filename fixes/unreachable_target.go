package fixes

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

var unreachableTarget = Rule{
	Name:    "unreachable-target",
	Summary: "Reports a target that the pods can never reach, or never fall below.",
	Symptom: "Pods are throttled or killed for memory while the HPA stays at its minimum, or it sits at its maximum " +
		"with a utilization of thousands.",
	Cause: "A pod cannot use more than its limit, and the controller acts only when use passes the target by 10%. " +
		"At the other end, a memory request of `400m` is less than one byte.",
	Skips: "It is a warning where only those 10% are in the way, or another metric can scale the workload. " +
		"It is silent for a fixed count, and for pods without a limit.",
	phase: finding.Diagnose,
	run:   eachAutoscaler(checkReach),
}

func checkReach(s *subject) {
	w := s.pods()
	if least, most := s.Bounds(); w == nil || least.Count == most.Count {
		return
	}
	for _, m := range s.Metrics() {
		if !m.IsCPUOrMemory() {
			continue
		}
		if m.Name == scaling.Memory && m.TargetType == scaling.Utilization {
			checkMemoryUnit(s, m, w)
		}
		threshold, limit, bounded := thresholdAndLimit(m, w)
		at := scaling.Share(m.Name, limit, 100)
		if !bounded {
			continue
		}
		share := threshold / limit.AsApproximateFloat64()
		isCPUAmount := m.Name == scaling.CPU && m.TargetType == scaling.AverageValue
		switch {
		case share > 1 && isCPUAmount: // The rule average-value reports this.
		case share >= 1:
			s.reportOn(m, s.severityOfUnreachable(), m.TargetValue,
				"the %s target is %.0f%% of the limit of %s, so it is never passed and %s.", m.Name, 100*share, at,
				s.neverScalesUp(m)).
				Advise("Lower the target, or raise the limit.")
		case share*s.Settings().GrowsAbove() >= 1:
			s.reportOn(m, finding.Warning, m.TargetValue,
				"the %s target is %.0f%% of the limit of %s, and use must pass it by %.0f%%, so %s adds no pod.",
				m.Name, 100*share, at, 100*s.Settings().Up.Tolerance, m.Name).
				Advise("Lower the target, or raise the limit.")
		}
	}
}

// thresholdAndLimit returns the use of one pod at which a metric is on target, and the most that a pod can use.
func thresholdAndLimit(
	m scaling.Metric, w *scaling.Workload,
) (threshold float64, limit resource.Quantity, bounded bool) {
	if !m.IsCPUOrMemory() {
		return 0, limit, false
	}
	limit, bounded = w.Resources(m.Name).Total(scaling.Limits, m.Container)
	threshold, isKnown := m.ThresholdPerPod(w)
	hasLimit := bounded && !limit.IsZero()
	return threshold, limit, isKnown && hasLimit
}

// severityOfUnreachable returns the severity of a target that is never reached: a warning if any metric can add pods.
func (s *subject) severityOfUnreachable() finding.Severity {
	if s.canScaleUp == nil {
		s.canScaleUp = new(slices.ContainsFunc(s.Metrics(), func(m scaling.Metric) bool {
			threshold, limit, bounded := thresholdAndLimit(m, s.pods())
			return !bounded || threshold < limit.AsApproximateFloat64()
		}))
	}
	if *s.canScaleUp {
		return finding.Warning
	}
	return finding.Error
}

// neverScalesUp says, for a message, what follows from a target that is never passed.
func (s *subject) neverScalesUp(m scaling.Metric) string {
	if s.severityOfUnreachable() == finding.Error {
		return "never scales up"
	}
	return m.Name + " adds no pod"
}

func checkMemoryUnit(s *subject, m scaling.Metric, w *scaling.Workload) {
	resources := w.Resources(m.Name)
	level := finding.Warning
	consequence := "all of its use counts against the other containers' requests"
	if total, _ := resources.Total(scaling.Requests, m.Container); total.CmpInt64(scaling.Mebibyte) < 0 {
		level = finding.Error
		consequence = "the workload goes straight to its maximum"
	}
	for _, c := range w.Counted(m.Container) {
		if request, _ := resources.Request(c); request.Sign() > 0 && request.CmpInt64(scaling.Mebibyte) < 0 {
			s.reportOn(m, level, c.Stated(scaling.Requests, m.Name),
				"container %s requests %s of memory, which is less than 1Mi, so %s.", c.Name, &request, consequence).
				Advise("Write its unit, as in 400Mi; a lower-case m means thousandths of a byte.")
		}
	}
}
