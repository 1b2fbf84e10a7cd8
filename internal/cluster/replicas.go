package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/scaling"
)

// HandoverManager is the field manager that co-owns spec.replicas until the
// autoscaler next scales and takes it.
const HandoverManager = "hpafix-handover"

const handoverAttempts = 10

// Replicas is a running workload's spec.replicas.
type Replicas struct {
	Count int64
	live  *unstructured.Unstructured
}

func (c *Cluster) workload(id resid.ResId) dynamic.ResourceInterface {
	return c.resource(scaling.KindOf(id).APIVersion, id.Kind, id.Namespace)
}

// Replicas returns nil for a workload that is gone or has no count to lose.
func (c *Cluster) Replicas(ctx context.Context, id resid.ResId) (*Replicas, error) {
	live, err := c.workload(id).Get(ctx, id.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, c.explain(fmt.Sprintf("read %s %s", id.Kind, id.Name), err)
	}
	count, found, err := unstructured.NestedInt64(live.Object, "spec", "replicas")
	if !found {
		return nil, err
	}
	return &Replicas{count, live}, nil
}

// HandedOver reports whether HandoverManager owns the count.
func (r *Replicas) HandedOver() bool {
	return slices.ContainsFunc(r.live.GetManagedFields(), func(m metav1.ManagedFieldsEntry) bool {
		return m.Manager == HandoverManager
	})
}

// HandOver applies the live count as HandoverManager. Without the
// resourceVersion, a count that went stale since the read would be written back.
func (c *Cluster) HandOver(ctx context.Context, id resid.ResId) error {
	for attempt := 1; ; attempt++ {
		replicas, err := c.Replicas(ctx, id)
		if replicas == nil {
			return err
		}
		stub := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"replicas": replicas.Count}}}
		stub.SetGroupVersionKind(replicas.live.GroupVersionKind())
		stub.SetName(id.Name)
		stub.SetUID(replicas.live.GetUID()) // so that a workload deleted meanwhile is not made anew
		stub.SetResourceVersion(replicas.live.GetResourceVersion())
		_, err = c.workload(id).Apply(ctx, id.Name, stub, metav1.ApplyOptions{FieldManager: HandoverManager})
		switch {
		case err == nil:
			return nil
		case !apierrors.IsConflict(err) || attempt == handoverAttempts:
			return c.explain(fmt.Sprintf("hand over the count of %s %s", id.Kind, id.Name), err)
		}
	}
}

// AtRisk reports whether the count was last set by an apply, and not through the
// scale subresource. A server-side apply without the field would then delete it.
func (r *Replicas) AtRisk() bool {
	owned := false
	for _, m := range r.live.GetManagedFields() {
		var fields map[string]map[string]json.RawMessage
		if m.FieldsV1 == nil || json.Unmarshal(m.FieldsV1.GetRawBytes(), &fields) != nil ||
			fields["f:spec"]["f:replicas"] == nil {
			continue
		}
		if m.Subresource == "scale" {
			return false
		}
		owned = true
	}
	return owned && r.Count != 1
}
