package schema

import (
	"reflect"
	"sync"

	v2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ScaledObject returns the fields of KEDA's ScaledObject. KEDA's own package
// would bring its whole operator into the program, so the types below restate
// its CRD, and the end-to-end suite fails where the two differ.
var ScaledObject = sync.OnceValue(func() *Field { return describe(reflect.TypeFor[scaledObject]()) })

type (
	scaledObject struct {
		metav1.TypeMeta
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     kedaSpec          `json:"spec"`
		Status   kedaStatus        `json:"status"`
	}
	kedaStatus struct{}
	kedaSpec   struct {
		Target          kedaTarget    `json:"scaleTargetRef"`
		Polling         int32         `json:"pollingInterval"`
		InitialCooldown int32         `json:"initialCooldownPeriod"`
		Cooldown        int32         `json:"cooldownPeriod"`
		Idle            int32         `json:"idleReplicaCount"`
		Min             int32         `json:"minReplicaCount"`
		Max             int32         `json:"maxReplicaCount"`
		Advanced        kedaAdvanced  `json:"advanced"`
		Triggers        []kedaTrigger `json:"triggers"`
		Fallback        kedaFallback  `json:"fallback"`
	}
	kedaTarget struct {
		v2.CrossVersionObjectReference
		EnvSource string `json:"envSourceContainerName"`
	}
	kedaAdvanced struct {
		HPA       kedaHPA       `json:"horizontalPodAutoscalerConfig"`
		Restore   bool          `json:"restoreToOriginalReplicaCount"`
		Modifiers kedaModifiers `json:"scalingModifiers"`
	}
	kedaHPA struct {
		Behavior v2.HorizontalPodAutoscalerBehavior `json:"behavior"`
		Name     string                             `json:"name"`
	}
	kedaModifiers struct {
		Formula    string `json:"formula"`
		Target     string `json:"target"`
		Activation string `json:"activationTarget"`
		MetricType string `json:"metricType"`
	}
	kedaTrigger struct {
		Type       string            `json:"type"`
		Name       string            `json:"name"`
		Cached     bool              `json:"useCachedMetrics"`
		Metadata   map[string]string `json:"metadata"`
		AuthRef    kedaAuthRef       `json:"authenticationRef"`
		MetricType string            `json:"metricType"`
	}
	kedaAuthRef struct {
		Name string `json:"name"`
		Kind string `json:"kind"`
	}
	kedaFallback struct {
		Failures int32  `json:"failureThreshold"`
		Replicas int32  `json:"replicas"`
		Behavior string `json:"behavior"`
	}
)
