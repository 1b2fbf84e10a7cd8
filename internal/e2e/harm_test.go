//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/hpafix/hpafix/internal/testkit"
)

const (
	hpaTemplate, workloadTemplate = "templates/hpa.yaml", "templates/workload.yaml"
	noMemoryMetric                = "--set=autoscaling.memory=null"
	cpuRequest, memoryRequest     = "--set=resources.requests.cpu=100m", "--set=resources.requests.memory=128Mi"
)

// editChart gives the release a copy of the test chart with one change.
func (r *release) editChart(file, old, changed string) {
	r.t.Helper()
	if r.chart == chart {
		r.chart = filepath.Join(r.t.TempDir(), "shop")
		shell{}.run(r.t, "cp", "-r", chart, r.chart)
	}
	text := string(Read(r.t, filepath.Join(r.chart, file)))
	requireContains(r.t, text, old)
	Write(r.t, r.chart, file, []byte(strings.Replace(text, old, changed, 1)))
}

func (r *release) makeHPAAHook(annotations string) {
	r.editChart(hpaTemplate, "metadata:\n", "metadata:\n  annotations: {"+annotations+"}\n")
}

func (r *release) apply(manifests string) {
	r.cluster.kubectl(r.t, "apply", "-n", r.namespace, "-f",
		Write(r.t, r.t.TempDir(), "objects.yaml", []byte(manifests)))
}

// staysAt waits for a count of pods, and then for a few of the autoscaler's syncs.
func (r *release) staysAt(count int) {
	r.t.Helper()
	r.awaitPods(count)
	time.Sleep(5 * time.Second)
	if got := len(r.pods()); got != count {
		r.t.Errorf("%d pods became %d", count, got)
	}
}

// Release 7de0fea left each of these with fewer pods, or far more, than the chart alone does.
var installs = map[string]struct {
	values []string
	// prepare returns hpafix's flags.
	prepare func(r *release) []string
	pods    int
}{
	"no request and a low minimum": {
		slices.Concat(withPercentage, []string{"--set=replicas=6,autoscaling.minReplicas=1"}), func(*release) []string {
			return nil
		}, 6,
	},
	"the HPA is a test": {append([]string{"--set=replicas=6"}, healthy...), func(r *release) []string {
		r.makeHPAAHook("helm.sh/hook: test")
		return nil
	}, 6},
	"the HPA is a hook that Helm deletes": {append([]string{"--set=replicas=6"}, healthy...),
		func(r *release) []string {
			r.makeHPAAHook("helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded")
			return nil
		}, 6},
	"a request at the wrong indent": {append([]string{noMemoryMetric}, withPercentage...), func(r *release) []string {
		r.editChart(workloadTemplate, "resources: {{ toJson .Values.resources }}", "requests: {cpu: 900m}")
		r.cluster.load.Store(r.namespace, 300)
		r.values = append(r.values, "--server-side=false") // which drops the field, as Helm 3 does
		return []string{"--requests=cpu=100m"}
	}, 2},
	"a quota on limits": {withPercentage, func(r *release) []string {
		r.apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {limits.cpu: 8}, scopes: " +
			"[NotBestEffort]}}")
		quota := r.cluster.kubectl(r.t, "get", "quota", "-n", r.namespace, "-o", "yaml")
		return []string{exampleRequests, "--with=" + Write(r.t, r.dir, "quota.yaml", []byte(quota))}
	}, 2},
	"a recommendation under a memory target": {
		append([]string{
			cpuRequest, "--set=replicas=3,autoscaling.minReplicas=3,autoscaling.memory.averageUtilization=70",
		}, withPercentage...),
		func(r *release) []string {
			r.cluster.memory.Store(r.namespace, "200Mi")
			return []string{"--requests-from=" +
				Write(r.t, r.dir, "vpa.yaml", []byte(`{apiVersion: autoscaling.k8s.io/v1, kind: VerticalPodAutoscaler,
  metadata: {name: shop}, spec: {targetRef: {kind: Deployment, name: shop}},
  status: {recommendation: {containerRecommendations: [{containerName: app, target: {memory: 200Mi}}]}}}`))}
		}, 3,
	},
}

// withAndWithout runs a test on two releases, the second of them filtered.
func withAndWithout(t *testing.T, test func(t *testing.T, filter func(flags ...string) []string)) {
	for name, filter := range map[string]func(...string) []string{"chart alone": func(...string) []string {
		return nil
	}, "with hpafix": filtered} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, filter)
		})
	}
}

func TestNoInstallIsWorse(t *testing.T) {
	for name, c := range installs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			withAndWithout(t, func(t *testing.T, filter func(...string) []string) {
				r := newRelease(t, theCluster(t), "Deployment", slices.Clone(c.values)...)
				r.upgrade("4", filter(c.prepare(r)...)...)
				r.staysAt(c.pods)
			})
		})
	}
}

