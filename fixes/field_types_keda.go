package fixes

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// Trigger metadata often hold credentials: no message here shows their values,
// but for the target of a cpu or memory trigger.
func checkTrigger(s *subject, m scaling.Metric) {
	metadata := m.Entry.Get("metadata")
	if !s.expect(metadata, manifest.Map) {
		return
	}
	for _, field := range metadata.Fields() {
		if kind := field.Kind(); kind != manifest.Number && kind != manifest.Bool {
			s.expect(field, manifest.String)
			continue
		}
		s.refuse(field, "%s is %s, but KEDA takes only strings, so it is rejected.", field.Path(), field.Kind()).
			Advise("Quote it.").By(field.Set(quotedText(field)))
	}

	stated := m.Entry.Get("metricType")
	if m.Measured() {
		checkResourceTrigger(s, m, stated, metadata.Get("type"))
	} else if targetType := scaling.ParseTargetType(stated.Str()); targetType != "" && stated.Str() != string(targetType) {
		s.refuse(stated, "%s is %s, so it is rejected.", stated.Path(), show(stated)).Advise("Set it to %s.", targetType).By(stated.Set(string(targetType)))
	}
}

// quotedText keeps 1.10 as typed, but not 1e+06, which is how Helm prints a
// million and which KEDA cannot read as an integer.
func quotedText(v manifest.Value) string {
	if v.Kind() == manifest.Number && strings.Trim(v.Spelling(), "-.0123456789") == "" {
		return v.Spelling()
	}
	return v.Text()
}

func checkResourceTrigger(s *subject, m scaling.Metric, stated, old manifest.Value) {
	if old.IsSet() && stated.IsSet() && !strings.EqualFold(old.Text(), stated.Text()) {
		s.report(finding.Error, old, "%s is %s but metricType is %s, and KEDA rejects the pair.", old.Path(), show(old), show(stated)).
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
	case s.override.BareNumber != "":
		targetType = s.override.BareNumber
	default:
		s.report(finding.Error, stated, "%s is %s, so KEDA rejects the trigger, and %s could be a percentage or an amount.", stated.Path(), show(stated), show(m.TargetValue)).
			Advise("Set it to Utilization or AverageValue, or set %s.", finding.TargetType)
		return
	}

	switch {
	case old.Exists():
		s.report(finding.Error, old, "%s gave way to metricType in KEDA 2.7 and is rejected from 2.18.", old.Path()).
			Advise("Move it to metricType: %s.", targetType).By(stated.Set(string(targetType)), old.Delete())
	case stated.Str() != string(targetType):
		s.report(finding.Error, stated, "%s is %s for the value %s, so KEDA rejects the trigger.", stated.Path(), show(stated), show(m.TargetValue)).
			Advise("Set it to %s.", targetType).By(stated.Set(string(targetType)))
	}

	switch {
	case targetType == scaling.Utilization:
		if percent, ok := s.expectPercent(m.TargetValue); ok && m.TargetValue.Spelling() != strconv.FormatInt(percent, 10) {
			s.report(finding.Error, m.TargetValue, "%s is %s, which KEDA cannot read as an integer.", m.TargetValue.Path(), show(m.TargetValue)).
				Advise("Write \"%d\".", percent).By(m.TargetValue.Set(strconv.FormatInt(percent, 10)))
		}
	case !m.TargetValue.IsSet():
		s.report(finding.Error, m.TargetValue, "%s is missing, so KEDA rejects the trigger.", m.TargetValue.Path()).Advise("State the amount to scale at.")
	case !hasPercentSign(m.TargetValue):
		s.expectQuantity(m.TargetValue)
	}
}
