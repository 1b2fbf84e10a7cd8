package fixes

import (
	"cmp"
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// checkThrottled reports pods at a cpu limit that is so near the target that the count grows in small steps.
// It returns whether it has added a finding.
func checkThrottled(s *subject, now scaling.Standing) bool {
	r := now.Decider
	cores, isThrottled := s.throttledAt(r)
	if !isThrottled || now.Count >= now.Max {
		return false
	}
	if !s.isOnlyStarting(now) {
		return false
	}
	w := s.pods()
	onTarget, _, _ := thresholdAndLimit(r.Metric, cmp.Or(w.OwnPod(), w))
	capped, free := now.TimeToDouble(w, onTarget, cores)
	if capped-free <= scaling.Grace {
		return false
	}
	ceiling := cores / onTarget
	s.reportOn(r.Metric, finding.Warning, r.Entry,
		"its pods are throttled at their cpu limit of %s, so the reading cannot pass %s against a target of %s, "+
			"however high the load. Each step adds about %.0f%% and waits %s for the new pods to start, so it takes "+
			"%s to double.",
		scaling.Format(scaling.CPU, cores), r.FormatReading(ceiling), r.FormatReading(1),
		100*(ceiling-1), w.StartsIn(), capped).
		Advise("Lower the target to %s, or raise the cpu limit to %s.%s", r.FormatReading(ceiling/2),
			scaling.Format(scaling.CPU, 2*onTarget), s.overlayTarget(r.Metric, ceiling/2))
	return true
}

// throttledAt returns a pod's cpu limit in cores, if a reading shows that the pods run at it.
func (s *subject) throttledAt(r scaling.Reading) (cores float64, isThrottled bool) {
	const nearLimit = 0.95
	w := s.pods()
	if w == nil || r.Name != scaling.CPU {
		return 0, false
	}
	onTarget, limit, isBounded := thresholdAndLimit(r.Metric, cmp.Or(w.OwnPod(), w))
	cores = limit.AsApproximateFloat64()
	return cores, isBounded && r.Ratio()*onTarget >= nearLimit*cores
}

// isOnlyStarting reports whether every pod that is not ready may be one that the last step has added.
func (s *subject) isOnlyStarting(now scaling.Standing) bool {
	w := s.pods()
	if w.IsRollingOut() || len(s.unrepaired()) > 0 {
		return false
	}
	hasFailed := func(pod *scaling.Workload) bool {
		return pod.WaitingReason() != "" || unreadyFor(pod) > timeToStart(w)
	}
	if slices.ContainsFunc(unreadyPods(w), hasFailed) {
		return false
	}
	return now.Wants(now.Pods.Serving(), now.Decider.Ratio()) >= now.Count
}

// overlayTarget is overlaySetting for a utilization that is multiplied by a factor. An overlay replaces the whole
// list, so there is none for KEDA's triggers, which may hold credentials.
func (s *subject) overlayTarget(m scaling.Metric, factor float64) finding.Text {
	percent, isPercent := m.Percent()
	isStated := isPercent && m.TargetValue.IsSet()
	if !isStated || s.APIVersion() != scaling.V2 {
		return finding.Text{}
	}
	changed := s.Copy()
	lowered := int64(float64(percent)*factor + 1e-9)
	_ = manifest.Apply(changed.Get(m.TargetValue.Path()...).Set(lowered)) // a copy takes any edit
	return s.overlaySetting(s.MetricList(), changed.Get("spec", "metrics").Any())
}
