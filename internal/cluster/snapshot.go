package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Snapshot is all in a namespace or a cluster that bears on autoscaling. It holds no Secret.
type Snapshot struct {
	*manifest.Stream
	Version scaling.Version
	// Unseen names the kinds that the user may not read.
	Unseen []string
}

// Snapshot lists each kind once, in a namespace or for "" in all.
func (c *Cluster) Snapshot(ctx context.Context, namespace string) (s *Snapshot, err error) {
	s = &Snapshot{Stream: manifest.FromValues("the cluster")}
	if s.Version, err = c.Version(ctx); err != nil {
		return nil, err
	}
	autoscaled := map[string]bool{} // by namespace
	for i, kind := range scaling.Kinds() {
		if kind.RenderedOnly {
			continue
		}
		err := c.Each(ctx, kind, namespace, func(o *unstructured.Unstructured) {
			if kind.Role == scaling.Scales || kind.Role == scaling.ScalesOtherwise {
				autoscaled[o.GetNamespace()] = true
			}
			if autoscaled[o.GetNamespace()] && bears(o) {
				s.AddValue(slim(o))
			}
		})
		if IsForbidden(err) && i > 0 { // without the first kind, there is nothing to say
			s.Unseen = append(s.Unseen, plural(kind.Kind))
		} else if err != nil {
			return nil, err
		}
	}
	return s, nil
}

func bears(o *unstructured.Unstructured) bool {
	switch o.GetKind() {
	case "ReplicaSet":
		return metav1.GetControllerOfNoCopy(o) == nil
	case "Event":
		reason, _ := o.Object["reason"].(string)
		return strings.HasPrefix(reason, "FailedGet") || reason == "FailedCreate"
	}
	return true
}

// slim drops what no rule reads, which is most of a pod, and all that could hold a password.
func slim(o *unstructured.Unstructured) map[string]any {
	unstructured.RemoveNestedField(o.Object, "metadata", "annotations",
		"kubectl.kubernetes.io/last-applied-configuration")
	keep(o.Object["metadata"], "name", "namespace", "uid", "labels", "annotations", "ownerReferences")
	pod, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "template", "spec")
	if o.GetKind() == "Pod" {
		pod = keep(o.Object["spec"], "containers", "initContainers", "resources")
		status := keep(o.Object["status"], "phase", "conditions")
		if status["phase"] != "Pending" {
			delete(status, "conditions")
		}
	}
	spec := keep(pod, "containers", "initContainers", "resources", "volumes", "priorityClassName",
		"activeDeadlineSeconds")
	for field, keys := range map[string][]string{
		"containers": {"name", "resources"}, "initContainers": {"name", "resources", "restartPolicy"},
		"volumes": {"name", "persistentVolumeClaim"},
	} {
		items, _ := spec[field].([]any)
		for _, item := range items {
			keep(item, keys...)
		}
	}
	return o.Object
}

// keep deletes all other keys of a map, and returns it.
func keep(value any, keys ...string) map[string]any {
	m, _ := value.(map[string]any)
	maps.DeleteFunc(m, func(key string, _ any) bool { return !slices.Contains(keys, key) })
	return m
}

// MetricsAPIs says, by API group, why a metrics API cannot be used. It asks for
// each one's discovery document, which every user may read.
func (c *Cluster) MetricsAPIs(ctx context.Context) map[string]string {
	faults := map[string]string{}
	for _, group := range scaling.MetricsAPIs {
		version := "v1beta1"
		_, err := c.Get(ctx, "/apis/"+group+"/"+version, nil)
		if apierrors.IsNotFound(err) && group == scaling.CustomMetricsAPI {
			version = "v1beta2"
			_, err = c.Get(ctx, "/apis/"+group+"/"+version, nil)
		}
		switch {
		case apierrors.IsNotFound(err):
			faults[group] = "is not installed"
		case err != nil && !IsForbidden(err):
			faults[group] = "is down" + c.whyUnavailable(ctx, version+"."+group)
		}
	}
	return faults
}

// whyUnavailable returns "" if the user may not read APIServices.
func (c *Cluster) whyUnavailable(ctx context.Context, name string) string {
	service, err := c.resource("apiregistration.k8s.io/v1", "APIService", "").Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return ""
	}
	for _, condition := range manifest.FromValues(name, service.Object).Objects[0].Get("status", "conditions").Items() {
		if condition.Get("status").Str() == "False" {
			return fmt.Sprintf(" (%s: %s)", condition.Get("reason").Str(), condition.Get("message").Str())
		}
	}
	return ""
}
