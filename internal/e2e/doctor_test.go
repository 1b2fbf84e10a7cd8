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

func (r *release) live(args ...string) (string, error) {
	return shell{dir: r.dir}.try(hpafix, append(args, "-n", r.namespace, "--kubeconfig", r.cluster.kubeconfig)...)
}

func (r *release) kubectl(args ...string) string {
	r.t.Helper()
	return r.cluster.kubectl(r.t, append(args, "-n", r.namespace)...)
}

// awaitDiagnosis waits until doctor has exactly one finding, which holds some texts.
func (r *release) awaitDiagnosis(texts ...string) (report string) {
	r.t.Helper()
	eventually(r.t, func() (err error) {
		report, err = r.live("doctor", "--fail-on=never")
		Must(r.t, err)
		if strings.Count(report, "To do:") != 1 ||
			slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(report, text) }) {
			return fmt.Errorf("want one finding with %q in:\n%s", texts, report)
		}
		return nil
	})
	return report
}

func TestDoctorNamesEachCause(t *testing.T) {
	const stray = "apiVersion: v1\nkind: Pod\nmetadata: {name: %s, labels: {app: shop}, %s}\nspec: " +
		"{%s containers: [%s]}\n"
	const app = "{name: app, image: app, resources: {requests: {cpu: 100m, memory: 128Mi}}}"
	ownedBy := func(r *release) string {
		// The hash keeps the real ReplicaSet from counting the pod as its own.
		return "ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: shop-5d9c7, uid: " + r.namespace +
			", controller: true}]"
	}
	for name, c := range map[string]struct {
		cause func(*release)
		want  []string
	}{
		"injected sidecar": {func(r *release) {
			r.apply(fmt.Sprintf(stray, "shop-5d9c7-x2x9k", ownedBy(r), "", app+", {name: agent, image: agent}"))
			r.awaitHPA("missing request")
		}, []string{"pod-requests", "shop-5d9c7-x2x9k", "injected container agent", "helm hpafix diff upgrade shop"}},
		"test pod": {func(r *release) {
			r.apply(fmt.Sprintf(stray, "shop-test", "annotations: {helm.sh/hook: test}", "",
				"{name: wget, image: wget}"))
			r.awaitHPA("missing request")
		}, []string{"pod-requests", "left over from `helm test`", "kubectl delete pod shop-test"}},
		"dead metric behind a working one": {func(r *release) {
			r.cluster.load.Store(r.namespace, 80)
			r.kubectl("patch", "hpa", "shop", "--type=json", "-p",
				`[{"op": "add", "path": "/spec/metrics/-", "value": {"type": "External",
				"external": {"metric": {"name": "queue"}, "target": {"type": "Value", "value": "5"}}}}]`)
			// `check` has no cluster to ask, and names the metric that ScalingActive=True hides.
			eventually(r.t, func() error {
				saved := Write(r.t, r.dir, "saved.yaml", []byte(r.kubectl("get", "hpa,deploy", "-o", "yaml")))
				if report, _ := (shell{}).try(hpafix, "check", saved); !strings.Contains(report,
					"queue is not computed, so it scales up on the others but never down") {
					return fmt.Errorf("the dead metric is not in:\n%s", report)
				}
				return nil
			})
			r.awaitHPA("ScalingActive True")
		}, []string{"metrics-api", "external.metrics.k8s.io is not installed"}},
		"pinned": {
			(*release).putUnderLoad,
			[]string{"at-maximum", "maximum of 6", "2000% of its request of 100m", "maxReplicas: 24", "asks for 150"},
		},
		"memory": {func(r *release) {
			r.cluster.memory.Store(r.namespace, "200Mi")
		}, []string{"at-maximum", "by memory", "200Mi"}},
		"refused": {func(r *release) {
			r.apply("apiVersion: v1\nkind: LimitRange\nmetadata: {name: small}\nspec: {limits: [{type: Pod, max: " +
				"{ephemeral-storage: 1Gi}}]}\n")
			r.cluster.load.Store(r.namespace, 110)
		}, []string{"missing-pods", "it has 2 of the 3 pods", "maximum ephemeral-storage usage"}},
		"unschedulable": {func(r *release) {
			r.apply(fmt.Sprintf(stray, "shop-5d9c7-x2x9k", ownedBy(r), "nodeSelector: {node: none},", app))
			_, err := r.cluster.CoreV1().Pods(r.namespace).Patch(r.t.Context(), "shop-5d9c7-x2x9k",
				types.MergePatchType, []byte(`{"status": {"conditions":
				[{"type": "PodScheduled", "status": "False", "reason": "Unschedulable",
				"message": "0/0 nodes are available"}]}}`), metav1.PatchOptions{}, "status")
			Must(r.t, err)
		}, []string{"missing-pods", "cannot be scheduled: 0/0 nodes", "Helm release"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRelease(t, theCluster(t), "Deployment", healthy...)
			r.upgrade("4", filtered()...)
			r.awaitPods(minReplicas)
			r.awaitHPA("ValidMetricFound")
			report, err := r.live("doctor")
			requireContains(t, fmt.Sprint(report, err), "1 healthy", "<nil>")
			c.cause(r)
			r.awaitDiagnosis(c.want...)
		})
	}
}

