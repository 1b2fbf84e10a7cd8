package cluster

import (
	"bytes"
	"cmp"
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

// A FluxFolder is the path of a Kustomization. URL is that of its Git repository, if that can be read.
type FluxFolder struct{ Path, URL string }

// FluxFolders returns those that the cluster applies to itself.
func (c *Cluster) FluxFolders(ctx context.Context) (folders []FluxFolder, err error) {
	list, err := c.resource("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "").List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, c.explain("list Flux's Kustomizations", err)
	}
	urls := map[string]string{}
	sources, err := c.resource("source.toolkit.fluxcd.io/v1", "GitRepository", "").List(ctx, metav1.ListOptions{})
	for i := 0; err == nil && i < len(sources.Items); i++ {
		o := sources.Items[i]
		urls[o.GetNamespace()+"/"+o.GetName()], _, _ = unstructured.NestedString(o.Object, "spec", "url")
	}
	for _, o := range list.Items {
		if _, isRemote, _ := unstructured.NestedMap(o.Object, "spec", "kubeConfig"); isRemote {
			continue
		}
		path, _, _ := unstructured.NestedString(o.Object, "spec", "path")
		source, _, _ := unstructured.NestedStringMap(o.Object, "spec", "sourceRef")
		folders = append(folders, FluxFolder{
			path, urls[cmp.Or(source["namespace"], o.GetNamespace())+"/"+source["name"]],
		})
	}
	return folders, nil
}
