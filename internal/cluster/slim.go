package cluster

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/scaling"
)

// keptPodAnnotations matches the annotations that make a pod a hook, name its owner or skip a rule.
var keptPodAnnotations = lazy.Regexp(`(helm\.sh|argocd\.argoproj\.io|hpafix)/`)

// slim deletes the fields that no rule reads, which are most of a pod, and those that could hold a password. It changes
// the object in place.
func slim(o *unstructured.Unstructured) map[string]any {
	metadata := keep(o.Object["metadata"], "name", "namespace", "uid", "labels", "annotations", "ownerReferences",
		"creationTimestamp", "generation", "managedFields")
	annotations, _ := metadata["annotations"].(map[string]any)
	applied, _ := annotations[scaling.LastApplied].(string)
	delete(annotations, scaling.LastApplied)
	if count := scaling.AppliedReplicas(applied); count != nil {
		annotations[scaling.LastApplied] = fmt.Sprintf(`{"spec": {"replicas": %d}}`, *count)
	}
	podSpec, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "template", "spec")
	switch o.GetKind() {
	case "Pod":
		maps.DeleteFunc(annotations, func(name string, _ any) bool { return !keptPodAnnotations().MatchString(name) })
		podSpec = keep(o.Object["spec"], "containers", "initContainers", "resources")
		slimPodStatus(keep(o.Object["status"], "phase", "conditions", "containerStatuses"))
	case scaling.KindAuthentication:
		keep(o.Object, "apiVersion", "kind", "metadata")
	}
	slimPodSpec(podSpec)
	return o.Object
}

func slimPodSpec(podSpec any) {
	spec := keep(podSpec, "containers", "initContainers", "resources", "volumes", "priorityClassName",
		"activeDeadlineSeconds")
	keysByList := map[string][]string{
		"containers":     {"name", "resources", "readinessProbe", "startupProbe"},
		"initContainers": {"name", "resources", "restartPolicy"},
		"volumes":        {"name", "persistentVolumeClaim"},
	}
	for list, keys := range keysByList {
		items, _ := spec[list].([]any)
		for _, item := range items {
			kept := keep(item, keys...)
			keep(kept["readinessProbe"], "initialDelaySeconds")
			keep(kept["startupProbe"], "initialDelaySeconds")
		}
	}
}

// slimPodStatus keeps when a pod became ready, or why it is not ready or not scheduled, and why its containers wait.
func slimPodStatus(status map[string]any) {
	var kept []any
	conditions, _ := status["conditions"].([]any)
	for _, item := range conditions {
		condition := keep(item, "type", "status", "reason", "message", "lastTransitionTime")
		isTrue := condition["status"] == "True"
		switch condition["type"] {
		case "Ready":
			if isTrue {
				keep(condition, "type", "status", "lastTransitionTime")
			}
			kept = append(kept, condition)
		case "PodScheduled":
			if !isTrue {
				kept = append(kept, condition)
			}
		}
	}
	status["conditions"] = kept
	containers, _ := status["containerStatuses"].([]any)
	for _, item := range containers {
		container := keep(item, "state")
		state := keep(container["state"], "waiting")
		keep(state["waiting"], "reason")
	}
}

// keep deletes all other keys of a map, and returns it. It returns nil for a value that is not a map.
func keep(value any, keys ...string) map[string]any {
	m, _ := value.(map[string]any)
	maps.DeleteFunc(m, func(key string, _ any) bool { return !slices.Contains(keys, key) })
	return m
}
