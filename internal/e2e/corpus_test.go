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
	"github.com/hpafix/hpafix/postrender"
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
		if err := c.create(t, namespace, object); err != nil {
			t.Errorf("%s: %v", ID(object), err)
		}
	}
	for _, object := range release {
		id := fmt.Sprint(At(object, "spec.scaleTargetRef.kind"), "/", At(object, "spec.scaleTargetRef.name"))
		i := slices.IndexFunc(release, func(o any) bool {
			return strings.EqualFold(ID(o), id) && At(o, "apiVersion") == "apps/v1"
		})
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
		return (m.Resource != nil || m.ContainerResource != nil) &&
			!slices.ContainsFunc(hpa.Status.CurrentMetrics, func(s autoscalingv2.MetricStatus) bool {
				return m.Resource != nil && s.Resource != nil && s.Resource.Name == m.Resource.Name ||
					m.ContainerResource != nil && s.ContainerResource != nil &&
						s.ContainerResource.Name == m.ContainerResource.Name
			})
	})
}

// Here all of a release's workloads run, so that their pods can get in each other's way.
func TestNoHPAThatFailsIsCalledSound(t *testing.T) {
	files, err := filepath.Glob(Corpus(t, "../wide/*.yaml"))
	if err != nil || len(files) == 0 {
		t.Skip("the corpus has no folder wide beside it")
	}
	c, sound := theCluster(t), map[string]string{}
	renderer, err := postrender.New(postrender.Options{
		Namespace: "demo", Requests: map[string]string{"cpu": "100m", "memory": "128Mi"},
	})
	Must(t, err)
	for _, file := range files {
		result, err := renderer.Repair(postrender.File{Name: file, Content: Read(t, file)})
		Must(t, err)
		namespace, refusals := c.newNamespace(t), map[string]error{}
		for _, object := range objects(t, string(result.Manifests())) {
			if slices.Contains([]any{"Deployment", "StatefulSet", "LimitRange", "HorizontalPodAutoscaler"},
				At(object, "kind")) {
				refusals[ID(object)] = c.create(t, namespace, object)
			}
		}
		for _, a := range result.Autoscalers {
			if a.Object.Kind != "HorizontalPodAutoscaler" ||
				a.Status != postrender.Healthy && a.Status != postrender.Repaired {
				continue
			}
			// A workload that is refused for a fault of its own, such as a missing image, fails the install
			// for all to see.
			if err := refusals[a.Target.Kind+"/"+a.Target.Name]; err != nil {
				t.Logf("%s: %s is refused: %v", filepath.Base(file), a.Target, err)
				continue
			}
			if err := refusals[a.Object.Kind+"/"+a.Object.Name]; err != nil {
				t.Errorf("%s: %s is called %s: %v", filepath.Base(file), a.Object, a.Status, err)
			}
			sound[namespace+"/"+a.Object.Name] = filepath.Base(file)
		}
	}
	t.Logf("%d HPAs are called healthy or repaired", len(sound))
	eventually(t, func() error {
		hpas, err := c.AutoscalingV2().HorizontalPodAutoscalers("").List(t.Context(), metav1.ListOptions{})
		Must(t, err)
		var errs []error
		for _, hpa := range hpas.Items {
			if file, ok := sound[hpa.Namespace+"/"+hpa.Name]; ok && !computesResourceMetrics(hpa) {
				errs = append(errs, fmt.Errorf("%s: %s: %v", file, hpa.Name, hpa.Status.Conditions))
			}
		}
		return errors.Join(errs...)
	})
}

func (c *cluster) create(t *testing.T, namespace string, object any) error {
	content, _ := object.(map[string]any)
	o := &unstructured.Unstructured{Object: content}
	o.SetNamespace(namespace)
	// An HPA must be accepted without a warning. Other faults of a chart are not in question.
	validation := map[bool]string{true: "Strict", false: "Ignore"}[o.GetKind() == "HorizontalPodAutoscaler"]
	resource := o.GroupVersionKind().GroupVersion().WithResource(strings.ToLower(o.GetKind()) + "s")
	_, err := c.dynamic.Resource(resource).Namespace(namespace).Create(t.Context(), o,
		metav1.CreateOptions{FieldValidation: validation})
	return err
}
