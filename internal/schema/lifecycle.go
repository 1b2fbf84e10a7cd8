package schema

import (
	"reflect"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Lifecycle returns the fields of a container's lifecycle.
var Lifecycle = sync.OnceValue(func() *Field { return describe(reflect.TypeFor[corev1.Lifecycle]()) })

// RollingUpdate returns the fields of a Deployment's strategy.rollingUpdate.
var RollingUpdate = sync.OnceValue(func() *Field { return describe(reflect.TypeFor[rollingUpdate]()) })

// GracePeriod describes a pod's terminationGracePeriodSeconds.
var GracePeriod = &Field{Kind: Integer, Constraint: Constraint{Min: 0, Max: noMax}}

// rollingUpdate restates RollingUpdateDeployment of k8s.io/api/apps/v1. Nothing else links that package, and it would
// slow the start of every run.
type rollingUpdate struct {
	MaxSurge       intstr.IntOrString `json:"maxSurge"`
	MaxUnavailable intstr.IntOrString `json:"maxUnavailable"`
}

func isPercent(text string) []string {
	if len(validation.IsValidPercent(text)) > 0 {
		return []string{"must be a percentage such as 25%, or a number without quotes"}
	}
	return nil
}

func isPercentUpTo100(text string) []string {
	if percent, err := strconv.Atoi(strings.TrimSuffix(text, "%")); err == nil && percent > 100 {
		return []string{"must be at most 100%"}
	}
	return isPercent(text)
}

func isPortName(text string) []string {
	if len(validation.IsValidPortName(text)) > 0 {
		return []string{"must be a port's name such as http, or a number without quotes"}
	}
	return nil
}
