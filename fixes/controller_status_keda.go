package fixes

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

const kedaAdvice = "Check the trigger's address and credentials; the log of keda-operator has the whole error."

// kedaCause returns why a scaler fails, which only KEDA's events say, or "". They may quote its credentials.
func (s *subject) kedaCause() string {
	credentials := regexp.MustCompile(`(?i)(://[^:/@\s]*:)\S*(@)|((?:password|token|key)=)[^\s&;"]+`)
	return credentials.ReplaceAllString(s.pass.release.LastWarning(s.Object, "KEDAScalerFailed"), "$1$3***$2")
}

// checkKEDAStatus reports whether the HPA's own status is worth reading.
func checkKEDAStatus(s *subject) bool {
	if _, paused := s.Pause(); paused {
		return false
	}
	ready, fallback := s.Condition("Ready"), s.Condition("Fallback")
	// KEDA does not count cpu and memory among the triggers that work.
	isPartial := ready.Reason == "PartialTriggerError" ||
		ready.Reason == "TriggerError" && slices.ContainsFunc(s.Metrics(), scaling.Metric.Measured)
	switch {
	case s.HPA() == nil && !s.IsHTTP() && isEmpty(s.Get("status")):
		if isDue(s.Autoscaler) {
			s.report(finding.Error, s.Root(),
				"KEDA has written no status for it and made no HPA, so nothing scales it.").
				Advise("See that keda-operator runs, and that its WATCH_NAMESPACE takes in this namespace.").
				Fix.OutsideRelease = true
		}
	case isPartial:
		s.report(finding.Error, ready.Value, "some of its triggers fail, so it does not scale down: %s.",
			cmp.Or(s.kedaCause(), ready.Message)).Advise(kedaAdvice)
	case ready.Status == "False":
		if !s.hasError(scaledObject.Name, fieldTypes.Name, targetRef.Name, kedaSettings.Name) {
			s.report(finding.Error, ready.Value, "KEDA does not scale it, with %s: %s.", ready.Reason,
				cmp.Or(s.kedaCause(), ready.Message)).Advise(kedaAdvice)
		}
	case fallback.Status == "True":
		s.report(finding.Warning, fallback.Value, "a trigger fails, so KEDA holds it at its fallback count: %s.",
			cmp.Or(s.kedaCause(), fallback.Message)).Advise(kedaAdvice)
	default:
		return true
	}
	return false
}
