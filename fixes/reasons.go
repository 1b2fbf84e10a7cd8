package fixes

import (
	"slices"
	"strings"
)

// ForReason returns the rules that look for the causes of what `kubectl describe` or `kubectl get` has shown,
// the likeliest first.
func ForReason(shown string) (rules []Rule) {
	for _, known := range []struct {
		reasons string
		rules   []Rule
	}{
		{"FailedGetResourceMetric|FailedComputeMetricsReplicas|unknown|missing request",
			[]Rule{requests, podRequests, metricsAPI}},
		{"FailedGetContainerResourceMetric", []Rule{containerMetric, requests}},
		{"FailedGetExternalMetric|FailedGetPodsMetric|FailedGetObjectMetric", []Rule{metricsAPI, controllerStatus}},
		{"FailedGetScale", []Rule{targetRef}},
		{"AmbiguousSelector", []Rule{duplicateAutoscaler, selectorOverlap}},
		{"InvalidSelector|ScalingDisabled|FailedUpdateScale|FailedRescale", []Rule{controllerStatus}},
		{"TooManyReplicas|ScaleDownStabilized|ScaleDownLimit", []Rule{atMaximum}},
		{"ScaleUpLimit|ScaleUpStabilized", []Rule{notGrowing}},
		{"FailedCreate|FailedScheduling|Unschedulable", []Rule{missingPods, podAdmission}},
		{"ScaledObjectCheckFailed|KEDAScalerFailed|TriggerError", []Rule{kedaSettings, scaledObject, controllerStatus}},
	} {
		if slices.ContainsFunc(strings.Split(strings.ToLower(known.reasons), "|"), func(reason string) bool {
			return strings.Contains(strings.ToLower(shown), reason)
		}) {
			return known.rules
		}
	}
	return nil
}
