package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/scaling"
)

// Replicas is a running workload's spec.replicas.
type Replicas struct {
	Count int64
	// Owners are the field managers that own it.
	Owners []metav1.ManagedFieldsEntry

	live *unstructured.Unstructured
}

func (c *Cluster) objects(id resid.ResId) dynamic.ResourceInterface {
	return c.resource(scaling.KindOf(id).APIVersion, id.Kind, id.Namespace)
}

// Replicas returns nil for a workload that is gone or has no count to lose.
func (c *Cluster) Replicas(ctx context.Context, id resid.ResId) (*Replicas, error) {
	live, err := c.objects(id).Get(ctx, id.Name, metav1.GetOptions{})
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
	return &Replicas{count, scaling.ReplicasOwners(live.GetManagedFields()), live}, nil
}

func isHandover(m metav1.ManagedFieldsEntry) bool { return m.Manager == scaling.HandoverManager }

func isScale(m metav1.ManagedFieldsEntry) bool { return m.Subresource == "scale" }

// HandedOver reports whether scaling.HandoverManager owns the count.
func (r *Replicas) HandedOver() bool { return slices.ContainsFunc(r.Owners, isHandover) }

// Scaled reports whether the count was last set through the scale subresource.
func (r *Replicas) Scaled() bool { return slices.ContainsFunc(r.Owners, isScale) }

// AtRisk reports whether a server-side apply without the field may delete it. Any
// owner but the scale subresource and scaling.HandoverManager may be Helm under another name.
func (r *Replicas) AtRisk() bool { return len(r.Owners) > 0 && !r.Scaled() && !r.HandedOver() }

// update writes to a workload as it is now, and again if it has changed in between.
func (c *Cluster) update(ctx context.Context, id resid.ResId, doing string, write func(*Replicas) error) error {
	backoff := retry.DefaultRetry
	backoff.Steps = 10 // a workload that is starting its pods changes often
	return retry.RetryOnConflict(backoff, func() error {
		replicas, err := c.Replicas(ctx, id)
		if replicas == nil {
			return err
		}
		if err := write(replicas); err != nil {
			return c.explain(fmt.Sprintf("%s the replicas of %s %s", doing, id.Kind, id.Name), err)
		}
		return nil
	})
}

// HandOver applies the live count as scaling.HandoverManager. Without the
// resourceVersion, a count that went stale since the read would be written back.
func (c *Cluster) HandOver(ctx context.Context, id resid.ResId) error {
	return c.update(ctx, id, "hand over", func(r *Replicas) error {
		stub := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"replicas": r.Count}}}
		stub.SetGroupVersionKind(r.live.GroupVersionKind())
		stub.SetName(id.Name)
		stub.SetUID(r.live.GetUID()) // so that a workload deleted meanwhile is not made anew
		stub.SetResourceVersion(r.live.GetResourceVersion())
		options := metav1.ApplyOptions{FieldManager: scaling.HandoverManager, DryRun: c.dryRun}
		_, err := c.objects(id).Apply(ctx, id.Name, stub, options)
		return err
	})
}

// HandBack ends scaling.HandoverManager's ownership. An apply without the field would delete it, so this edits the
// list of owners.
func (c *Cluster) HandBack(ctx context.Context, id resid.ResId) error {
	return c.update(ctx, id, "hand back", func(r *Replicas) error {
		others := slices.DeleteFunc(r.live.GetManagedFields(), isHandover)
		if len(others) == 0 { // an empty list would leave it as it is
			others = []metav1.ManagedFieldsEntry{{}}
		}
		patch, err := json.Marshal(map[string]metav1.ObjectMeta{
			"metadata": {ResourceVersion: r.live.GetResourceVersion(), ManagedFields: others},
		})
		if err == nil {
			_, err = c.objects(id).
				Patch(ctx, id.Name, types.MergePatchType, patch, metav1.PatchOptions{DryRun: c.dryRun})
		}
		return err
	})
}

// ScaleUp raises a count through the scale subresource, as an autoscaler would, and reports whether it was lower.
func (c *Cluster) ScaleUp(ctx context.Context, id resid.ResId, count int64) (raised bool, err error) {
	err = c.update(ctx, id, "restore", func(r *Replicas) (err error) {
		raised = r.Count < count
		if raised {
			patch := fmt.Appendf(nil, `{"metadata": {"resourceVersion": %q}, "spec": {"replicas": %d}}`,
				r.live.GetResourceVersion(), count)
			_, err = c.objects(id).Patch(ctx, id.Name, types.MergePatchType, patch,
				metav1.PatchOptions{FieldManager: "hpafix"}, "scale")
		}
		return err
	})
	return raised, err
}
