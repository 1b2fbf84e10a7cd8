package cluster

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A FluxOwner is the HelmRelease that a Helm release's labels name.
type FluxOwner struct {
	scaling.Owner
	// HelmRelease is nil if it is not in this cluster: it is in another cluster, or has been deleted.
	HelmRelease *manifest.Object
	// CanApplyServerSide is set for Flux 2.8 and later, which have upgrade.serverSideApply.
	CanApplyServerSide bool
}

// IsElsewhere reports whether this cluster lacks the HelmRelease.
func (o *FluxOwner) IsElsewhere() bool { return o.HelmRelease == nil }

// LacksServerSideApply reports whether the HelmRelease is here, under a Flux that cannot apply server-side.
func (o *FluxOwner) LacksServerSideApply() bool { return !o.IsElsewhere() && !o.CanApplyServerSide }

// IsSuspended reports whether the HelmRelease is known to be suspended.
func (o *FluxOwner) IsSuspended() bool {
	return !o.IsElsewhere() && o.HelmRelease.Get("spec", "suspend").Any() == true
}

// CorrectsDrift reports whether Flux is known to apply the stored manifest's replicas again at each interval.
func (o *FluxOwner) CorrectsDrift() bool {
	if o.IsElsewhere() || o.IsSuspended() {
		return false
	}
	detection := o.HelmRelease.Get("spec", "driftDetection")
	for _, rule := range detection.Get("ignore").Items() {
		for _, path := range rule.Get("paths").Items() {
			if path.Str() == "/spec/replicas" {
				return false
			}
		}
	}
	return detection.Get("mode").Str() == "enabled"
}

// FluxOwner reads the HelmRelease that owner names, and finds out whether the cluster's Flux can apply server-side.
func (c *Cluster) FluxOwner(ctx context.Context, owner scaling.Owner) (*FluxOwner, error) {
	for _, version := range []string{"v2", "v2beta2", "v2beta1"} {
		apiVersion := "helm.toolkit.fluxcd.io/" + version
		helmRelease, err := c.Object(ctx, apiVersion, string(scaling.Flux), owner.Namespace, owner.Name)
		if err != nil {
			return nil, err
		}
		if helmRelease == nil {
			continue
		}
		// Every user may read the OpenAPI schema, but not the CRD.
		schema, err := c.Get(ctx, "/openapi/v3/apis/"+apiVersion, nil)
		if err != nil {
			return nil, err
		}
		hasField := bytes.Contains(schema, []byte(`"serverSideApply"`))
		return &FluxOwner{Owner: owner, HelmRelease: helmRelease, CanApplyServerSide: hasField}, nil
	}
	return &FluxOwner{Owner: owner}, nil
}

// Object reads one object, and returns nil if there is none.
func (c *Cluster) Object(ctx context.Context, apiVersion, kind, namespace, name string) (*manifest.Object, error) {
	what := fmt.Sprintf("%s %s/%s", kind, namespace, name)
	live, err := c.resource(apiVersion, kind, namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, c.explain("read "+what, err)
	}
	stream, err := manifest.Read(what, manifest.Marshal(live.Object), manifest.AnyKind)
	if err != nil {
		return nil, err
	}
	return stream.Objects[0], nil
}

// A FluxFolder is the folder that a Kustomization applies. URL is empty if its GitRepository cannot be read.
type FluxFolder struct{ Path, URL string }

// FluxFolders returns the folders that Flux applies to this cluster, and not to a remote one.
func (c *Cluster) FluxFolders(ctx context.Context) (folders []FluxFolder, err error) {
	list, err := c.resource("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "").List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, c.explain("list Flux's Kustomizations", err)
	}
	urls := c.gitRepositoryURLs(ctx)
	for _, o := range list.Items {
		if _, isRemote, _ := unstructured.NestedMap(o.Object, "spec", "kubeConfig"); isRemote {
			continue
		}
		path, _, _ := unstructured.NestedString(o.Object, "spec", "path")
		source, _, _ := unstructured.NestedStringMap(o.Object, "spec", "sourceRef")
		sourceNamespace := cmp.Or(source["namespace"], o.GetNamespace())
		folders = append(folders, FluxFolder{Path: path, URL: urls[sourceNamespace+"/"+source["name"]]})
	}
	return folders, nil
}

// gitRepositoryURLs returns the URL of each GitRepository by NAMESPACE/NAME, or none if they cannot be listed.
func (c *Cluster) gitRepositoryURLs(ctx context.Context) map[string]string {
	list, err := c.resource("source.toolkit.fluxcd.io/v1", "GitRepository", "").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil
	}
	urls := map[string]string{}
	for _, o := range list.Items {
		url, _, _ := unstructured.NestedString(o.Object, "spec", "url")
		urls[o.GetNamespace()+"/"+o.GetName()] = url
	}
	return urls
}
