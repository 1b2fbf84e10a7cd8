package fixes

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// checkTrigger checks a trigger's type and target. KEDA admits most of these faults, and then fails to build the
// scaler. A trigger's metadata often hold credentials, so the messages show only the target of a cpu or memory trigger.
func checkTrigger(s *subject, m scaling.Metric) {
	scaler := m.Entry.Get("type")
	stated := m.Entry.Get("metricType")
	targetType := scaling.ParseTargetType(stated.Str())
	isValidAmountType := stated.Str() == string(targetType) && targetType != scaling.Utilization
	switch {
	case scaler.Kind() == manifest.String && m.Name == "":
		s.refuse(scaler, "%s is empty, so it is rejected.", scaler.Path()).Advise("Name a scaler.")
	case m.Name != strings.ToLower(m.Name):
		s.report(finding.Error, scaler, "%s is %s, but KEDA's scalers have lower-case names, so it makes no HPA.",
			scaler.Path(), show(scaler)).
			Advise("Write %s.", strings.ToLower(m.Name)).By(scaler.Set(strings.ToLower(m.Name)))
	case m.Entry.Get("metadata").Kind() != manifest.Map:
	case m.IsCPUOrMemory():
		checkResourceTrigger(s, m, stated, m.Entry.Get("metadata", "type"))
	case stated.Str() == "" || isValidAmountType:
	case targetType == "" || targetType == scaling.Utilization:
		s.report(finding.Error, stated, "%s is %s, which a trigger of type %s cannot have, so KEDA makes no HPA.",
			stated.Path(), show(stated), m.Name).
			Advise("Use AverageValue or Value; only cpu and memory have a utilization.")
	default:
		s.report(finding.Error, stated, "%s is %s, so KEDA makes no HPA.", stated.Path(), show(stated)).
			Advise("Set it to %s.", targetType).By(stated.Set(string(targetType)))
	}
}

func checkResourceTrigger(s *subject, m scaling.Metric, stated, old manifest.Value) {
	hasBothTypes := old.IsSet() && stated.IsSet()
	if hasBothTypes && !strings.EqualFold(old.Text(), stated.Text()) {
		s.report(finding.Error, old, "%s is %s but metricType is %s, so KEDA cannot use the trigger.", old.Path(),
			show(old), show(stated)).
			Advise("Keep the right one, as metricType.")
		return
	}
	_, isQuantity := scaling.Quantity(m.TargetValue)
	hasUnit := isQuantity && strings.ContainsFunc(m.TargetValue.Text(), unicode.IsLetter)
	targetType := m.TargetType
	switch {
	case hasUnit:
		targetType = scaling.AverageValue
	case targetType == scaling.Utilization || targetType == scaling.AverageValue:
	case hasPercentSign(m.TargetValue):
		targetType = scaling.Utilization
	case s.override().bareNumber() != "":
		targetType = s.override().bareNumber()
	default:
		s.report(finding.Error, stated,
			"%s is %s, so KEDA cannot use the trigger, and %s could be a percentage or an amount.", stated.Path(),
			show(stated), show(m.TargetValue)).
			Advise("Set it to Utilization or AverageValue, or set %s.", finding.TargetType)
		return
	}

	switch {
	case old.Exists():
		s.report(finding.Error, old, "%s gave way to metricType in KEDA 2.7 and fails from 2.18.", old.Path()).
			Advise("Move it to metricType: %s.", targetType).By(stated.Set(string(targetType)), old.Delete())
	case stated.Str() != string(targetType):
		s.report(finding.Error, stated, "%s is %s for the value %s, so KEDA cannot use the trigger.", stated.Path(),
			show(stated), show(m.TargetValue)).
			Advise("Set it to %s.", targetType).By(stated.Set(string(targetType)))
	}
	checkTriggerValue(s, m, targetType)
}

// checkTriggerValue checks the target of a cpu or memory trigger against the type that the trigger is to have.
func checkTriggerValue(s *subject, m scaling.Metric, targetType scaling.TargetType) {
	amount, isQuantity := scaling.Quantity(m.TargetValue)
	isPositive := isQuantity && amount.Sign() > 0
	switch {
	case targetType == scaling.Utilization:
		if percent, ok := percentage(m.TargetValue); !ok {
			s.report(finding.Error, m.TargetValue,
				"%s is %s, not a whole percentage above 0, so KEDA cannot use the trigger.", m.TargetValue.Path(),
				show(m.TargetValue)).
				Advise("Write it as one: \"80\", not 0.8.")
		} else if m.TargetValue.Spelling() != strconv.FormatInt(percent, 10) {
			s.report(finding.Error, m.TargetValue, "%s is %s, which KEDA cannot read as an integer.",
				m.TargetValue.Path(), show(m.TargetValue)).
				Advise("Write \"%d\".", percent).By(m.TargetValue.Set(strconv.FormatInt(percent, 10)))
		}
	case !m.TargetValue.IsSet():
		s.report(finding.Error, m.TargetValue, "%s is missing, so KEDA cannot use the trigger.", m.TargetValue.Path()).
			Advise("State the amount to scale at.")
	case !hasPercentSign(m.TargetValue) && !isPositive:
		s.report(finding.Error, m.TargetValue, "%s is %s, not an amount above 0, so KEDA cannot use the trigger.",
			m.TargetValue.Path(), show(m.TargetValue)).
			Advise("Write an amount such as 250m or 128Mi.")
	}
}
