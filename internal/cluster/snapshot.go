package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Snapshot is all in a namespace or a cluster that bears on autoscaling. It holds no Secret.
type Snapshot struct {
	*manifest.Stream
	Version scaling.Version
	// Unseen holds, by kind, why it could not be listed.
	Unseen map[string]error
}

// Snapshot lists each kind once, in a namespace or for "" in all.
func (c *Cluster) Snapshot(ctx context.Context, namespace string) (s *Snapshot, err error) {
	s = &Snapshot{Stream: manifest.FromValues("the cluster"), Unseen: map[string]error{}}
	var pool manifest.Pool
	if s.Version, err = c.Version(ctx); err != nil {
		return nil, err
	}
	autoscaled := map[string]bool{} // by namespace
	mayHaveDownscaler := map[string]bool{} // by namespace
	for i, kind := range scaling.Kinds() {
		if kind.RenderedOnly {
			continue
		}
		err := c.Each(ctx, kind, namespace, func(o *unstructured.Unstructured) {
			if kind.Role == scaling.Scales || kind.Role == scaling.ScalesOtherwise {
				autoscaled[o.GetNamespace()] = true
			}
			if autoscaled[o.GetNamespace()] && affectsScaling(o) {
				if mayShowDownscaler(o) {
					mayHaveDownscaler[o.GetNamespace()] = true
				}
				pool.Add(s.Stream, slim(o))
			}
		})
		if err != nil && i > 0 { // without the first kind, there is nothing to say
			s.Unseen[kind.Kind] = err
		} else if err != nil {
			return nil, err
		}
	}
	// A downscaler's schedule is often on the namespace. Not every user may read that, and the rules do without it.
	for _, name := range slices.Sorted(maps.Keys(mayHaveDownscaler)) {
		if o, err := c.resource("v1", "Namespace", "").Get(ctx, name, metav1.GetOptions{}); err == nil {
			pool.Add(s.Stream, slim(o))
		}
	}
	return s, nil
}

// mayShowDownscaler is true of a workload at 0 pods, and of the event of a count that was below its minimum.
func mayShowDownscaler(o *unstructured.Unstructured) bool {
	if count, isWorkload, _ := unstructured.NestedInt64(o.Object, "spec", "replicas"); isWorkload {
		return count == 0
	}
	message, _ := o.Object["message"].(string)
	return strings.Contains(message, scaling.BelowMinimum)
}

func affectsScaling(o *unstructured.Unstructured) bool {
	switch o.GetKind() {
	case "ReplicaSet":
		return metav1.GetControllerOfNoCopy(o) == nil
	case "Event":
		reason, _ := o.Object["reason"].(string)
		return strings.HasPrefix(reason, "FailedGet") ||
			slices.Contains([]string{"FailedCreate", "KEDAScalerFailed", scaling.RescaleReason}, reason)
	}
	return true
}

// readOnPods matches the annotations that make a pod a hook, name its owner or skip a rule.
var readOnPods = lazy.Regexp(`(helm\.sh|argocd\.argoproj\.io|hpafix)/`)

// slim drops what no rule reads, which is most of a pod, and all that could hold a password.
func slim(o *unstructured.Unstructured) map[string]any {
	annotations, _ := keep(o.Object["metadata"], "name", "namespace", "uid", "labels", "annotations", "ownerReferences",
		"creationTimestamp", "generation", "managedFields")["annotations"].(map[string]any)
	applied, _ := annotations[scaling.LastApplied].(string)
	delete(annotations, scaling.LastApplied)
	if count := scaling.AppliedReplicas(applied); count != nil {
		annotations[scaling.LastApplied] = fmt.Sprintf(`{"spec": {"replicas": %d}}`, *count)
	}
	pod, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "template", "spec")
	switch o.GetKind() {
	case "Pod":
		maps.DeleteFunc(annotations, func(name string, _ any) bool { return !readOnPods().MatchString(name) })
		pod = keep(o.Object["spec"], "containers", "initContainers", "resources")
		slimPodStatus(keep(o.Object["status"], "phase", "conditions", "containerStatuses"))
	case scaling.KindAuthentication:
		keep(o.Object, "apiVersion", "kind", "metadata")
	}
	spec := keep(pod, "containers", "initContainers", "resources", "volumes", "priorityClassName",
		"activeDeadlineSeconds")
	for field, keys := range map[string][]string{
		"containers":     {"name", "resources", "readinessProbe", "startupProbe"},
		"initContainers": {"name", "resources", "restartPolicy"},
		"volumes":        {"name", "persistentVolumeClaim"},
	} {
		items, _ := spec[field].([]any)
		for _, item := range items {
			kept := keep(item, keys...)
			keep(kept["readinessProbe"], "initialDelaySeconds")
			keep(kept["startupProbe"], "initialDelaySeconds")
		}
	}
	return o.Object
}

func slimPodStatus(status map[string]any) {
	var told []any
	conditions, _ := status["conditions"].([]any)
	for _, condition := range conditions {
		switch c := keep(condition, "type", "status", "reason", "message", "lastTransitionTime"); {
		case c["type"] == "Ready" && c["status"] == "True":
			told = append(told, keep(c, "type", "status", "lastTransitionTime"))
		case c["status"] != "True" && (c["type"] == "Ready" || c["type"] == "PodScheduled"):
			told = append(told, c)
		}
	}
	status["conditions"] = told
	containers, _ := status["containerStatuses"].([]any)
	for _, container := range containers {
		keep(keep(keep(container, "state")["state"], "waiting")["waiting"], "reason")
	}
}

// keep deletes all other keys of a map, and returns it.
func keep(value any, keys ...string) map[string]any {
	m, _ := value.(map[string]any)
	maps.DeleteFunc(m, func(key string, _ any) bool { return !slices.Contains(keys, key) })
	return m
}
