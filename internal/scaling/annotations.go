package scaling

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	v1 "k8s.io/api/autoscaling/v1"
	v2 "k8s.io/api/autoscaling/v2"

	"github.com/hpafix/hpafix/internal/manifest"
)

// The annotations in which an older API version holds fields that it lacks.
const (
	MetricsAnnotation  = "autoscaling.alpha.kubernetes.io/metrics"
	BehaviorAnnotation = "autoscaling.alpha.kubernetes.io/behavior"
)

// SpecAnnotation returns the annotation with the metrics, or else the one with the behavior. Newer API versions
// ignore both.
func (a *Autoscaler) SpecAnnotation() manifest.Value {
	if metrics := a.Annotation(MetricsAnnotation); metrics.IsSet() && a.APIVersion() == V1 {
		return metrics
	}
	return a.Annotation(BehaviorAnnotation)
}

// AnnotatedMetrics returns the metrics in the annotation, as spec.metrics of an
// object of their own, in the shape of v2beta1. The error says what the API server silently drops.
func (a *Autoscaler) AnnotatedMetrics() (manifest.Value, error) {
	if a.APIVersion() != V1 {
		return manifest.Value{}, nil
	}
	return readAnnotated[[]v1.MetricSpec](a.Annotation(MetricsAnnotation), "metrics")
}

// AnnotatedBehavior is AnnotatedMetrics for spec.behavior.
func (a *Autoscaler) AnnotatedBehavior() (manifest.Value, error) {
	if a.APIVersion() != V1 && a.APIVersion() != V2beta1 {
		return manifest.Value{}, nil
	}
	return readAnnotated[v2.HorizontalPodAutoscalerBehavior](a.Annotation(BehaviorAnnotation), "behavior")
}

// readAnnotated decodes as the API server does: in any letter case, dropping
// unknown fields, and dropping all on any other error.
func readAnnotated[T any](annotation manifest.Value, field string) (manifest.Value, error) {
	text := annotation.Str()
	if text == "" {
		return manifest.Value{}, nil
	}
	// A quantity with a huge exponent takes minutes to parse.
	if regexp.MustCompile(`\d[eE][-+]?\d{4,}"?\s*[,}]`).MatchString(text) {
		return manifest.Value{}, errors.New("a number is out of range")
	}
	var decoded T
	if err := json.Unmarshal([]byte(text), &decoded); err != nil {
		return manifest.Value{}, err
	}
	canonical, err := json.Marshal(map[string]map[string]T{"spec": {field: decoded}})
	if err != nil {
		return manifest.Value{}, err
	}
	stream, err := manifest.Read(annotation.Key(), canonical, manifest.AnyKind)
	if err != nil {
		return manifest.Value{}, err
	}
	strict := json.NewDecoder(strings.NewReader(text))
	strict.DisallowUnknownFields()
	return stream.Objects[0].Get("spec", field), strict.Decode(new(T))
}
