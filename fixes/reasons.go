package fixes

import "strings"

// ForReason returns the rules that look for the causes of what `kubectl describe` or `kubectl get` has shown,
// the likeliest first.
func ForReason(shown string) (rules []Rule) {
	shown = strings.ToLower(shown)
	for _, known := range rulesByReason() {
		for _, reason := range known.reasons {
			if strings.Contains(shown, strings.ToLower(reason)) {
				return known.rules
			}
		}
	}
	return nil
}

// reasonRules names the rules that explain some reasons of conditions and events.
type reasonRules struct {
	reasons []string
	rules   []Rule
}

func rulesByReason() []reasonRules {
	return []reasonRules{
		{
			[]string{"FailedGetResourceMetric", "FailedComputeMetricsReplicas", "unknown", "missing request"},
			[]Rule{requests, podRequests, metricsAPI},
		},
		{[]string{"FailedGetContainerResourceMetric"}, []Rule{containerMetric, requests}},
		{
			[]string{"FailedGetExternalMetric", "FailedGetPodsMetric", "FailedGetObjectMetric"},
			[]Rule{metricsAPI, controllerStatus},
		},
		{[]string{"FailedGetScale"}, []Rule{targetRef}},
		{[]string{"AmbiguousSelector"}, []Rule{duplicateAutoscaler, selectorOverlap}},
		{
			[]string{"InvalidSelector", "ScalingDisabled", "FailedUpdateScale", "FailedRescale"},
			[]Rule{controllerStatus},
		},
		{[]string{"TooManyReplicas", "ScaleDownStabilized", "ScaleDownLimit"}, []Rule{atMaximum}},
		{[]string{"ScaleUpLimit", "ScaleUpStabilized"}, []Rule{notGrowing}},
		{[]string{"FailedCreate", "FailedScheduling", "Unschedulable"}, []Rule{missingPods, podAdmission}},
		{
			[]string{"ScaledObjectCheckFailed", "KEDAScalerFailed", "TriggerError"},
			[]Rule{kedaSettings, scaledObject, controllerStatus},
		},
	}
}
