package cluster

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/scaling"
)

// lastApplied returns the manifest in kubectl's last-applied-configuration annotation. A client-side apply deletes each
// field that this manifest has and the new one lacks.
func (w *Workload) lastApplied() *unstructured.Unstructured {
	applied := &unstructured.Unstructured{}
	// Without the annotation the manifest stays empty, as an apply then deletes nothing.
	_ = applied.UnmarshalJSON([]byte(w.live.GetAnnotations()[scaling.LastApplied]))
	return applied
}

// IsInLastApplied reports whether the next client-side apply without spec.replicas would delete that field.
func (w *Workload) IsInLastApplied() bool {
	_, found, _ := unstructured.NestedFieldNoCopy(w.lastApplied().Object, "spec", "replicas")
	return found
}

// HelmReleaseName returns the name of the Helm release that deploys the workload. It is "" if there is none, or if
// kubectl or Argo CD has applied the workload, since they may have taken it over.
func (w *Workload) HelmReleaseName() string {
	annotations := w.live.GetAnnotations()
	if annotations[scaling.LastApplied] != "" || annotations["argocd.argoproj.io/tracking-id"] != "" {
		return ""
	}
	return annotations["meta.helm.sh/release-name"]
}

// RemoveFromLastApplied removes spec.replicas from the last-applied-configuration annotation.
func (c *Cluster) RemoveFromLastApplied(ctx context.Context, id resid.ResId) error {
	return c.update(ctx, id, "edit the last applied manifest", func(w *Workload) error {
		applied := w.lastApplied()
		unstructured.RemoveNestedField(applied.Object, "spec", "replicas")
		text, err := applied.MarshalJSON()
		if err != nil {
			return err
		}
		// Write as kubectl's field manager, so that the annotation gains no other owner.
		const manager = "kubectl-client-side-apply"
		return c.patch(ctx, id, w, manager, string(text), "metadata", "annotations", scaling.LastApplied)
	})
}
