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

// A Workload is a scalable workload as it is in the cluster.
type Workload struct{ live *unstructured.Unstructured }

func (c *Cluster) objects(id resid.ResId) dynamic.ResourceInterface {
	return c.resource(scaling.KindOf(id).APIVersion, id.Kind, id.Namespace)
}

// Workload reads a workload, and returns nil if it does not exist.
func (c *Cluster) Workload(ctx context.Context, id resid.ResId) (*Workload, error) {
	live, err := c.objects(id).Get(ctx, id.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, c.explain(fmt.Sprintf("read %s %s", id.Kind, id.Name), err)
	}
	return &Workload{live}, nil
}

// UID distinguishes a workload from a later one of the same name.
func (w *Workload) UID() types.UID { return w.live.GetUID() }

// Replicas returns spec.replicas. A custom resource may lack the field, and then runs one pod.
func (w *Workload) Replicas() int64 {
	if count, found, _ := unstructured.NestedInt64(w.live.Object, "spec", "replicas"); found {
		return count
	}
	return 1
}

// ReplicasOwners returns the field managers that own spec.replicas.
func (w *Workload) ReplicasOwners() []metav1.ManagedFieldsEntry {
	return scaling.ReplicasOwners(w.live.GetManagedFields())
}

var whenScaled = []string{"spec", "persistentVolumeClaimRetentionPolicy", "whenScaled"}

// DeletesClaims reports whether whenScaled is Delete.
func (w *Workload) DeletesClaims() bool {
	policy, _, _ := unstructured.NestedString(w.live.Object, whenScaled...)
	return policy == "Delete"
}

// HasClaims reports whether each pod has a volume claim of its own.
func (w *Workload) HasClaims() bool {
	templates, _, _ := unstructured.NestedSlice(w.live.Object, "spec", "volumeClaimTemplates")
	return len(templates) > 0
}

// IsKept reports whether Helm leaves the workload in place when a revision lacks it.
func (w *Workload) IsKept() bool { return IsKept(w.live) }

// The annotation and value with which Helm leaves an object in place.
const (
	ResourcePolicy     = "helm.sh/resource-policy"
	ResourcePolicyKeep = "keep"
)

// IsKept is Workload.IsKept for an object of any kind.
func IsKept(o *unstructured.Unstructured) bool {
	return o.GetAnnotations()[ResourcePolicy] == ResourcePolicyKeep
}

// update reads a workload and calls write, and repeats both after a conflict. It does nothing if the workload does not
// exist.
func (c *Cluster) update(ctx context.Context, id resid.ResId, doing string, write func(*Workload) error) error {
	backoff := retry.DefaultRetry
	backoff.Steps = 10 // a workload that is starting its pods changes often
	return retry.RetryOnConflict(backoff, func() error {
		w, err := c.Workload(ctx, id)
		if err != nil {
			return err
		}
		if w == nil {
			return nil
		}
		if err := write(w); err != nil {
			return c.explain(fmt.Sprintf("%s of %s %s", doing, id.Kind, id.Name), err)
		}
		return nil
	})
}

// patch sets one field. It fails with a conflict if the workload has changed since it was read.
func (c *Cluster) patch(
	ctx context.Context, id resid.ResId, w *Workload, manager string, value any, path ...string,
) error {
	change := &unstructured.Unstructured{Object: map[string]any{}}
	change.SetResourceVersion(w.live.GetResourceVersion())
	if err := unstructured.SetNestedField(change.Object, value, path...); err != nil {
		return err
	}
	body, err := json.Marshal(change.Object)
	if err != nil {
		return err
	}
	options := metav1.PatchOptions{FieldManager: manager, DryRun: c.dryRun}
	_, err = c.objects(id).Patch(ctx, id.Name, types.MergePatchType, body, options)
	return err
}

// HandOver makes scaling.HandoverManager an owner of spec.replicas, by applying the live count. The apply has a
// resourceVersion, so that it cannot write back a count that has changed since the read.
func (c *Cluster) HandOver(ctx context.Context, id resid.ResId) error {
	return c.update(ctx, id, "hand over the replicas", func(w *Workload) error {
		stub := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"replicas": w.Replicas()}}}
		stub.SetGroupVersionKind(w.live.GroupVersionKind())
		stub.SetName(id.Name)
		stub.SetUID(w.UID()) // so that a workload deleted meanwhile is not made anew
		stub.SetResourceVersion(w.live.GetResourceVersion())
		options := metav1.ApplyOptions{FieldManager: scaling.HandoverManager, DryRun: c.dryRun}
		_, err := c.objects(id).Apply(ctx, id.Name, stub, options)
		return err
	})
}

// Disown removes spec.replicas from the field managers that match. It edits managedFields directly, because an apply
// without the field could delete the field.
func (c *Cluster) Disown(ctx context.Context, id resid.ResId, matches func(metav1.ManagedFieldsEntry) bool) error {
	return c.editManagers(ctx, id, func(all []metav1.ManagedFieldsEntry) (left []metav1.ManagedFieldsEntry) {
		for _, m := range all {
			ownsMore := true
			if matches(m) {
				m, ownsMore = scaling.WithoutReplicas(m)
			}
			if ownsMore {
				left = append(left, m)
			}
		}
		return left
	})
}

func (c *Cluster) editManagers(
	ctx context.Context, id resid.ResId, edit func([]metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry,
) error {
	return c.update(ctx, id, "edit the field managers", func(w *Workload) error {
		managers := edit(w.live.GetManagedFields())
		// The API server ignores an empty list, and clears managedFields for a list of one empty entry.
		if len(managers) == 0 {
			managers = []metav1.ManagedFieldsEntry{{}}
		}
		body, err := json.Marshal(map[string]metav1.ObjectMeta{
			"metadata": {ResourceVersion: w.live.GetResourceVersion(), ManagedFields: managers},
		})
		if err != nil {
			return err
		}
		_, err = c.objects(id).Patch(ctx, id.Name, types.MergePatchType, body, metav1.PatchOptions{DryRun: c.dryRun})
		return err
	})
}

// temporaryManager is the field manager of changes that must leave no owner behind, since Helm 4's next apply would
// conflict with that owner.
const temporaryManager = "hpafix"

func (c *Cluster) removeTemporaryManager(ctx context.Context, id resid.ResId) error {
	return c.editManagers(ctx, id, func(all []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
		return slices.DeleteFunc(all, func(m metav1.ManagedFieldsEntry) bool { return m.Manager == temporaryManager })
	})
}

// Raise raises spec.replicas to a count, and reports whether it did. from is the count that the caller last read. Raise
// leaves the workload alone if it has since reached the new count, or has been scaled to zero.
func (c *Cluster) Raise(ctx context.Context, id resid.ResId, from, to int64) (isRaised bool, err error) {
	err = c.update(ctx, id, "raise the replicas", func(w *Workload) error {
		wasScaledToZero := w.Replicas() == 0 && from > 0
		isRaised = w.Replicas() < to && !wasScaledToZero
		if !isRaised {
			return nil
		}
		return c.patch(ctx, id, w, temporaryManager, to, "spec", "replicas")
	})
	if err != nil || !isRaised {
		return false, err
	}
	return true, c.removeTemporaryManager(ctx, id)
}

// RetainClaims sets whenScaled to Retain.
func (c *Cluster) RetainClaims(ctx context.Context, id resid.ResId) error {
	err := c.update(ctx, id, "set the whenScaled", func(w *Workload) error {
		return c.patch(ctx, id, w, temporaryManager, "Retain", whenScaled...)
	})
	if err != nil {
		return err
	}
	return c.removeTemporaryManager(ctx, id)
}
