package cluster

import (
	"context"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Snapshot holds the objects in a namespace or a cluster that affect autoscaling. It holds no Secret.
type Snapshot struct {
	*manifest.Stream
	Version scaling.Version
	// Unseen holds the error for each kind that could not be listed.
	Unseen map[string]error
}

// Snapshot lists each kind once, in one namespace or in all for "". It keeps only the objects of namespaces that have
// an autoscaler, and relies on scaling.Kinds to return the autoscalers first.
func (c *Cluster) Snapshot(ctx context.Context, namespace string) (s *Snapshot, err error) {
	s = &Snapshot{Stream: manifest.FromValues("the cluster"), Unseen: map[string]error{}}
	var pool manifest.Pool
	if s.Version, err = c.Version(ctx); err != nil {
		return nil, err
	}
	autoscaled := map[string]bool{}        // by namespace
	mayHaveDownscaler := map[string]bool{} // by namespace
	for i, kind := range scaling.Kinds() {
		if kind.RenderedOnly {
			continue
		}
		err := c.Each(ctx, kind, namespace, func(o *unstructured.Unstructured) {
			if kind.Role == scaling.Scales || kind.Role == scaling.ScalesOtherwise {
				autoscaled[o.GetNamespace()] = true
			}
			if !autoscaled[o.GetNamespace()] || !affectsScaling(o) {
				return
			}
			if mayShowDownscaler(o) {
				mayHaveDownscaler[o.GetNamespace()] = true
			}
			pool.Add(s.Stream, slim(o))
		})
		if err == nil {
			continue
		}
		// The first kind is the HPA, without which there is nothing to check.
		if i == 0 {
			return nil, err
		}
		s.Unseen[kind.Kind] = err
	}
	// A downscaler's schedule is often on the namespace. Not every user may read that, and the rules do without it.
	for _, name := range slices.Sorted(maps.Keys(mayHaveDownscaler)) {
		if o, err := c.resource("v1", "Namespace", "").Get(ctx, name, metav1.GetOptions{}); err == nil {
			pool.Add(s.Stream, slim(o))
		}
	}
	return s, nil
}

// mayShowDownscaler reports whether an object hints at a downscaler: a workload at 0 replicas, or an event about a
// count below minReplicas.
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
