package fixes

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

const triggerAdvice = "Check the trigger's address and credentials; the log of keda-operator has the whole error."

// kedaAdvice returns the advice for a message of KEDA's. It blames a trigger only if the message or an event does.
func (s *subject) kedaAdvice(said string) string {
	switch {
	case strings.Contains(said, "scaleTargetRef"):
		return "Check scaleTargetRef. If it is right, restart keda-operator, which may know the kind's old version."
	case s.kedaCause() != "" || regexp.MustCompile(`(?i)trigger|scaler|metric values|connect`).MatchString(said):
		return triggerAdvice
	}
	return "Read the log of keda-operator, which has the whole error."
}

// lacksTriggers reports whether the HPA that KEDA has made has too few metrics for the triggers.
func (s *subject) lacksTriggers() bool {
	external := func(a *scaling.Autoscaler) int {
		return len(slices.DeleteFunc(slices.Clone(a.Metrics()), scaling.Metric.IsCPUOrMemory))
	}
	wanted := external(s.Autoscaler)
	if s.Get("spec", "advanced", "scalingModifiers", "formula").IsSet() {
		wanted = min(wanted, 1)
	}
	if s.HPA() == nil || s.IsHTTP() {
		return false
	}
	return isStatusDue(s.HPA()) && external(s.HPA()) < wanted
}

// kedaCause returns why a scaler fails, or "". Only KEDA's events say that. They may quote the scaler's credentials,
// which are masked here.
func (s *subject) kedaCause() string {
	credentials := regexp.MustCompile(`(?i)(://[^:/@\s]*:)\S*(@)|((?:password|token|key)=)[^\s&;"]+`)
	return credentials.ReplaceAllString(s.pass.release.LastWarning(s.Object, "KEDAScalerFailed"), "$1$3***$2")
}

// checkKEDAStatus checks the conditions of a ScaledObject. It returns whether the status of its HPA is worth reading.
func checkKEDAStatus(s *subject) bool {
	if _, paused := s.Pause(); paused {
		return false
	}
	ready := s.Condition("Ready")
	fallback := s.Condition("Fallback")
	// KEDA does not count cpu and memory among the triggers that work.
	hasResourceTrigger := slices.ContainsFunc(s.Metrics(), scaling.Metric.IsCPUOrMemory)
	resourceTriggersWork := ready.Reason == "TriggerError" && hasResourceTrigger
	isPartial := ready.Reason == "PartialTriggerError" || resourceTriggersWork
	lacksHPA := s.HPA() == nil && !s.IsHTTP()
	switch {
	case lacksHPA && isEmpty(s.Get("status")):
		if isStatusDue(s.Autoscaler) {
			s.report(finding.Error, s.Root(),
				"KEDA has written no status for it and made no HPA, so nothing scales it.").
				Advise("See that keda-operator runs, and that its WATCH_NAMESPACE takes in this namespace.").
				Fix.OutsideRelease = true
		}
	case isPartial:
		s.report(finding.Error, ready.Value, "some of its triggers fail, so it does not scale down: %s.",
			cmp.Or(s.kedaCause(), ready.Message)).Advise(triggerAdvice)
	case ready.Status == "False":
		if !s.hasError(scaledObject.Name, fieldTypes.Name, targetRef.Name, kedaSettings.Name) {
			s.report(finding.Error, ready.Value, "KEDA does not scale it, with %s: %s.", ready.Reason,
				cmp.Or(s.kedaCause(), ready.Message)).Advise("%s", s.kedaAdvice(ready.Reason+ready.Message))
		}
	case fallback.Status == "True":
		s.report(finding.Warning, fallback.Value, "a trigger fails, so KEDA holds it at its fallback count: %s.",
			cmp.Or(s.kedaCause(), fallback.Message)).Advise(triggerAdvice)
	case s.lacksTriggers():
		s.report(finding.Error, s.MetricList(), "the HPA that KEDA made, %s, lacks the metric of a trigger, so that "+
			"trigger never scales it.", s.HPA().Name).
			Advise("Read the log of keda-operator, which says why it left the trigger out.").Fix.OutsideRelease = true
	default:
		return true
	}
	return false
}