func TestDoctorWithTheViewRole(t *testing.T) {
	t.Parallel()
	r := newRelease(t, theCluster(t), "Deployment", healthy...)
	r.upgrade("4", filtered()...)
	r.awaitHPA("ValidMetricFound")
	_, err := r.live("doctor", "--kube-context=nobody")
	requireContains(t, err, "exit status 2", "horizontalpodautoscalers")

	// No controller aggregates roles here, so this binds the rules that make up `view`.
	r.kubectl("create", "rolebinding", "view", "--clusterrole=system:aggregate-to-view", "--user=nobody")
	eventually(t, func() error { _, err := r.live("doctor", "--kube-context=nobody"); return err })
	screen, err := shell{}.onTerminal(t, "", hpafix, "doctor", "-n", r.namespace, "--kubeconfig", r.cluster.kubeconfig,
		"--kube-context=nobody")
	Must(t, err)
	if strings.Contains(screen, "may not list") || !strings.Contains(screen, "1 healthy") {
		t.Errorf("want no word of add-ons that are not installed:\n%s", screen)
	}
}

func TestDoctorNamesBrokenAddOns(t *testing.T) {
	t.Parallel()
	c := startAPIServer(t, "current")
	r := newRelease(t, c, "Deployment")
	r.apply(string(Workloads(t, 3)))
	skip := "--only=metrics-api"
	report, _ := r.live("doctor", skip)
	requireContains(t, report, "metrics.k8s.io is not installed", "3 broken")
	r.apply(`apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.metrics.k8s.io}
spec: {group: metrics.k8s.io, version: v1beta1, groupPriorityMinimum: 1, versionPriority: 1,
  service: {name: gone, namespace: kube-system}}
`)
	eventually(t, func() error {
		if report, _ := r.live("doctor", skip); strings.Count(report, "is down (ServiceNotFound") != 1 {
			return fmt.Errorf("want it named once in:\n%s", report)
		}
		return nil
	})

	c.installCRDs(t, kedaCRD)
	r.apply("{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: queue}, spec: {scaleTargetRef: " +
		"{name: shop-0}, triggers: [{type: redis, metadata: {listName: a}}]}}")
	r.kubectl("patch", "scaledobject", "queue", "--subresource=status", "--type=merge", "-p",
		`{"status": {"conditions": [{"type": "Ready", "status": "False", "reason": "ScaledObjectCheckFailed", `+
			`"message": "no redis address given"}]}}`)
	report, _ = r.live("doctor", "queue")
	requireContains(t, report, "KEDA does not scale it", "no redis address given")

	for _, command := range []string{"doctor", "suggest"} {
		_, err := r.live(command, "--kube-apiserver=https://"+freeAddresses(t, 1)[0])
		requireContains(t, err, "exit status 2", "connection refused")
	}
}
