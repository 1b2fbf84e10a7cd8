//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	. "github.com/hpafix/hpafix/internal/testkit"
)

func TestCorpusHPAsComputeTheirMetrics(t *testing.T) {
	c := theCluster(t)
	releases, count := map[string]string{}, 0
	for _, file := range Releases(t) {
		// Two autoscaled Deployments with one selector are beyond a filter.
		if filepath.Base(file) != "stable-nginx-ingress-2020.yaml" {
			namespace := c.newNamespace(t)
			releases[namespace] = filepath.Base(file)
			count += c.createAutoscaled(t, namespace, objects(t, shell{}.run(t, hpafix, exampleRequests, file)))
		}
	}
	if count != 107 {
		t.Errorf("%d HPAs were tried, want 107", count)
	}
	eventually(t, func() error {
		hpas, err := c.AutoscalingV2().HorizontalPodAutoscalers("").List(t.Context(), metav1.ListOptions{})
		Must(t, err)
		var errs []error
		for _, hpa := range hpas.Items {
			if file, ok := releases[hpa.Namespace]; ok && !computesResourceMetrics(hpa) {
				errs = append(errs, fmt.Errorf("%s: %s: %v", file, hpa.Name, hpa.Status.Conditions))
			}
		}
		return errors.Join(errs...)
	})
}

// createAutoscaled creates a release's workloads and HPAs, and returns how many
// HPAs have a target. Its webhooks and APIServices would make the API server
// dial beyond loopback, and Deployments of a removed API version cannot exist.
func (c *cluster) createAutoscaled(t *testing.T, namespace string, release []any) (count int) {
	create := func(object any) {
		content, _ := object.(map[string]any)
		o := &unstructured.Unstructured{Object: content}
		o.SetNamespace(namespace)
		// An HPA must be accepted without a warning. Other faults of a chart are not in question.
		validation := map[bool]string{true: "Strict", false: "Ignore"}[o.GetKind() == "HorizontalPodAutoscaler"]
		resource := o.GroupVersionKind().GroupVersion().WithResource(strings.ToLower(o.GetKind()) + "s")
		if _, err := c.dynamic.Resource(resource).Namespace(namespace).Create(t.Context(), o, metav1.CreateOptions{FieldValidation: validation}); err != nil {
			t.Errorf("%s: %v", ID(object), err)
		}
	}
	for _, object := range release {
		id := fmt.Sprint(At(object, "spec.scaleTargetRef.kind"), "/", At(object, "spec.scaleTargetRef.name"))
		i := slices.IndexFunc(release, func(o any) bool { return strings.EqualFold(ID(o), id) && At(o, "apiVersion") == "apps/v1" })
		if At(object, "kind") == "HorizontalPodAutoscaler" && i >= 0 {
			create(release[i])
			create(object)
			count++
		}
	}
	return count
}

func computesResourceMetrics(hpa autoscalingv2.HorizontalPodAutoscaler) bool {
	return !slices.ContainsFunc(hpa.Spec.Metrics, func(m autoscalingv2.MetricSpec) bool {
		return (m.Resource != nil || m.ContainerResource != nil) && !slices.ContainsFunc(hpa.Status.CurrentMetrics, func(s autoscalingv2.MetricStatus) bool {
			return m.Resource != nil && s.Resource != nil && s.Resource.Name == m.Resource.Name ||
				m.ContainerResource != nil && s.ContainerResource != nil && s.ContainerResource.Name == m.ContainerResource.Name
		})
	})
}
