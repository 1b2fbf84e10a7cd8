//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// This file plays what would run on nodes: the kubelet and the metrics server.

// cached reads from the API server's cache, which the old etcd needs.
var cached = metav1.ListOptions{ResourceVersion: "0"}

// playKubelet makes every pod ready that does not ask for the node "none", and long enough ago for its cpu to count.
func (c *cluster) playKubelet() {
	ctx, stop := context.WithCancel(context.Background())
	cleanups = append(cleanups, stop)
	pending := cached
	pending.FieldSelector = "status.phase=Pending"
	go func() {
		for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			// What fails is tried again in the next round.
			pods, err := c.CoreV1().Pods("").List(ctx, pending)
			if err != nil {
				continue
			}
			for _, pod := range pods.Items {
				if _, waits := c.unready.Load(pod.Namespace); waits || pod.Spec.NodeSelector["node"] == "none" {
					continue
				}
				started := metav1.NewTime(time.Now().Add(-time.Hour))
				pod.Status.Phase, pod.Status.StartTime = corev1.PodRunning, &started
				pod.Status.Conditions = []corev1.PodCondition{
					{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: started},
				}
				_, _ = c.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, &pod, metav1.UpdateOptions{})
			}
		}
	}()
}

func (c *cluster) playMetricsAPI(t testing.TB) {
	const api = "/apis/metrics.k8s.io/v1beta1"
	mux := http.NewServeMux()
	answer := func(pattern string, body func(*http.Request) (any, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			value, err := body(r)
			if err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(value)
		})
	}
	answer(api, func(*http.Request) (any, error) {
		return metav1.APIResourceList{
			TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
			GroupVersion: "metrics.k8s.io/v1beta1",
			APIResources: []metav1.APIResource{
				{Name: "pods", Kind: "PodMetrics", Namespaced: true, Verbs: []string{"list"}},
			},
		}, nil
	})
	answer(api+"/namespaces/{namespace}/pods", c.podMetrics)
	server := httptest.NewTLSServer(mux)
	cleanups = append(cleanups, server.Close)
	c.aggregate(t, "metrics.k8s.io", server.Listener.Addr().String())
}

// aggregate has the API server pass version v1beta1 of a group to an address on loopback.
func (c *cluster) aggregate(t testing.TB, group, address string) {
	_, port, err := net.SplitHostPort(address)
	Must(t, err)
	c.kubectl(t, "create", "--filename", Write(t, c.dir, group+".yaml", fmt.Appendf(nil, `apiVersion: v1
kind: Service
metadata: {name: port-%[2]s, namespace: kube-system}
spec: {type: ExternalName, externalName: localhost}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.%[1]s}
spec:
  group: %[1]s
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {name: port-%[2]s, namespace: kube-system, port: %[2]s}
`, group, port)))
	eventually(t, func() error { return c.get(t.Context(), "/apis/"+group+"/v1beta1") })
}

func (c *cluster) kubectl(t testing.TB, args ...string) string {
	t.Helper()
	return shell{}.run(t, tool("current", "kubectl"),
		append(args, "--kubeconfig", c.kubeconfig, "--cache-dir", c.dir)...)
}

// podMetrics has every container idle, but for the load on those named app.
func (c *cluster) podMetrics(r *http.Request) (any, error) {
	namespace, options := r.PathValue("namespace"), cached
	options.LabelSelector = r.FormValue("labelSelector")
	pods, err := c.CoreV1().Pods(namespace).List(r.Context(), options)
	if err != nil {
		return nil, err
	}
	items := []any{}
	for _, pod := range pods.Items {
		sidecars := slices.DeleteFunc(pod.Spec.InitContainers, func(c corev1.Container) bool {
			return c.RestartPolicy == nil
		})
		var containers []any
		for _, container := range slices.Concat(pod.Spec.Containers, sidecars) {
			usage := map[string]string{"cpu": "1m", "memory": "1Mi"}
			if load, ok := c.load.Load(namespace); ok && container.Name == "app" {
				usage["cpu"] = fmt.Sprint(load, "m")
			}
			if load, ok := c.sidecarLoad.Load(namespace); ok && container.Name != "app" {
				usage["cpu"] = fmt.Sprint(load, "m")
			}
			if total, ok := c.sharedLoad.Load(namespace); ok && container.Name == "app" {
				millicores, _ := total.(int)
				usage["cpu"] = fmt.Sprint(millicores/len(pods.Items), "m")
			}
			if use, ok := c.memory.Load(namespace); ok && container.Name == "app" {
				usage["memory"] = fmt.Sprint(use)
			}
			containers = append(containers, map[string]any{"name": container.Name, "usage": usage})
		}
		items = append(items, map[string]any{
			"metadata":  map[string]any{"name": pod.Name, "namespace": namespace, "labels": pod.Labels},
			"timestamp": metav1.Now(), "window": "30s", "containers": containers,
		})
	}
	return map[string]any{"apiVersion": "metrics.k8s.io/v1beta1", "kind": "PodMetricsList", "items": items}, nil
}
