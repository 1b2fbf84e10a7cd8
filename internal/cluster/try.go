package cluster

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hpafix/hpafix/internal/scaling"
)

// Refusal returns why a server-side apply of an object fails, or "". It writes nothing.
func (c *Cluster) Refusal(ctx context.Context, o *scaling.Object) string {
	body, err := json.Marshal(o.Root().Any())
	if err == nil {
		options := metav1.PatchOptions{
			DryRun: []string{metav1.DryRunAll}, FieldManager: "hpafix", Force: new(true), FieldValidation: "Strict",
		}
		_, err = c.resource(o.APIVersion(), o.Kind, o.Namespace).Patch(ctx, o.Name, types.ApplyPatchType, body, options)
	}
	// Its namespace, or its kind, may come with the release.
	if err == nil || apierrors.IsNotFound(err) {
		return ""
	}
	return err.Error()
}

// TrySecret returns an error if the user may not write a Secret in the release's namespace. It writes nothing.
func (c *Cluster) TrySecret(ctx context.Context, name string) error {
	secrets, dryRun := c.resource("v1", kindSecret, c.Namespace), []string{metav1.DryRunAll}
	secret := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": kindSecret}}
	secret.SetName(name)
	_, err := secrets.Patch(ctx, name, types.MergePatchType, []byte("{}"), metav1.PatchOptions{DryRun: dryRun})
	if err != nil {
		_, createErr := secrets.Create(ctx, secret, metav1.CreateOptions{DryRun: dryRun})
		if !apierrors.IsAlreadyExists(createErr) {
			err = createErr
		}
	}
	if err == nil || apierrors.IsNotFound(err) { // the namespace may come with the release
		return nil
	}
	return c.explain("write Secret "+name+", which keeps hpafix's options", err)
}
