package fixes

import (
	"slices"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// aimsOf lists the target types that each metric type admits.
var aimsOf = map[scaling.MetricType][]scaling.Aim{
	scaling.Resource:          {scaling.Utilization, scaling.AverageValue},
	scaling.ContainerResource: {scaling.Utilization, scaling.AverageValue},
	scaling.Pods:              {scaling.AverageValue},
	scaling.ObjectMetric:      {scaling.Value, scaling.AverageValue},
	scaling.External:          {scaling.Value, scaling.AverageValue},
}

func checkMetric(s subject, m scaling.Metric) {
	sources := slices.DeleteFunc(slices.Clone(scaling.MetricTypes), func(t scaling.MetricType) bool { return !m.Entry.Get(t.Field()).IsSet() })
	if len(sources) != 1 {
		s.report(sevError, m.Entry, "%s has %d sources, so it is rejected.", m.Entry.Path(), len(sources)).
			remedy("Give it one of resource, containerResource, pods, object and external.")
		return
	}
	source := m.Entry.Get(m.Type.Field())
	if !s.expect(source, manifest.Map) {
		return
	}
	if stated := m.Entry.Get("type"); stated.Str() != string(m.Type) {
		s.report(sevError, stated, "%s is %s beside the field %s, so it is rejected.", stated.Path(), show(stated), source.Key()).
			remedy("Set it to %s.", m.Type).by(stated.Set(string(m.Type)))
	}
	if name := source.Get("name"); m.Type.OnResource() && !m.Measured() {
		s.report(sevError, name, "%s is %s, which the metrics API does not report, so the metric is never computed.", name.Path(), show(name)).
			remedy("Use cpu or memory, in lower case.")
	}
	switch target := source.Get("target"); {
	case m.Aim != "" && m.Goal.Key() == m.Aim.LegacyField():
		if m.Aim == scaling.Utilization {
			checkUtilization(s, m.Goal)
		}
	case s.APIVersion() != scaling.V2beta1 && s.expect(target, manifest.Map):
		checkTarget(s, m, target)
	}
}

func checkTarget(s subject, m scaling.Metric, target manifest.Value) {
	stated := target.Get("type")
	claimed := scaling.ParseAim(stated.Str())
	percent, isPercent := percentage(m.Goal)
	switch {
	case m.Aim == "" && m.Type == scaling.ObjectMetric && claimed != "" && target.Get(claimed.Field()).IsSet():
		return // an Object metric may have both values, and follows its type
	case m.Aim == "":
		s.report(sevError, target, "%s has no value or more than one, so it is rejected.", target.Path()).remedy("State exactly one.")
		return
	case m.Aim != scaling.Utilization && claimed == scaling.Utilization && m.Type.OnResource() && isPercent && s.meansPercent(m.Goal, percent >= 10):
		s.report(sevError, m.Goal, "%s has type Utilization, but its number is under %s, where it is an amount and not %d%%.", target.Path(), m.Goal.Key(), percent).
			remedy("Move it to averageUtilization.").by(m.AsUtilization(percent)...)
		return
	case !slices.Contains(aimsOf[m.Type], m.Aim):
		s.report(sevError, m.Goal, "a metric of type %s takes no %s, so it is rejected.", m.Type, m.Goal.Key()).
			remedy("Use %s.", aimsOf[m.Type][0].Field())
		return
	case m.Aim == scaling.Utilization:
		checkUtilization(s, m.Goal)
	case !m.Measured() || !hasPercentSign(m.Goal): // which is for average-value
		s.expectQuantity(m.Goal)
	}

	if stated.Str() != string(m.Aim) {
		level, consequence := sevError, "it is rejected"
		if stated.Str() == string(claimed) && claimed != "" && m.Type != scaling.ObjectMetric {
			level, consequence = sevWarning, "the type misleads: the controller follows the field"
		}
		s.report(level, stated, "%s is %s beside the field %s, so %s.", stated.Path(), show(stated), m.Goal.Key(), consequence).
			remedy("Set it to %s.", m.Aim).by(stated.Set(string(m.Aim)))
	}
}

// meansPercent decides on a number that could be a percentage: by its sign, the
// user's word, or else the caller's guess.
func (s subject) meansPercent(goal manifest.Value, guess bool) bool {
	if s.override.BareNumber != "" && !hasPercentSign(goal) {
		return s.override.BareNumber == scaling.Utilization
	}
	return guess || hasPercentSign(goal)
}
