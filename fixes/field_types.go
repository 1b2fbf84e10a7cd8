package fixes

import (
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

var fieldTypes = Rule{
	Name:    "field-types",
	Summary: "Repairs fields of the wrong type, and types at odds with their fields.",
	Symptom: "`cannot unmarshal string into Go struct field ... of type int32`, `must specify a metric source type`, " +
		"or `must be either Utilization, Value, or AverageValue`. Or no error, and a target of 80 cores.",
	Cause: "Templates quote numbers, leave empty list entries and mix up fields. The controller follows the field that is set, not `type`: " +
		"`type: Utilization` with `averageValue: 80` is accepted and means 80 cores.",
	Repair: "Unquotes utilizations and bounds, drops `%` signs and null list entries, and sets a `type` that is missing, miscased or at odds with the one field set. " +
		"A bare integer of 10 or more under `type: Utilization` is a percentage, up to a million. " +
		"For KEDA, `metadata.type` moves to `metricType` and trigger metadata become strings.",
	HoldsBack: "Both value fields set, or neither; a fractional utilization; a KEDA trigger whose two types disagree, or with a bare number and no type. " +
		"Any other field of an unexpected type, in an autoscaler or its pods, is reported and left.",
	run: func(p *pass) {
		for _, o := range skippable(p.release) {
			if annotation := o.Annotation(skipAnnotation); annotation.Expect(manifest.String) != nil {
				p.report(finding.Error, annotation, "the annotation %s is %s, so the object is rejected, and hpafix leaves it alone.", skipAnnotation, show(annotation)).
					Advise("Write it as text, such as \"replicas,requests\".")
			}
		}
		eachAutoscaler(checkFieldTypes)(p)
	},
}

func checkFieldTypes(s *subject) {
	list := s.MetricList()
	if !s.expect(s.Get("spec"), manifest.Map) {
		return
	}
	least, most := s.Bounds()
	for _, bound := range []scaling.Bound{least, most, s.IdleBound()} {
		if bound.Unreadable {
			s.refuse(bound.Value, "%s is %s, not a whole number, so it is rejected.", bound.Path(), show(bound.Value)).Advise("State a count.")
		} else if bound.Kind() == manifest.String {
			s.refuse(bound.Value, "%s is the string %s, so it is rejected.", bound.Path(), show(bound.Value)).
				Advise("Write %d.", bound.Count).By(bound.Set(bound.Count))
		}
	}
	if percentage := s.CPUPercentage(); percentage.IsSet() && !s.IsKEDA() {
		checkUtilization(s, percentage)
	}
	if s.expect(list, manifest.List) && list.Len() > 0 && !s.contradictsItself() {
		checkMetricList(s)
	}
	if w := s.pods(); w != nil {
		checkPodTypes(s, w)
	}
}

func checkMetricList(s *subject) {
	for _, m := range s.Metrics() {
		switch {
		case !m.Entry.IsSet() || !s.expect(m.Entry, manifest.Map):
		case s.IsKEDA():
			checkTrigger(s, m)
		default:
			checkMetric(s, m)
		}
	}
	// Last to first, and after all else, so that no edit finds its index moved.
	for _, entry := range slices.Backward(s.MetricList().Items()) {
		if !entry.IsSet() {
			s.refuse(entry, "%s is empty, so it is rejected.", entry.Path()).Advise("Drop the entry.").By(entry.Delete())
		}
	}
}

// expect reports a field of another type than Kubernetes takes.
func (s *subject) expect(v manifest.Value, kind manifest.Kind) bool {
	if v.Expect(kind) == nil {
		return true
	}
	s.refuse(v, "%s is %s, so the object is rejected.", v.Path(), v.Kind()).Advise("Make it %s.", kind)
	return false
}

func checkPodTypes(s *subject, w *scaling.Workload) {
	spec := w.Pod().Get("spec")
	s.expect(w.Pod(), manifest.Map)
	s.expect(spec, manifest.Map)
	for _, name := range []string{"containers", "initContainers"} {
		s.expect(spec.Get(name), manifest.List)
		for _, container := range spec.Get(name).Items() {
			s.expect(container, manifest.Map)
			s.expect(container.Get("resources"), manifest.Map)
			for _, requirement := range []scaling.Requirement{scaling.Requests, scaling.Limits} {
				amounts := container.Get("resources", string(requirement))
				s.expect(amounts, manifest.Map)
				for _, amount := range amounts.Fields() {
					s.expectQuantity(amount)
				}
			}
		}
	}
}

func (s *subject) expectQuantity(v manifest.Value) bool {
	_, ok := scaling.Quantity(v)
	if !ok && v.IsSet() {
		s.refuse(v, "%s is %s, not a quantity, so the object is rejected.", v.Path(), show(v)).Advise("Write an amount such as 250m or 128Mi.")
	}
	return ok
}

// checkUtilization is for a field that must hold an integer.
func checkUtilization(s *subject, value manifest.Value) {
	if percent, ok := s.expectPercent(value); ok && value.Kind() == manifest.String {
		s.refuse(value, "%s is the string %s, so it is rejected.", value.Path(), show(value)).
			Advise("Write %d.", percent).By(value.Set(percent))
	}
}

func (s *subject) expectPercent(value manifest.Value) (int64, bool) {
	percent, ok := percentage(value)
	if !ok {
		s.refuse(value, "%s is %s, not a whole percentage above 0, so it is rejected.", value.Path(), show(value)).
			Advise("Write it as one: 80, not 0.8.")
	}
	return percent, ok
}

// percentage reads 80, "80", "80.0" and "80%". A million is bytes, not percent.
func percentage(v manifest.Value) (int64, bool) {
	text := strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(v.Text()), "%"))
	q, err := scaling.ParseQuantity(text)
	if err != nil || strings.Trim(text, "0123456789.") != "" || q.CmpInt64(1_000_000) >= 0 {
		return 0, false
	}
	return q.Value(), q.Sign() > 0 && q.CmpInt64(q.Value()) == 0
}

func hasPercentSign(v manifest.Value) bool { return strings.HasSuffix(strings.TrimSpace(v.Str()), "%") }
