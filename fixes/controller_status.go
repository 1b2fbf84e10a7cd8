package fixes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

var controllerStatus = Rule{
	Name:    "controller-status",
	Summary: "Reports a failure that the HPA controller or KEDA records, and that no other rule explains.",
	Symptom: "A condition is `False`, or none is and the workload never scales down.",
	Cause: "While one of several metrics fails, the controller scales up but not down, and may still say " +
		"`ScalingActive=True`. KEDA keeps its own conditions on the ScaledObject.",
	Skips: "It needs the `status` of objects from a cluster. A status or a metric gets a minute to appear. " +
		"Pods that are not ready are a warning, and an idle ScaledObject is fine.",
	phase: finding.Diagnose,
	needs: []string{
		fieldTypes.Name, targetRef.Name, containerMetric.Name, requests.Name, duplicateAutoscaler.Name,
		selectorOverlap.Name, scaledObject.Name, podRequests.Name, metricsAPI.Name, kedaSettings.Name,
	},
	run: eachAutoscaler(checkControllerStatus),
}

func checkControllerStatus(s *subject) {
	if !s.Live() {
		return
	}
	hpa := s.HPA()
	hpaMatters := true
	if s.IsKEDA() {
		hpaMatters = checkKEDAStatus(s)
	}
	if !hpaMatters || hpa == nil {
		return
	}
	able := hpa.Condition("AbleToScale")
	active := hpa.Condition("ScalingActive")
	hasNoStatus := able.Status == "" && active.Status == ""
	switch {
	case hasNoStatus && isStatusDue(hpa):
		if !s.hasError(metricsAPI.Name) {
			s.report(finding.Error, hpa.Root(),
				"the HPA controller has written no status for it, so it does not scale.").
				Advise("See that kube-controller-manager runs its horizontal-pod-autoscaler.").
				Fix.OutsideRelease = true
		}
	case able.Status == "False" && able.Reason == "FailedUpdateScale":
		if !strings.Contains(able.Message, "the object has been modified") { // A conflict passes at the next sync.
			s.report(finding.Error, able.Value, "the controller may read the count of %s, and not set it: %s.",
				s.Target(), able.Message).
				Advise("Let it update the scale subresource; an admission policy or webhook most often refuses that.").
				Fix.OutsideRelease = true
		}
	case able.Status == "False":
		if !s.hasError(targetRef.Name) {
			s.report(finding.Error, able.Value, "the controller cannot scale %s: %s.", s.Target(), able.Message).
				Advise("Correct scaleTargetRef.%s", suggestTarget(s))
		}
	case active.Reason == "ScalingDisabled":
		if !s.IsKEDA() && !s.IsMadeByKEDA() {
			reportSwitchedOff(s, active)
		}
	case active.Reason == "InvalidSelector":
		s.report(finding.Error, active.Value, "the controller cannot find the pods of %s: %s.", s.Target(),
			active.Message).
			Advise("Its scale subresource must give a selector. For a custom resource, " +
				"the CRD needs labelSelectorPath, and its operator must fill that field.").Fix.OutsideRelease = true
	case active.Status == "False" && !strings.HasPrefix(active.Reason, "FailedGet"):
		if !s.hasError(duplicateAutoscaler.Name, selectorOverlap.Name) {
			s.report(finding.Error, active.Value, "the controller has stopped, with %s: %s.", active.Reason,
				active.Message).Advise("Give each autoscaler pods of its own.")
		}
	default:
		checkReadings(s, active)
	}
}

func reportSwitchedOff(s *subject, active scaling.Condition) {
	f := s.report(finding.Warning, active.Value, "%s has 0 replicas, which switches an HPA off.", s.Target()).
		Advise("Scale it to 1 if it is meant to run.")
	if d := s.downscaler(); d.on != nil {
		f.Severity = finding.Info
		f.Advise("The annotation %s shows a scheduled downscaler, which should bring it back.", d.annotation).
			Fix.OutsideRelease = true
	}
}

// isStatusDue reports whether an autoscaler is known to be old enough to have conditions in its status.
func isStatusDue(a *scaling.Autoscaler) bool {
	if a.APIVersion() == scaling.V1 { // This version has no conditions.
		return false
	}
	return a.Get("metadata", "creationTimestamp").IsSet() && a.Age() > scaling.Grace
}

