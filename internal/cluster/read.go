package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/hpafix/hpafix/internal/scaling"
)

// Get reads any path of the API server.
func (c *Cluster) Get(ctx context.Context, path string, query url.Values) ([]byte, error) {
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(c.config))
	if err != nil {
		return nil, err
	}
	request := client.Get().AbsPath(path).SetHeader("Accept", "application/json")
	for name := range query {
		request.Param(name, query.Get(name))
	}
	body, err := request.DoRaw(ctx)
	if err != nil {
		return body, c.explain("read "+path, err)
	}
	return body, nil
}

// Version returns the cluster's version of Kubernetes.
func (c *Cluster) Version(ctx context.Context) (scaling.Version, error) {
	body, err := c.Get(ctx, "/version", nil)
	if err != nil {
		return scaling.Version{}, err
	}
	var info struct{ GitVersion string }
	if err := json.Unmarshal(body, &info); err != nil {
		return scaling.Version{}, fmt.Errorf("%s is no Kubernetes API server: %w", c.Server, err)
	}
	return scaling.ParseVersion(info.GitVersion)
}

// Each visits the objects of a kind in a namespace, or in all namespaces for "". A kind that the cluster does not serve
// has no objects. Of the events, it visits only the warnings and the rescales.
func (c *Cluster) Each(
	ctx context.Context, info *scaling.KindInfo, namespace string, visit func(*unstructured.Unstructured),
) error {
	apiVersion := info.APIVersion
	kind := info.Kind
	var options metav1.ListOptions
	if kind == "Event" {
		options.FieldSelector = "type=Warning"
	}
	err := c.each(ctx, apiVersion, kind, namespace, options, visit)
	switch {
	case apierrors.IsNotFound(err) && apiVersion == scaling.V2:
		err = c.each(ctx, scaling.V2beta2, kind, namespace, options, visit)
	case err == nil && kind == "Event":
		options.FieldSelector = "type=Normal,reason=" + scaling.RescaleReason
		err = c.each(ctx, apiVersion, kind, namespace, options, visit)
	}
	if err == nil || apierrors.IsNotFound(err) {
		return nil
	}
	// The API server checks permission before it looks for the kind, so it also forbids kinds that it does not serve.
	if IsForbidden(err) && c.lacksGroup(ctx, info) {
		return nil
	}
	return c.explain("list "+plural(kind), err)
}

// lacksGroup reports whether the cluster does not serve a kind's API group. It asks discovery, which every user may
// read.
func (c *Cluster) lacksGroup(ctx context.Context, info *scaling.KindInfo) bool {
	if info.Group() == "" {
		return false
	}
	_, err := c.Get(ctx, "/apis/"+info.Group(), nil)
	return apierrors.IsNotFound(err)
}

// each lists objects a page at a time. To save memory, it cuts their managedFields down to who owns spec.replicas.
func (c *Cluster) each(
	ctx context.Context, apiVersion, kind, namespace string, options metav1.ListOptions,
	visit func(*unstructured.Unstructured),
) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.resource(apiVersion, kind, namespace).List(ctx, options)
	})
	pages.PageBufferSize = 0 // a page of pods takes tens of megabytes
	return pages.EachListItem(ctx, options, func(item runtime.Object) error {
		o := item.(*unstructured.Unstructured)
		var owners []metav1.ManagedFieldsEntry
		if kind != "Pod" {
			owners = scaling.ReplicasOwners(o.GetManagedFields())
		}
		for i := range owners {
			owners[i].FieldsV1 = metav1.NewFieldsV1(`{"f:spec": {"f:replicas": {}}}`)
		}
		o.SetManagedFields(owners)
		visit(o)
		return nil
	})
}

// IsForbidden reports whether a request failed for want of permission.
func IsForbidden(err error) bool { return apierrors.IsForbidden(err) }
