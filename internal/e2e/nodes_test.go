//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hpafix/hpafix/internal/controller"
	"github.com/hpafix/hpafix/internal/scaling"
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

// A metricsAnswer returns the body for one request to a metrics API.
type metricsAnswer func(*http.Request) (any, error)

func (answer metricsAnswer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	value, err := answer(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value)
}

// playMetricsAPI serves one resource of a group.
func (c *cluster) playMetricsAPI(t testing.TB, group, resource, kind string, answer metricsAnswer) {
	api := "/apis/" + group + "/v1beta1"
	mux := http.NewServeMux()
	mux.Handle(api, metricsAnswer(func(*http.Request) (any, error) {
		return metav1.APIResourceList{
			TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
			GroupVersion: group + "/v1beta1",
			APIResources: []metav1.APIResource{{Name: resource, Kind: kind, Namespaced: true, Verbs: []string{"list"}}},
		}, nil
	}))
	mux.Handle(api+"/namespaces/{namespace}/"+resource, metricsAnswer(func(r *http.Request) (any, error) {
		stored, _ := c.scripted.Load(r.PathValue("namespace"))
		if script, ok := stored.(metricsAnswer); ok {
			return script(r)
		}
		return answer(r)
	}))
	server := httptest.NewTLSServer(mux)
	cleanups = append(cleanups, server.Close)
	c.aggregate(t, group, server.Listener.Addr().String())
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

// slowPods are the pods of the ReplicaSet shop, which start and give readings by the clock of a model.
type slowPods struct {
	cluster   *cluster
	namespace string
	startup   controller.Startup
	// epoch is the start of that clock. It lies so far back that none of its times is in the future.
	epoch time.Time
	// readyAt has the time at which each pod that was seen becomes ready.
	readyAt map[string]time.Time
	// now and names are those of the last call of advance.
	now   time.Time
	names []string
}

func (c *cluster) newSlowPods(namespace string, startup controller.Startup) *slowPods {
	c.unready.Store(namespace, true)
	return &slowPods{
		cluster: c, namespace: namespace, startup: startup,
		epoch: time.Now().Add(-time.Hour).Truncate(time.Second), readyAt: map[string]time.Time{},
	}
}

// advance brings the pods into their state at a sync, and returns their count. It fails until the ReplicaSet's status
// shows that state, which proves that it is in the cache that the controllers share.
func (p *slowPods) advance(ctx context.Context, sync int) (int64, error) {
	p.now = p.epoch.Add(time.Duration(sync) * controller.SyncPeriod)
	pods, err := p.cluster.CoreV1().Pods(p.namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return 0, err
	}
	p.names = nil
	for _, pod := range pods.Items {
		p.names = append(p.names, pod.Name)
		if err := p.update(ctx, &pod, sync); err != nil {
			return 0, err
		}
	}
	set, err := p.cluster.AppsV1().ReplicaSets(p.namespace).Get(ctx, "shop", metav1.GetOptions{})
	if err != nil {
		return 0, err
	}
	count := *set.Spec.Replicas
	got := []int32{int32(len(p.names)), set.Status.Replicas, set.Status.ReadyReplicas}
	if want := []int32{count, count, int32(p.serving())}; !slices.Equal(got, want) {
		return 0, fmt.Errorf("the pods, replicas and ready replicas are %v, want %v", got, want)
	}
	return int64(count), nil
}

// update takes a new pod to be made at the sync before. Those of the first sync have long been ready.
func (p *slowPods) update(ctx context.Context, pod *corev1.Pod, sync int) error {
	if _, isKnown := p.readyAt[pod.Name]; !isKnown {
		p.readyAt[pod.Name] = p.now.Add(p.startup.Ready - controller.SyncPeriod)
		if sync == 0 {
			p.readyAt[pod.Name] = p.epoch.Add(-time.Hour)
		}
	}
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse}
	if p.isReady(pod.Name) {
		ready.Status = corev1.ConditionTrue
		ready.LastTransitionTime = metav1.NewTime(p.readyAt[pod.Name])
	}
	if pod.Status.Phase == corev1.PodPending {
		// A ReplicaSet removes the newest pods first, but picks at random among those whose real ages are close.
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, corev1.PodDeletionCost, fmt.Sprint(-sync))
	} else if pod.Status.Conditions[0].Status == ready.Status {
		return nil
	}
	pod.Status.Phase = corev1.PodRunning
	pod.Status.StartTime = &pod.CreationTimestamp
	pod.Status.Conditions = []corev1.PodCondition{ready}
	_, err := p.cluster.CoreV1().Pods(p.namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

func (p *slowPods) isReady(name string) bool { return !p.readyAt[name].After(p.now) }

func (p *slowPods) serving() (count int) {
	for _, name := range p.names {
		if p.isReady(name) {
			count++
		}
	}
	return count
}

// metrics returns what a metrics API says of a load at a sync.
func (p *slowPods) metrics(metric scaling.Metric, load controller.Load, sync int) any {
	amount := load.Demand[sync]
	if math.IsNaN(amount) {
		return nil
	}
	if load.IsShared {
		amount /= float64(p.serving())
	}
	if load.Limit > 0 {
		amount = min(amount, load.Limit)
	}
	// metrics-server gives cpu to nine places too.
	quantity := fmt.Sprintf("%.9f", amount)
	if metric.Type == scaling.External {
		return map[string]any{
			"apiVersion": "external.metrics.k8s.io/v1beta1", "kind": "ExternalMetricValueList",
			"items": []any{map[string]any{"metricName": metric.Name, "value": quantity}},
		}
	}
	var items []any
	for _, name := range p.names {
		usage := map[string]string{metric.Name: quantity}
		if load.IsShared && !p.isReady(name) {
			usage[metric.Name] = "0"
		}
		items = append(items, map[string]any{
			"metadata": map[string]any{"name": name}, "timestamp": metav1.NewTime(p.now),
			"window": p.startup.Settle.String(), "containers": []any{map[string]any{"name": "app", "usage": usage}},
		})
	}
	return map[string]any{"apiVersion": "metrics.k8s.io/v1beta1", "kind": "PodMetricsList", "items": items}
}
