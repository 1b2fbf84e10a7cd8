package fixes

import (
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// targetTypesOf lists the target types that each metric type admits.
var targetTypesOf = map[scaling.MetricType][]scaling.TargetType{
	scaling.Resource:          {scaling.Utilization, scaling.AverageValue},
	scaling.ContainerResource: {scaling.Utilization, scaling.AverageValue},
	scaling.Pods:              {scaling.AverageValue},
	scaling.ObjectMetric:      {scaling.Value, scaling.AverageValue},
	scaling.External:          {scaling.Value, scaling.AverageValue},
}

func checkMetric(s *subject, m scaling.Metric) {
	sources := slices.DeleteFunc(slices.Clone(scaling.MetricTypes), func(t scaling.MetricType) bool { return !m.Entry.Get(t.Field()).IsSet() })
	if len(sources) != 1 {
		s.refuse(m.Entry, "%s has %d sources, so it is rejected.", m.Entry.Path(), len(sources)).
			Advise("Give it one of resource, containerResource, pods, object and external.")
		return
	}
	source := m.Entry.Get(m.Type.Field())
	if !s.expect(source, manifest.Map) {
		return
	}
	if stated := m.Entry.Get("type"); stated.Str() != string(m.Type) {
		s.refuse(stated, "%s is %s beside the field %s, so it is rejected.", stated.Path(), show(stated), source.Key()).
			Advise("Set it to %s.", m.Type).By(stated.Set(string(m.Type)))
	}
	if name := source.Get("name"); m.Type.OnResource() && !m.Measured() {
		s.report(finding.Error, name, "%s is %s, which the metrics API does not report, so the metric is never computed.", name.Path(), show(name)).
			Advise("Use cpu or memory, in lower case.")
	}
	switch target := source.Get("target"); {
	case m.TargetType != "" && m.TargetValue.Key() == m.TargetType.LegacyField():
		if m.TargetType == scaling.Utilization {
			checkUtilization(s, m.TargetValue)
		}
	case s.APIVersion() != scaling.V2beta1 && s.expect(target, manifest.Map):
		checkTarget(s, m, target)
	}
}

func checkTarget(s *subject, m scaling.Metric, target manifest.Value) {
	stated := target.Get("type")
	claimed := scaling.ParseTargetType(stated.Str())
	percent, isPercent := percentage(m.TargetValue)
	switch {
	case m.TargetType == "" && m.Type == scaling.ObjectMetric && claimed != "" && target.Get(claimed.Field()).IsSet():
		return // an Object metric may have both values, and follows its type
	case m.TargetType == "":
		s.refuse(target, "%s has no value or more than one, so it is rejected.", target.Path()).Advise("State exactly one.")
		return
	case m.TargetType != scaling.Utilization && claimed == scaling.Utilization && m.Type.OnResource() && isPercent && s.meansPercent(m.TargetValue, percent >= 10):
		s.report(finding.Error, m.TargetValue, "%s has type Utilization, but its number is under %s, where it is an amount and not %d%%.", target.Path(), m.TargetValue.Key(), percent).
			Advise("Move it to averageUtilization.").By(m.AsUtilization(percent)...).Unless(s.harmOfPercentage(m))
		return
	case !slices.Contains(targetTypesOf[m.Type], m.TargetType):
		s.refuse(m.TargetValue, "a metric of type %s takes no %s, so it is rejected.", m.Type, m.TargetValue.Key()).
			Advise("Use %s.", targetTypesOf[m.Type][0].Field())
		return
	case m.TargetType == scaling.Utilization:
		checkUtilization(s, m.TargetValue)
	case !m.Measured() || !hasPercentSign(m.TargetValue): // which is for average-value
		s.expectQuantity(m.TargetValue)
	}

	if stated.Str() != string(m.TargetType) {
		level, consequence := finding.Error, "it is rejected"
		if stated.Str() == string(claimed) && claimed != "" && m.Type != scaling.ObjectMetric {
			level, consequence = finding.Warning, "the type misleads: the controller follows the field"
		}
		s.report(level, stated, "%s is %s beside the field %s, so %s.", stated.Path(), show(stated), m.TargetValue.Key(), consequence).
			Advise("Set it to %s.", m.TargetType).By(stated.Set(string(m.TargetType))).Refused = level == finding.Error
	}
}

// meansPercent decides on a number that could be a percentage: by its sign, the
// user's word, or else the caller's guess.
func (s *subject) meansPercent(value manifest.Value, guess bool) bool {
	if s.override.BareNumber != "" && !hasPercentSign(value) {
		return s.override.BareNumber == scaling.Utilization
	}
	return guess || hasPercentSign(value)
}
