package adopt

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/postrender"
)

// Manager is the field manager that co-owns spec.replicas until the autoscaler
// next scales and takes it.
const Manager = "hpafix-handover"

const handoverAttempts = 10

// A Handover is a live workload whose count is to get a second owner.
type Handover struct {
	Workload postrender.Object
	Replicas int64
}

func (c *Cluster) workload(w postrender.Object) dynamic.ResourceInterface {
	return c.resource(scaling.APIVersion(w.Kind), w.Kind, w.Namespace)
}

// liveCount returns nil for a workload that is gone or has no count to lose.
func (c *Cluster) liveCount(ctx context.Context, w postrender.Object) (*unstructured.Unstructured, int64, error) {
	live, err := c.workload(w).Get(ctx, w.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, 0, nil
	}
	if err != nil {
		return nil, 0, c.explain("read "+w.String(), err)
	}
	count, found, err := unstructured.NestedInt64(live.Object, "spec", "replicas")
	if !found {
		return nil, 0, err
	}
	return live, count, nil
}

func (c *Cluster) planHandover(ctx context.Context, w postrender.Object) (h Handover, needed bool, err error) {
	live, count, err := c.liveCount(ctx, w)
	if live == nil {
		return Handover{}, false, err
	}
	done := slices.ContainsFunc(live.GetManagedFields(), func(m metav1.ManagedFieldsEntry) bool { return m.Manager == Manager })
	return Handover{w, count}, !done, nil
}

// handOver applies the live count as Manager. Without the resourceVersion, a
// count that went stale since the read would be written back.
func (c *Cluster) handOver(ctx context.Context, w postrender.Object) error {
	for attempt := 1; ; attempt++ {
		live, count, err := c.liveCount(ctx, w)
		if live == nil {
			return err
		}
		stub := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"replicas": count}}}
		stub.SetGroupVersionKind(live.GroupVersionKind())
		stub.SetName(w.Name)
		stub.SetUID(live.GetUID()) // so that a workload deleted meanwhile is not made anew
		stub.SetResourceVersion(live.GetResourceVersion())
		_, err = c.workload(w).Apply(ctx, w.Name, stub, metav1.ApplyOptions{FieldManager: Manager})
		switch {
		case err == nil:
			return nil
		case !apierrors.IsConflict(err) || attempt == handoverAttempts:
			return c.explain(fmt.Sprintf("hand over the count of %s", w), err)
		}
	}
}
