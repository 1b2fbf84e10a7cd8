package fixes

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// Trigger metadata often hold credentials: no message here shows their values,
// but for the goal of a cpu or memory trigger.
func checkTrigger(s subject, m scaling.Metric) {
	metadata := m.Entry.Get("metadata")
	if !s.expect(metadata, manifest.Map) {
		return
	}
	for _, field := range metadata.Fields() {
		if kind := field.Kind(); kind != manifest.Number && kind != manifest.Bool {
			s.expect(field, manifest.String)
			continue
		}
		s.report(sevError, field, "%s is %s, but KEDA takes only strings, so it is rejected.", field.Path(), field.Kind()).
			remedy("Quote it.").by(field.Set(quotedText(field)))
	}

	stated := m.Entry.Get("metricType")
	if m.Measured() {
		checkResourceTrigger(s, m, stated, metadata.Get("type"))
	} else if aim := scaling.ParseAim(stated.Str()); aim != "" && stated.Str() != string(aim) {
		s.report(sevError, stated, "%s is %s, so it is rejected.", stated.Path(), show(stated)).remedy("Set it to %s.", aim).by(stated.Set(string(aim)))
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

func checkResourceTrigger(s subject, m scaling.Metric, stated, old manifest.Value) {
	if old.IsSet() && stated.IsSet() && !strings.EqualFold(old.Text(), stated.Text()) {
		s.report(sevError, old, "%s is %s but metricType is %s, and KEDA rejects the pair.", old.Path(), show(old), show(stated)).
			remedy("Keep the right one, as metricType.")
		return
	}
	_, isQuantity := scaling.Quantity(m.Goal)
	hasUnit := isQuantity && strings.ContainsFunc(m.Goal.Text(), unicode.IsLetter)
	aim := m.Aim
	switch {
	case hasUnit:
		aim = scaling.AverageValue
	case aim == scaling.Utilization || aim == scaling.AverageValue:
	case hasPercentSign(m.Goal):
		aim = scaling.Utilization
	case s.override.BareNumber != "":
		aim = s.override.BareNumber
	default:
		s.report(sevError, stated, "%s is %s, so KEDA rejects the trigger, and %s could be a percentage or an amount.", stated.Path(), show(stated), show(m.Goal)).
			remedy("Set it to Utilization or AverageValue, or set targetType in the config file.")
		return
	}

	switch {
	case old.Exists():
		s.report(sevError, old, "%s gave way to metricType in KEDA 2.7 and is rejected from 2.18.", old.Path()).
			remedy("Move it to metricType: %s.", aim).by(stated.Set(string(aim)), old.Delete())
	case stated.Str() != string(aim):
		s.report(sevError, stated, "%s is %s for the value %s, so KEDA rejects the trigger.", stated.Path(), show(stated), show(m.Goal)).
			remedy("Set it to %s.", aim).by(stated.Set(string(aim)))
	}

	switch {
	case aim == scaling.Utilization:
		if percent, ok := s.expectPercent(m.Goal); ok && m.Goal.Spelling() != strconv.FormatInt(percent, 10) {
			s.report(sevError, m.Goal, "%s is %s, which KEDA cannot read as an integer.", m.Goal.Path(), show(m.Goal)).
				remedy("Write \"%d\".", percent).by(m.Goal.Set(strconv.FormatInt(percent, 10)))
		}
	case !m.Goal.IsSet():
		s.report(sevError, m.Goal, "%s is missing, so KEDA rejects the trigger.", m.Goal.Path()).remedy("State the amount to scale at.")
	case !hasPercentSign(m.Goal):
		s.expectQuantity(m.Goal)
	}
}
