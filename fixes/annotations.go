package fixes

import (
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// checkAnnotatedSpec gives the JSON in an old HPA's annotations the checks that its fields would get.
func checkAnnotatedSpec(s *subject) {
	passedOver := func(name string, err error) {
		if err != nil {
			s.report(finding.Error, s.Annotation(name), "the API server ignores the annotation %s, or part of it: %s.",
				name, strings.TrimPrefix(err.Error(), "json: ")).
				Advise("Correct it, or state it under spec in %s.", scaling.V2)
		}
	}
	spec := s.schema().Get("spec")

	metrics, err := s.AnnotatedMetrics()
	passedOver(scaling.MetricsAnnotation, err)
	var toV2 migration
	for _, entry := range metrics.Items() {
		toV2.metric(entry)
	}
	if metrics.Len() > 0 && manifest.Apply(toV2.edits...) == nil {
		metrics = metrics.Object().Get(metrics.Path()...)
		s.checkValue(metrics, spec.Get("metrics"))
		for _, entry := range metrics.Items() {
			checkMetric(s, scaling.ReadMetric(entry))
		}
	}

	behavior, err := s.AnnotatedBehavior()
	passedOver(scaling.BehaviorAnnotation, err)
	s.checkValue(behavior, spec.Get("behavior"))
	for _, rules := range behavior.Fields() {
		// The API server adds default policies to spec.behavior, but not to the annotation.
		if policies := rules.Get("policies"); !policies.IsSet() {
			s.refuse(policies, "%s is missing, so it is rejected.", policies.Path()).
				Advise("State at least one policy.")
		}
	}
}

// placeInAnnotation moves a finding about the JSON in an annotation to the annotation itself. That JSON is parsed as
// a file with the annotation's name. The finding loses its edits, since hpafix does not edit inside an annotation.
func placeInAnnotation(f *finding.Finding) {
	name := f.At.Object().File()
	f.At = f.Autoscaler.Annotation(name)
	f.Object = f.Autoscaler.Object
	f.Fix.Edits = nil
	f.Problem = finding.Textf("in the annotation %s, %s", name, f.Problem)
}
