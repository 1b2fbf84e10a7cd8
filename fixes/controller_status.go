package fixes

import (
	"cmp"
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
	HoldsBack: "It needs the `status` of objects from a cluster. Pods that are not ready or too young to measure are " +
		"a warning, and an idle ScaledObject is fine.",
	phase: finding.Diagnose,
	needs: []string{
		fieldTypes.Name, targetRef.Name, containerMetric.Name, requests.Name, duplicateAutoscaler.Name,
		selectorOverlap.Name, scaledObject.Name, podRequests.Name, metricsAPI.Name,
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
	switch able, active := hpa.Condition("AbleToScale"), hpa.Condition("ScalingActive"); {
	case able.Status == "False":
		if !s.hasError(targetRef.Name) {
			s.report(finding.Error, able.Value, "the controller cannot scale %s: %s.", s.Target(), able.Message).
				Advise("Correct scaleTargetRef.%s", suggestTarget(s))
		}
	case active.Reason == "ScalingDisabled":
		if !s.IsKEDA() {
			s.report(finding.Warning, active.Value, "%s has 0 replicas, which switches an HPA off.", s.Target()).
				Advise("Scale it to 1 if it is meant to run.")
		}
	case active.Status == "False" && !strings.HasPrefix(active.Reason, "FailedGet"):
		if !s.hasError(duplicateAutoscaler.Name, selectorOverlap.Name) {
			s.report(finding.Error, active.Value, "the controller has stopped, with %s: %s.", active.Reason,
				active.Message).Advise("Give each autoscaler pods of its own.")
		}
	default:
		checkReadings(s, active)
	}
}

func checkReadings(s *subject, active scaling.Condition) {
	readings := s.Readings()
	someWork := slices.ContainsFunc(readings, func(r scaling.Reading) bool { return !r.Failed() })
	for _, r := range readings {
		if !r.Failed() || s.hasKnownCause(r.Metric) {
			continue
		}
		reason := "FailedGet" + string(r.Type) + "Metric"
		why := s.pass.release.LastWarning(s.HPA().Object, reason)
		if active.Reason == reason {
			why = strings.TrimPrefix(active.Message, "the HPA was unable to compute the replica count: ")
		}
		level, consequence := finding.Error, "it does not scale"
		if someWork {
			consequence = "it scales up on the others but never down"
		}
		advice := "Check that the metric exists under that name and selector, or remove it."
		if r.Measured() {
			advice = "Give every pod that the selector matches a request, and see that the pods are ready."
		}
		if strings.Contains(why, "did not receive metrics") ||
			strings.Contains(why, "no metrics returned from resource") {
			level = finding.Warning
			advice = "See that the pods become ready; if they are new, this passes within minutes."
		}
		s.report(level, r.Entry, "its metric %s is not computed, so %s: %s.", r.Name, consequence,
			cmp.Or(why, "the controller does not say why")).Advise("%s", advice)
	}
}

// hasKnownCause reports whether another rule has told the user why a metric fails.
func (s *subject) hasKnownCause(m scaling.Metric) bool {
	lacksRequest := s.pass.survey().Blocker(s.Autoscaler, m) != nil ||
		s.pods() != nil && slices.ContainsFunc(s.pods().Pods(), func(pod *scaling.Workload) bool {
			return pod.LacksRequest(m)
		})
	return lacksRequest && s.hasError(requests.Name, podRequests.Name, selectorOverlap.Name) ||
		s.faultOf(m.API()) != "" && s.hasError(metricsAPI.Name) ||
		s.hasError(containerMetric.Name, fieldTypes.Name)
}

// checkKEDAStatus reports whether the HPA's own status is worth reading.
func checkKEDAStatus(s *subject) bool {
	if _, paused := s.Pause(); paused {
		return false
	}
	const advice = "Check the trigger's address and credentials; the log of keda-operator has the whole error."
	switch ready, fallback := s.Condition("Ready"), s.Condition("Fallback"); {
	case ready.Status == "False":
		if !s.hasError(scaledObject.Name, fieldTypes.Name, targetRef.Name) {
			s.report(finding.Error, ready.Value, "KEDA does not scale it, with %s: %s.", ready.Reason, ready.Message).
				Advise(advice)
		}
	case ready.Reason == "PartialTriggerError":
		s.report(finding.Error, ready.Value, "some of its triggers fail, so it does not scale down: %s.",
			ready.Message).Advise(advice)
	case fallback.Status == "True":
		s.report(finding.Warning, fallback.Value, "a trigger fails, so KEDA holds it at its fallback count: %s.",
			fallback.Message).Advise(advice)
	default:
		return true
	}
	return false
}
