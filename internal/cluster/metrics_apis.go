package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// MetricsAPIs returns the state of each metrics API, by its group. It asks for
// each one's discovery document, which every user may read.
func (c *Cluster) MetricsAPIs(ctx context.Context) map[string]scaling.MetricsAPI {
	answers := make([]scaling.MetricsAPI, len(scaling.MetricsAPIs))
	var asking sync.WaitGroup
	for i, group := range scaling.MetricsAPIs {
		asking.Go(func() { answers[i] = c.metricsAPI(ctx, group) })
	}
	asking.Wait()
	apis := map[string]scaling.MetricsAPI{}
	for i, group := range scaling.MetricsAPIs {
		apis[group] = answers[i]
	}
	return apis
}

func (c *Cluster) metricsAPI(ctx context.Context, group string) scaling.MetricsAPI {
	discoveryCtx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	api := scaling.MetricsAPI{Version: "v1beta1"}
	discovery, err := c.Get(discoveryCtx, "/apis/"+group+"/"+api.Version, nil)
	if apierrors.IsNotFound(err) && group == scaling.CustomMetricsAPI {
		api.Version = "v1beta2"
		discovery, err = c.Get(discoveryCtx, "/apis/"+group+"/"+api.Version, nil)
	}
	if apierrors.IsNotFound(err) {
		return scaling.MetricsAPI{Fault: "is not installed"}
	}
	registration := c.apiService(ctx, api.Version+"."+group)
	api.Namespace = registration.Get("spec", "service", "namespace").Text()
	api.Service = registration.Get("spec", "service", "name").Text()
	switch {
	case err == nil:
		api.Metrics, api.IsListed = listedMetrics(discovery)
	case !IsForbidden(err):
		api.Fault = "is down" + whyUnavailable(registration)
	}
	return api
}

// listedMetrics returns the names of the metrics in a discovery document. It cuts the resource off a custom metric,
// such as "pods/" off "pods/requests".
func listedMetrics(discovery []byte) (names []string, isRead bool) {
	var list metav1.APIResourceList
	if err := json.Unmarshal(discovery, &list); err != nil {
		return nil, false
	}
	for _, resource := range list.APIResources {
		names = append(names, resource.Name[strings.Index(resource.Name, "/")+1:])
	}
	slices.Sort(names)
	return slices.Compact(names), true
}

// apiService reads an APIService. It returns an empty object if that fails, as for a user without permission.
func (c *Cluster) apiService(ctx context.Context, name string) *manifest.Object {
	fields := map[string]any{"kind": "APIService"}
	service, err := c.resource("apiregistration.k8s.io/v1", "APIService", "").Get(ctx, name, metav1.GetOptions{})
	if err == nil {
		fields = service.Object
	}
	return manifest.FromValues(name, fields).Objects[0]
}

func whyUnavailable(apiService *manifest.Object) string {
	for _, condition := range apiService.Get("status", "conditions").Items() {
		if condition.Get("status").Str() == "False" {
			return fmt.Sprintf(" (%s: %s)", condition.Get("reason").Str(), condition.Get("message").Str())
		}
	}
	return ""
}
