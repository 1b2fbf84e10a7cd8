package fixes

import (
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

func checkMetric(s *subject, m scaling.Metric) {
	sources := slices.DeleteFunc(slices.Clone(scaling.MetricTypes), func(t scaling.MetricType) bool {
		return !m.Entry.Get(t.Field()).IsSet()
	})
	if len(sources) != 1 {
		s.refuse(m.Entry, "%s has %d sources, so it is rejected.", m.Entry.Path(), len(sources)).
			Advise("Give it one of resource, containerResource, pods, object and external.")
		return
	}
	source := m.Entry.Get(m.Type.Field())
	if source.Kind() != manifest.Map {
		return
	}
	if stated := m.Entry.Get("type"); stated.Str() != string(m.Type) {
		s.refuse(stated, "%s is %s beside the field %s, so it is rejected.", stated.Path(), show(stated), source.Key()).
			Advise("Set it to %s.", m.Type).By(stated.Set(string(m.Type)))
	}
	checkSource(s, m, source)
	hasLegacyField := m.TargetType != "" && m.TargetValue.Key() == m.TargetType.LegacyField()
	isLegacy := s.APIVersion() == scaling.V2beta1 || hasLegacyField
	if target := source.Get("target"); !isLegacy && target.Expect(manifest.Map) == nil {
		checkTarget(s, m, target)
	}
}

// checkSource checks what a metric measures.
func checkSource(s *subject, m scaling.Metric, source manifest.Value) {
	name := source.Get("name")
	if !m.Type.OnResource() {
		name = source.Get("metric", "name")
	}
	switch lower := strings.ToLower(m.Name); {
	case m.Name == "":
		s.refuse(name, "%s is missing or empty, so it is rejected.", name.Path()).Advise("Name what to measure.")
	case m.Type.OnResource() && !m.IsCPUOrMemory():
		f := s.report(finding.Error, name,
			"%s is %s, which the metrics API does not report, so the metric is never computed.", name.Path(),
			show(name)).
			Advise("Use cpu or memory, in lower case.")
		if lower == scaling.CPU || lower == scaling.Memory {
			f.By(name.Set(lower))
		}
	}
	if selector := source.Get("metric", "selector"); scaling.SelectorFault(selector) != "" {
		s.report(finding.Error, selector, "%s is no valid label selector, so the metric is never computed: %s.",
			selector.Path(), scaling.SelectorFault(selector)).
			Advise("Use keys, values and operators that a label selector can have.")
	}
	if m.Type != scaling.ObjectMetric || source.Get("target", "name").IsSet() { // v2beta1 names the object in target.
		return
	}
	for _, key := range []string{"kind", "name"} {
		if field := source.Get("describedObject", key); field.Text() == "" {
			s.refuse(field, "%s is missing or empty, so it is rejected.", field.Path()).
				Advise("Name the object that the metric describes.")
		}
	}
}

func checkTarget(s *subject, m scaling.Metric, target manifest.Value) {
	stated := target.Get("type")
	claimed := scaling.ParseTargetType(stated.Str())
	isObject := m.Type == scaling.ObjectMetric
	hasClaimedValue := slices.Contains(m.Type.Takes(), claimed) && target.Get(claimed.Field()).IsSet()
	if isObject && hasClaimedValue {
		// An Object metric may have both values, and the controller then follows its type.
		m.TargetType = claimed
		m.TargetValue = target.Get(claimed.Field())
	}
	percent, isPercent := percentage(m.TargetValue)
	isObjectUtilization := isObject && stated.Str() == string(scaling.Utilization)
	isResourceUtilization := m.Type.OnResource() && claimed == scaling.Utilization
	isMisplaced := isResourceUtilization && m.TargetType != claimed
	isMeantAsPercent := isPercent && s.meansPercent(m.TargetValue, percent >= 10)
	switch {
	case m.TargetType == "" && isObjectUtilization:
		s.report(finding.Error, stated, "an Object metric has no utilization, so it is never computed.").
			Advise("Set the type to Value or AverageValue.")
	case m.TargetType == "":
		s.refuse(target, "%s has no value or more than one, so it is rejected.", target.Path()).
			Advise("State exactly one.")
	case isMisplaced && isMeantAsPercent:
		s.report(finding.Error, m.TargetValue,
			"%s has type Utilization, but its number is under %s, where it is an amount and not %d%%.", target.Path(),
			m.TargetValue.Key(), percent).
			Advise("Move it to averageUtilization.").By(m.AsUtilization(percent)...).Unless(s.harmOfPercentage(m))
	case !slices.Contains(m.Type.Takes(), m.TargetType):
		s.refuse(m.TargetValue, "a metric of type %s takes no %s, so it is rejected.", m.Type, m.TargetValue.Key()).
			Advise("Use %s.", m.Type.Takes()[0].Field())
	case stated.Str() != string(m.TargetType):
		const mismatch = "%s is %s beside the field %s, so %s."
		var f *finding.Finding
		switch {
		case stated.Str() != string(claimed) || claimed == "":
			f = s.refuse(stated, mismatch, stated.Path(), show(stated), m.TargetValue.Key(), "it is rejected")
		case m.Type == scaling.ObjectMetric:
			f = s.report(finding.Error, stated, mismatch, stated.Path(), show(stated), m.TargetValue.Key(),
				"the metric is never computed")
		default:
			f = s.report(finding.Warning, stated, mismatch, stated.Path(), show(stated), m.TargetValue.Key(),
				"the type misleads: the controller follows the field")
		}
		f.Advise("Set it to %s.", m.TargetType).By(stated.Set(string(m.TargetType)))
	}
}

// meansPercent reports whether a number is meant as a percentage. A percent sign decides first, then targetType in
// the config file, and last the caller's guess.
func (s *subject) meansPercent(value manifest.Value, guess bool) bool {
	if s.override().bareNumber() != "" && !hasPercentSign(value) {
		return s.override().bareNumber() == scaling.Utilization
	}
	return guess || hasPercentSign(value)
}
