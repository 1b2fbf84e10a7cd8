package cluster

import (
	"bytes"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hpafix/hpafix/internal/scaling"
)

// A FluxOwner is the HelmRelease behind a Helm release.
type FluxOwner struct {
	scaling.Owner
	Suspended, CorrectsDrift bool
	// CanApplyServerSide is set from Flux 2.8, which has upgrade.serverSideApply.
	CanApplyServerSide bool
}

// FluxOwner returns nil if the owner is gone.
func (c *Cluster) FluxOwner(ctx context.Context, owner scaling.Owner) (*FluxOwner, error) {
	for _, version := range []string{"v2", "v2beta2", "v2beta1"} {
		apiVersion := "helm.toolkit.fluxcd.io/" + version
		o, err := c.resource(apiVersion, string(scaling.Flux), owner.Namespace).Get(ctx, owner.Name,
			metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, c.explain("read "+owner.String(), err)
		}
		// Unlike the CRD, the published schema is every user's to read.
		schema, err := c.Get(ctx, "/openapi/v3/apis/"+apiVersion, nil)
		if err != nil {
			return nil, err
		}
		suspended, _, _ := unstructured.NestedBool(o.Object, "spec", "suspend")
		drift, _, _ := unstructured.NestedString(o.Object, "spec", "driftDetection", "mode")
		return &FluxOwner{
			owner, suspended, drift == "enabled", bytes.Contains(schema, []byte(`"serverSideApply"`)),
		}, nil
	}
	return nil, nil
}