func TestAWorkingMetricStillScalesDown(t *testing.T) {
	withAndWithout(t, func(t *testing.T, filter func(...string) []string) {
		r := newRelease(t, theCluster(t), "Deployment", memoryRequest)
		r.editChart(hpaTemplate, "  metrics:\n",
			"  behavior: {scaleDown: {stabilizationWindowSeconds: 0}}\n  metrics:\n")
		r.cluster.memory.Store(r.namespace, "1Gi")
		r.upgrade("3", filter()...)
		r.awaitPods(maxReplicas)
		r.cluster.memory.Delete(r.namespace)
		r.awaitPods(minReplicas)
	})
}

func TestNoVolumeIsDeleted(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "StatefulSet",
			append([]string{"--set=replicas=3,autoscaling.minReplicas=3"}, healthy...)...)
		r.editChart(workloadTemplate, "  selector:\n", `  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}
  volumeClaimTemplates: [{metadata: {name: data},
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
  selector:
`)
		r.upgrade(major)
		r.awaitPods(3)
		r.requireUndisturbed(func() {
			if _, err := r.tryHelm(major, r.upgradeArgs(filtered()...)...); err == nil {
				t.Error("the upgrade went on")
			}
			r.adopt(major, "--yes")
			r.upgrade(major, filtered("--drop-replicas=always")...)
		})
		claims, err := r.cluster.CoreV1().PersistentVolumeClaims(r.namespace).List(t.Context(), metav1.ListOptions{})
		// A claim is condemned by making its pod its owner.
		if err != nil || len(claims.Items) != 3 || strings.Contains(fmt.Sprint(claims.Items), "Kind:Pod") {
			t.Errorf("the claims are %v, %v", claims, err)
		}
	})
}

func TestAForgottenWithDeletesNothing(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := running(t, major, "Deployment", false)
		own := Write(t, r.dir, "my-hpa.yaml",
			[]byte(r.helm(major, "template", "shop", chart, "--show-only", hpaTemplate)))
		r.requireUndisturbed(func() {
			if _, err := r.tryHelm(major, r.upgradeArgs(filtered(own)...)...); err == nil {
				t.Error("the upgrade went on")
			}
		})
		requireContains(t, r.helm(major, "hpafix", own), "averageUtilization: 80")
	})
}

func TestASlipInTheNextUpgradeCostsNoPod(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment",
			append([]string{"--set=replicas=3", noMemoryMetric}, healthy...)...)
		r.putUnderLoad()
		r.upgrade(major, filtered()...)
		r.awaitPods(maxReplicas)
		for _, slip := range [][2]string{{"maxReplicas: {{ .maxReplicas }}", "maxReplicas: lots"}, {
			"name: cpu", "name: cpus",
		}, {"  minReplicas:", "  leastReplicas:"}} {
			r.editChart(hpaTemplate, slip[0], slip[1])
			r.requireUndisturbed(func() { _, _ = r.tryHelm(major, r.upgradeArgs(filtered()...)...) })
			r.editChart(hpaTemplate, slip[1], slip[0])
		}
	})
}

func TestAFinishedTestPodLeavesTheMetricWorking(t *testing.T) {
	t.Parallel()
	r := newRelease(t, theCluster(t), "Deployment", healthy...)
	r.editChart(workloadTemplate, "apiVersion: apps/v1", `apiVersion: v1
kind: Pod
metadata: {name: probe, labels: {app: shop}, annotations: {helm.sh/hook: test}}
spec: {containers: [{name: probe, image: example.com/probe:1}]}
---
apiVersion: apps/v1`)
	r.upgrade("4", filtered(exampleRequests)...)
	r.apply(r.helm("4", "get", "hooks", "shop"))
	r.putUnderLoad()
	r.awaitPods(maxReplicas + 1)
}

func TestAdoptAfterAFailedUpgradeThatStatedTheCount(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment",
			append([]string{"--set=autoscaling.minReplicas=1,replicas=3"}, healthy...)...)
		r.cluster.load.Store(r.namespace, 80) // on target, so that the HPA keeps any count
		r.upgrade(major, filtered()...)
		r.awaitPods(1)
		if _, err := r.tryHelm(major, r.upgradeArgs("--set=autoscaling.maxReplicas=0")...); err == nil {
			t.Fatal("the upgrade did not fail")
		}
		r.awaitPods(3)
		r.requireUndisturbed(func() {
			r.adopt(major, "--yes")
			r.upgrade(major, filtered()...)
		})
	})
}

func TestAdoptWhereTheHPAIsALastingHook(t *testing.T) {
	t.Parallel()
	r := newRelease(t, theCluster(t), "Deployment", healthy...)
	r.makeHPAAHook(`helm.sh/hook: "post-install,post-upgrade"`)
	r.upgrade("4")
	r.awaitPods(minReplicas)
	r.requireUndisturbed(func() {
		r.adopt("4", "--yes")
		r.upgrade("4", filtered()...)
	})
}
