//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// The test chart's range.
const minReplicas, maxReplicas = 2, 6

// Values that switch off the test chart's faults, one each.
var (
	withRequests   = []string{"--set", "resources.requests.cpu=100m,resources.requests.memory=128Mi"}
	withPercentage = []string{
		"--set-json", `autoscaling.cpu={"type":"Utilization","averageUtilization":80,"averageValue":null}`,
	}
	healthy = slices.Concat(withRequests, withPercentage)
)

// A release is the test chart, named shop, in a namespace of its own.
type release struct {
	t           *testing.T
	cluster     *cluster
	namespace   string
	chart, kind string
	values      []string
	env         []string
	dir         string
}

func newRelease(t *testing.T, c *cluster, kind string, values ...string) *release {
	return &release{
		t: t, cluster: c, namespace: c.newNamespace(t), chart: chart, kind: kind, values: values, dir: t.TempDir(),
	}
}

func (r *release) shell(major string) (shell, string) {
	h := installed(r.t, major)
	return h.in(r.dir).with("KUBECONFIG="+r.cluster.kubeconfig, "KUBECACHEDIR="+r.cluster.dir,
		"XDG_STATE_HOME="+filepath.Join(r.dir, "state")).with(r.env...), h.path
}

func (r *release) tryHelm(major string, args ...string) (string, error) {
	s, path := r.shell(major)
	stdout, err := s.try(path, append(args, "--namespace", r.namespace)...)
	return stdout, err
}

func (r *release) helm(major string, args ...string) string {
	r.t.Helper()
	stdout, err := r.tryHelm(major, args...)
	Must(r.t, err)
	return stdout
}

func (r *release) upgradeArgs(flags ...string) []string {
	return slices.Concat([]string{"upgrade", "--install", "shop", r.chart, "--set", "kind=" + r.kind}, r.values, flags)
}

func (r *release) upgrade(major string, flags ...string) {
	r.t.Helper()
	r.helm(major, r.upgradeArgs(flags...)...)
}

func (r *release) putUnderLoad() { r.cluster.load.Store(r.namespace, 2000) }

func (r *release) workloads() dynamic.ResourceInterface {
	return r.cluster.dynamic.Resource(schema.GroupVersionResource{
		Group: "apps", Version: "v1", Resource: strings.ToLower(r.kind) + "s",
	}).Namespace(r.namespace)
}

func (r *release) hpa() *autoscalingv2.HorizontalPodAutoscaler {
	hpa, err := r.cluster.AutoscalingV2().HorizontalPodAutoscalers(r.namespace).Get(r.t.Context(), "shop",
		metav1.GetOptions{})
	Must(r.t, err)
	return hpa
}

// pods returns the UIDs of the running pods.
func (r *release) pods() []string {
	pods, err := r.cluster.CoreV1().Pods(r.namespace).List(r.t.Context(), metav1.ListOptions{})
	Must(r.t, err)
	var uids []string
	for _, pod := range pods.Items {
		if pod.Status.Phase == corev1.PodRunning {
			uids = append(uids, string(pod.UID))
		}
	}
	return slices.Sorted(slices.Values(uids))
}

func (r *release) awaitPods(count int) {
	r.t.Helper()
	eventually(r.t, func() error {
		if got := len(r.pods()); got != count {
			return fmt.Errorf("%d pods, want %d", got, count)
		}
		return nil
	})
}

// awaitHPA waits for a condition whose reason and message hold a text.
func (r *release) awaitHPA(text string) {
	r.t.Helper()
	eventually(r.t, func() error {
		if conditions := fmt.Sprint(r.hpa().Status.Conditions); !strings.Contains(conditions, text) {
			return fmt.Errorf("want %q in %s", text, conditions)
		}
		return nil
	})
}

// countsDuring returns every count that the workload had while change ran, in order.
func (r *release) countsDuring(change func()) []int64 {
	r.t.Helper()
	var since int64 // the cache may be behind
	if first, err := r.workloads().Get(r.t.Context(), "shop", metav1.GetOptions{}); err == nil {
		since = first.GetGeneration()
	}
	watch, err := r.workloads().Watch(r.t.Context(), cached)
	Must(r.t, err)
	defer watch.Stop()
	change()
	last, err := r.workloads().Get(r.t.Context(), "shop", metav1.GetOptions{})
	Must(r.t, err)

	var counts []int64
	for event := range watch.ResultChan() {
		seen, ok := event.Object.(*unstructured.Unstructured)
		if !ok {
			break
		}
		if seen.GetGeneration() < since {
			continue
		}
		count, _ := At(seen.Object, "spec.replicas").(int64)
		counts = append(counts, count)
		if seen.GetGeneration() >= last.GetGeneration() {
			return slices.Compact(counts)
		}
	}
	r.t.Fatal("the watch ended early")
	return nil
}

// requireUndisturbed checks that change alters no count and deletes no pod.
func (r *release) requireUndisturbed(change func()) {
	r.t.Helper()
	before := r.pods()
	if counts := r.countsDuring(change); !slices.Equal(counts, []int64{int64(len(before))}) ||
		!slices.Equal(r.pods(), before) {
		r.t.Fatalf("the count went %v, and the pods from %v to %v", counts, before, r.pods())
	}
}
