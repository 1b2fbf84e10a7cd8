package fixes

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

var fieldTypes = Rule{
	Name:    "field-types",
	Summary: "Repairs fields of the wrong type, and reports values that the API server refuses.",
	Symptom: "`cannot unmarshal string into Go struct field ... of type int32`, `must specify a metric source type`, " +
		"or `must be either Utilization, Value, or AverageValue`. Or no error, and a target of 80 cores.",
	Cause: "Templates quote numbers, leave empty list entries and mix up fields. The controller follows the " +
		"field that is set, not `type`: `type: Utilization` with `averageValue: 80` is accepted and means 80 cores.",
	Repair: "Adds or removes quotes, drops `%` signs and null list entries, corrects the letter case of a choice " +
		"such as `Pods`, and sets a `type` that is missing or at odds with the one field set. A bare integer of 10 " +
		"or more under `type: Utilization` is a percentage, up to a million. For KEDA, `metadata.type` moves to " +
		"`metricType`.",
	Skips: "A value out of range, a missing one, both value fields set, or a fractional utilization is reported " +
		"and left. So is a KEDA trigger whose two types disagree, a fault in an `autoscaling/v1` annotation, " +
		"and a wrong type in the pods' resources.",
	phase: finding.Normalise,
	run: func(p *pass) {
		for _, o := range skippable(p.release) {
			if annotation := o.Annotation(skipAnnotation); annotation.Expect(manifest.String) != nil {
				p.report(finding.Error, annotation,
					"the annotation %s is %s, so the object is rejected, and hpafix leaves it alone.", skipAnnotation,
					show(annotation)).
					Advise("Write it as text, such as \"replicas,requests\".")
			}
		}
		eachAutoscaler(checkFieldTypes)(p)
	},
}

func checkFieldTypes(s *subject) {
	if w := s.pods(); w != nil {
		checkPodTypes(s, w)
	}
	if s.schema() == nil {
		return
	}
	checkLabels(s)
	if !s.IsKEDA() {
		checkAnnotatedSpec(s)
	}
	before := len(s.pass.findings)
	s.checkValue(s.Root(), s.schema())
	// A repair may delete an entry, or change a field that the checks below would
	// move. They then wait for the rule's next turn, unless the object is not ours to repair.
	hasRepair := func(f *finding.Finding) bool { return len(f.Fix.Edits) > 0 }
	if s.Outside || !slices.ContainsFunc(s.pass.findings[before:], hasRepair) {
		checkMetricList(s)
	}
}

func checkMetricList(s *subject) {
	if s.MetricList().Len() == 0 || s.contradictsItself() {
		return
	}
	for _, m := range s.Metrics() {
		switch {
		case m.Entry.Kind() != manifest.Map:
		case s.IsKEDA():
			checkTrigger(s, m)
		default:
			checkMetric(s, m)
		}
	}
}

func checkLabels(s *subject) {
	for _, field := range []string{"labels", "annotations"} {
		for key, value := range s.Get("metadata", field).Fields() {
			if field == "annotations" {
				key = strings.ToLower(key)
			}
			if len(content.IsLabelKey(key)) > 0 {
				s.refuse(value, "%q is no valid key for %s, so it is rejected.", value.Key(), field).
					Advise("Use a name such as example.com/team.")
			} else if field == "labels" && len(content.IsLabelValue(value.Text())) > 0 {
				s.refuse(value, "the label %s is %s, so it is rejected.", key, show(value)).
					Advise("Use at most 63 letters, digits, dots, dashes and underscores.")
			}
		}
	}
}

// expect reports a field of another type than Kubernetes takes.
func (s *subject) expect(v manifest.Value, kind manifest.Kind) {
	if v.Expect(kind) != nil {
		s.refuse(v, "%s is %s, so the object is rejected.", v.Path(), v.Kind()).Advise("Make it %s.", kind)
	}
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

func (s *subject) expectQuantity(v manifest.Value) {
	if _, ok := scaling.Quantity(v); !ok && v.IsSet() {
		s.refuse(v, "%s is %s, not a quantity, so the object is rejected.", v.Path(), show(v)).
			Advise("Write an amount such as 250m or 128Mi.")
	}
}

// percentage reads 80, "80", "80.0" and "80%". A million is bytes, not percent.
func percentage(v manifest.Value) (int64, bool) {
	text := strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(v.Text()), "%"))
	q, err := scaling.ParseQuantity(text)
	if err != nil {
		return 0, false
	}
	isPlainNumber := strings.Trim(text, "0123456789.") == ""
	if !isPlainNumber || q.CmpInt64(1_000_000) >= 0 {
		return 0, false
	}
	return q.Value(), q.Sign() > 0 && q.CmpInt64(q.Value()) == 0
}

func hasPercentSign(v manifest.Value) bool { return strings.HasSuffix(strings.TrimSpace(v.Str()), "%") }
