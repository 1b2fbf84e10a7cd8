package cluster

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/scaling"
)

// A client-side apply deletes each field that the annotation scaling.LastApplied has and the new manifest lacks.
func (w *Workload) lastApplied() *unstructured.Unstructured {
	applied := &unstructured.Unstructured{}
	_ = applied.UnmarshalJSON([]byte(w.live.GetAnnotations()[scaling.LastApplied])) // without one, nothing is deleted
	return applied
}

// IsInLastApplied reports whether the next client-side apply without spec.replicas would delete that field.
func (w *Workload) IsInLastApplied() bool {
	_, found, _ := unstructured.NestedFieldNoCopy(w.lastApplied().Object, "spec", "replicas")
	return found
}

// HelmRelease names the one that the workload was last deployed by, or is "". Argo CD may have taken over since.
func (w *Workload) HelmRelease() string {
	annotations := w.live.GetAnnotations()
	if annotations[scaling.LastApplied] != "" || annotations["argocd.argoproj.io/tracking-id"] != "" {
		return ""
	}
	return annotations["meta.helm.sh/release-name"]
}

// RemoveFromLastApplied takes spec.replicas out of that annotation.
func (c *Cluster) RemoveFromLastApplied(ctx context.Context, id resid.ResId) error {
	return c.update(ctx, id, "edit the last applied manifest", func(w *Workload) error {
		applied := w.lastApplied()
		unstructured.RemoveNestedField(applied.Object, "spec", "replicas")
		text, err := applied.MarshalJSON()
		if err != nil {
			return err
		}
		// As kubectl's manager, so that the annotation gains no owner.
		const manager = "kubectl-client-side-apply"
		return c.patch(ctx, id, w, manager, string(text), "metadata", "annotations", scaling.LastApplied)
	})
}
