//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// faults gives, for each of the five, the values that leave the chart with that
// fault, and what the real controller makes of it.
var faults = map[string]struct {
	values, flags []string
	shows         func(r *release, major string)
}{
	"requests": {withPercentage, []string{exampleRequests}, func(r *release, _ string) {
		r.awaitHPA("missing request for cpu in container app")
		r.awaitPods(minReplicas)
	}},
	"replicas": {healthy, nil, func(r *release, major string) {
		r.awaitPods(maxReplicas)
		var err error
		counts := r.countsDuring(func() { _, err = r.tryHelm(major, r.upgradeArgs()...) })
		if major == "4" {
			requireContains(r.t, err, "conflict", ".spec.replicas")
		} else if !slices.Contains(counts, minReplicas) {
			r.t.Errorf("the count went %v, %v", counts, err)
		}
	}},
	"average-value": {withRequests, nil, func(r *release, _ string) {
		r.awaitPods(minReplicas)
		eventually(r.t, func() error {
			if hpa := r.hpa(); !computesResourceMetrics(*hpa) {
				return fmt.Errorf("no metrics yet: %v", hpa.Status)
			}
			return nil
		})
		if status := r.hpa().Status; status.DesiredReplicas != minReplicas ||
			status.CurrentMetrics[0].Resource.Current.AverageValue.Value() != 2 {
			r.t.Errorf("want the minimum at twenty times the request, got %v", status)
		}
	}},
	"container-metric": {slices.Concat(healthy, []string{"--set", "sidecar=true"}), []string{"--container=app"},
		func(r *release, _ string) {
			r.awaitHPA("missing request for cpu in container logs")
		}},
	"metric-order": {healthy, nil, func(r *release, major string) {
		if written, stored := r.metricOrders(major); slices.Equal(written, stored) {
			r.t.Errorf("no drift from %v", written)
		}
	}},
}

func TestFaultsOnTheRealController(t *testing.T) {
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			forBothHelms(t, func(t *testing.T, major string) {
				broken := newRelease(t, theCluster(t), "Deployment", fault.values...)
				repaired := newRelease(t, theCluster(t), "Deployment", fault.values...)
				broken.putUnderLoad()
				repaired.putUnderLoad()
				broken.upgrade(major)
				repaired.upgrade(major, filtered(fault.flags...)...)
				fault.shows(broken, major)

				repaired.awaitPods(maxReplicas)
				repaired.requireUndisturbed(func() { repaired.upgrade(major, filtered(fault.flags...)...) })
				if written, stored := repaired.metricOrders(major); !slices.Equal(written, stored) {
					t.Errorf("metrics written as %v read back as %v", written, stored)
				}
			})
		})
	}
}

// metricOrders returns the metrics of the manifest and of the live HPA, after a
// write through autoscaling/v1, which is how clusters before 1.27 stored it.
func (r *release) metricOrders(major string) (written, stored []string) {
	_, err := r.cluster.AutoscalingV1().HorizontalPodAutoscalers(r.namespace).
		Patch(r.t.Context(), "shop", types.MergePatchType, []byte(`{"spec": {"minReplicas": 1}}`),
			metav1.PatchOptions{})
	Must(r.t, err)
	return metricNames(Find(objects(r.t, r.helm(major, "get", "manifest", "shop")), "HorizontalPodAutoscaler/shop")),
		metricNames(objects(r.t,
			r.cluster.kubectl(r.t, "get", "hpa.v2.autoscaling", "shop", "-n", r.namespace, "-o", "yaml"))[0])
}

func metricNames(hpa any) (names []string) {
	metrics, _ := At(hpa, "spec.metrics").([]any)
	for _, m := range metrics {
		names = append(names, fmt.Sprint(At(m, "type"), At(m, "resource.name"), At(m, "resource.target.type"),
			At(m, "containerResource.name")))
	}
	return names
}

func TestMetricsReadBackAsWrittenOn125(t *testing.T) {
	t.Parallel()
	sharedLock.Lock()
	c := func() *cluster { defer sharedLock.Unlock(); return startAPIServer(t, "old") }()
	metrics := []string{
		"{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}",
		"{type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 80}}}",
		"{type: Pods, pods: {metric: {name: packets}, target: {type: AverageValue, averageValue: 1k}}}",
		"{type: External, external: {metric: {name: queue}, target: {type: Value, value: 3}}}",
		"{type: Resource, resource: {name: cpu, target: {type: AverageValue, averageValue: 500m}}}",
	}
	var stream strings.Builder
	for i := range metrics {
		fmt.Fprintf(&stream,
			"---\napiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: hpa-%d}\n"+
				"spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, "+
				"metrics: [%s]}\n",
			i, strings.Join(slices.Concat(metrics[i:], metrics[:i]), ", "))
	}
	drifted := func(manifests string) (count int) {
		namespace := c.newNamespace(t)
		c.kubectl(t, "create", "-n", namespace, "-f", Write(t, t.TempDir(), "hpa.yaml", []byte(manifests)))
		stored := objects(t, c.kubectl(t, "get", "hpa.v2.autoscaling", "-n", namespace, "-o", "yaml"))
		for _, written := range objects(t, manifests) {
			if !slices.Equal(metricNames(written), metricNames(Find(stored, ID(written)))) {
				count++
			}
		}
		return count
	}
	repaired := shell{}.run(t, hpafix, "--kube-version=1.25",
		Write(t, t.TempDir(), "hpa.yaml", []byte(stream.String())))
	if before, after := drifted(stream.String()), drifted(repaired); before != len(metrics)-1 || after != 0 {
		t.Errorf("%d HPAs drifted as written, and %d repaired", before, after)
	}
}

func TestEmptyChartInstalls(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "")
		Write(t, r.dir, "empty/Chart.yaml", []byte("apiVersion: v2\nname: empty\nversion: 1.0.0\n"))
		requireContains(t, r.helm(major, append([]string{"install", "empty", "./empty"}, filtered()...)...), "deployed")
	})
}