// isFresh reports whether the autoscaler, its failure or all of its pods are too new to have metrics.
func (s *subject) isFresh(active scaling.Condition) bool {
	age := s.SinceRescale()
	if active.Status == "False" {
		age = min(age, scaling.Age(active.Get("lastTransitionTime")))
	}
	if w := s.Target().Workload; w != nil && len(w.Pods()) > 0 {
		oldest := slices.MaxFunc(w.Pods(), func(a, b *scaling.Workload) int { return cmp.Compare(a.Age(), b.Age()) })
		age = min(age, oldest.Age())
	}
	return age < scaling.Grace
}

func checkReadings(s *subject, active scaling.Condition) {
	readings := s.Readings()
	consequence := "it does not scale"
	if slices.ContainsFunc(readings, func(r scaling.Reading) bool { return !r.Failed() }) {
		consequence = "it scales up on the others but never down"
	}
	for _, r := range readings {
		if r.Failed() && !s.hasKnownCause(r.Metric) {
			reportFailedReading(s, r, active, consequence)
		}
	}
}

// whyFailed returns what the HPA controller or KEDA has recorded about a metric that fails, or "".
func (s *subject) whyFailed(r scaling.Reading, active scaling.Condition) string {
	reason := "FailedGet" + string(r.Type) + "Metric"
	why := s.pass.release.LastWarning(s.HPA().Object, reason)
	if active.Reason == reason {
		why = strings.TrimPrefix(active.Message, "the HPA was unable to compute the replica count: ")
	}
	if s.IsKEDA() && !r.IsCPUOrMemory() {
		return cmp.Or(s.kedaCause(), why)
	}
	return why
}

func reportFailedReading(s *subject, r scaling.Reading, active scaling.Condition, consequence string) {
	why := s.whyFailed(r, active)
	hasNoSamples := strings.Contains(why, "did not receive metrics") ||
		strings.Contains(why, "no metrics returned from")
	mayBeTooEarly := hasNoSamples || why == ""
	comesFromPods := r.IsCPUOrMemory() || r.Type == scaling.Pods
	podsAreSilent := hasNoSamples && comesFromPods
	pod := crashingPod(s.Target().Workload)
	isCrash := podsAreSilent && pod != nil

	level := finding.Error
	advice := "Check that the metric exists under that name and selector, or remove it."
	isOfAdapter := false
	switch {
	case isCrash:
		why = fmt.Sprintf("its pods give no reading, and %s is in %s", pod.Name, pod.WaitingReason())
		advice = crashAdvice
	case mayBeTooEarly && s.isFresh(active):
		return
	case hasNoSamples && r.IsCPUOrMemory():
		level = finding.Warning
		advice = "See that the pods become ready; if they are new, this passes within minutes."
	case r.IsCPUOrMemory():
		advice = "Give every pod that the selector matches a request, and see that the pods are ready."
	case s.IsKEDA():
		advice = s.kedaAdvice(why)
	case strings.Contains(why, "scaledObject name is not specified"):
		advice = "KEDA serves the external metrics API, and answers only ScaledObjects. Rewrite this HPA as a " +
			"ScaledObject, or give that API back to the adapter that has the metric."
	case !r.Type.OnResource():
		isOfAdapter = true
	}
	f := s.reportOn(r.Metric, level, r.Entry, "its metric %s is not computed, so %s: %s.", r.Name, consequence,
		cmp.Or(why, "the controller does not say why")).Advise("%s", advice)
	if isOfAdapter {
		f.Fix.Advice = s.adapterAdvice(r.Metric)
	}
	f.Fix.OutsideRelease = isCrash || isOfAdapter
}

// hasKnownCause reports whether another rule has told the user why a metric fails.
func (s *subject) hasKnownCause(m scaling.Metric) bool {
	if s.isRequestMissing(m) && s.hasError(requests.Name, podRequests.Name, selectorOverlap.Name) {
		return true
	}
	if s.faultOfAPI(m.API()) != "" && s.hasError(metricsAPI.Name) {
		return true
	}
	return s.hasError(containerMetric.Name, fieldTypes.Name)
}

// isRequestMissing reports whether a pod template or a running pod lacks a request that a metric needs.
func (s *subject) isRequestMissing(m scaling.Metric) bool {
	if s.pass.index().Blocker(s.Autoscaler, m) != nil {
		return true
	}
	w := s.pods()
	return w != nil && slices.ContainsFunc(w.Pods(), func(pod *scaling.Workload) bool { return pod.LacksRequest(m) })
}
