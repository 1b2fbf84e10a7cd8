package cluster

import (
	"context"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// MetricsAPIs says, by API group, why a metrics API cannot be used. It asks for
// each one's discovery document, which every user may read.
func (c *Cluster) MetricsAPIs(ctx context.Context) map[string]string {
	faults, answers := map[string]string{}, make([]string, len(scaling.MetricsAPIs))
	var asking sync.WaitGroup
	for i, group := range scaling.MetricsAPIs {
		asking.Go(func() { answers[i] = c.faultOf(ctx, group) })
	}
	asking.Wait()
	for i, group := range scaling.MetricsAPIs {
		faults[group] = answers[i]
	}
	return faults
}

func (c *Cluster) faultOf(ctx context.Context, group string) string {
	brief, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	version := "v1beta1"
	_, err := c.Get(brief, "/apis/"+group+"/"+version, nil)
	if apierrors.IsNotFound(err) && group == scaling.CustomMetricsAPI {
		version = "v1beta2"
		_, err = c.Get(brief, "/apis/"+group+"/"+version, nil)
	}
	switch {
	case apierrors.IsNotFound(err):
		return "is not installed"
	case err != nil && !IsForbidden(err):
		return "is down" + c.whyUnavailable(ctx, version+"."+group)
	}
	return ""
}

// whyUnavailable returns "" if the user may not read APIServices.
func (c *Cluster) whyUnavailable(ctx context.Context, name string) string {
	service, err := c.resource("apiregistration.k8s.io/v1", "APIService", "").Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return ""
	}
	for _, condition := range manifest.FromValues(name, service.Object).Objects[0].Get("status", "conditions").Items() {
		if condition.Get("status").Str() == "False" {
			return fmt.Sprintf(" (%s: %s)", condition.Get("reason").Str(), condition.Get("message").Str())
		}
	}
	return ""
}
