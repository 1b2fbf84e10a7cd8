package schema

import (
	"math"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// noMax is the Max of a field that only its type limits.
const noMax = math.MaxInt32

// constraints holds what the API server requires of a single field, by Go type and JSON
// name. The rules in package fixes check the constraints that involve several fields.
var constraints = map[string]Constraint{
	"ObjectMeta.name":      {Check: content.IsDNS1123Subdomain},
	"ObjectMeta.namespace": {Check: content.IsDNS1123Label},

	"CrossVersionObjectReference.kind":        {Check: content.IsPathSegmentName},
	"CrossVersionObjectReference.name":        {Check: content.IsPathSegmentName},
	"CrossVersionObjectReference.apiVersion":  {Check: isGroupVersion},
	"MetricIdentifier.name":                   {Check: content.IsPathSegmentName},
	"ContainerResourceMetricSource.container": {Check: content.IsDNS1123Label},

	"HPAScalingRules.stabilizationWindowSeconds": {Min: 0, Max: 3600},
	"HPAScalingRules.selectPolicy":               {Enum: []string{"Max", "Min", "Disabled"}},
	"HPAScalingPolicy.type":                      {Required: true, Enum: []string{"Pods", "Percent"}},
	"HPAScalingPolicy.value":                     {Required: true, Min: 1, Max: noMax},
	"HPAScalingPolicy.periodSeconds":             {Required: true, Min: 1, Max: 1800},

	"ExecAction.command":           {Required: true},
	"SleepAction.seconds":          {Required: true, Min: 0, Max: noMax},
	"HTTPGetAction.port":           {Required: true, Min: 1, Max: math.MaxUint16, Check: isPortName},
	"HTTPGetAction.scheme":         {Enum: []string{"HTTP", "HTTPS"}},
	"HTTPHeader.name":              {Required: true, Check: validation.IsHTTPHeaderName},
	"TCPSocketAction.port":         {Required: true, Min: 1, Max: math.MaxUint16, Check: isPortName},
	"rollingUpdate.maxSurge":       {Min: 0, Max: noMax, Check: isPercent},
	"rollingUpdate.maxUnavailable": {Min: 0, Max: noMax, Check: isPercentUpTo100},

	"kedaSpec.pollingInterval":       {Min: 1, Max: noMax},
	"kedaSpec.initialCooldownPeriod": {Min: 0, Max: noMax},
	"kedaSpec.cooldownPeriod":        {Min: 0, Max: noMax},
	"kedaSpec.idleReplicaCount":      {Min: 0, Max: noMax},
	"kedaHPA.name":                   {Check: content.IsDNS1123Subdomain},
	"kedaModifiers.metricType":       {Enum: []string{"AverageValue", "Value"}},
	"kedaTrigger.type":               {Required: true},
	"kedaTrigger.metadata":           {Required: true},
	"kedaAuthRef.name":               {Required: true},
	"kedaAuthRef.kind":               {Enum: []string{"TriggerAuthentication", "ClusterTriggerAuthentication"}},
	"kedaFallback.failureThreshold":  {Required: true, Min: 0, Max: noMax},
	"kedaFallback.replicas":          {Required: true, Min: 0, Max: noMax},
	"kedaFallback.behavior": {
		Enum: []string{
			"static", "currentReplicas", "currentReplicasIfHigher", "currentReplicasIfLower", "scalingModifiers",
		},
	},
}

func isGroupVersion(text string) []string {
	if _, err := schema.ParseGroupVersion(text); err != nil {
		return []string{"must be GROUP/VERSION"}
	}
	return nil
}
