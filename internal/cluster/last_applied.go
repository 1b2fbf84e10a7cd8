package cluster

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
)

// A client-side apply deletes each field that this annotation has and the new manifest lacks.
const lastAppliedKey = "kubectl.kubernetes.io/last-applied-configuration"

func (r *Replicas) lastApplied() *unstructured.Unstructured {
	applied := &unstructured.Unstructured{}
	_ = applied.UnmarshalJSON([]byte(r.live.GetAnnotations()[lastAppliedKey])) // without one, nothing is deleted
	return applied
}

// IsInLastApplied reports whether the next client-side apply without the field would delete it.
func (r *Replicas) IsInLastApplied() bool {
	_, found, _ := unstructured.NestedFieldNoCopy(r.lastApplied().Object, "spec", "replicas")
	return found
}

// HelmRelease names the one that the workload was last deployed by, or is "". Argo CD may have taken over since.
func (r *Replicas) HelmRelease() string {
	if r.live.GetAnnotations()[lastAppliedKey]+r.live.GetAnnotations()["argocd.argoproj.io/tracking-id"] != "" {
		return ""
	}
	return r.live.GetAnnotations()["meta.helm.sh/release-name"]
}

// RemoveFromLastApplied takes the field out of that annotation.
func (c *Cluster) RemoveFromLastApplied(ctx context.Context, id resid.ResId) error {
	return c.update(ctx, id, "edit the note on", func(r *Replicas) error {
		applied := r.lastApplied()
		unstructured.RemoveNestedField(applied.Object, "spec", "replicas")
		text, err := applied.MarshalJSON()
		if err != nil {
			return err
		}
		patch, err := json.Marshal(map[string]any{"metadata": map[string]any{
			"resourceVersion": r.live.GetResourceVersion(),
			"annotations":     map[string]string{lastAppliedKey: string(text)},
		}})
		if err != nil {
			return err
		}
		// As kubectl's manager, so that the annotation gains no owner.
		options := metav1.PatchOptions{FieldManager: "kubectl-client-side-apply", DryRun: c.dryRun}
		_, err = c.objects(id).Patch(ctx, id.Name, types.MergePatchType, patch, options)
		return err
	})
}
