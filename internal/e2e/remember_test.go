//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/hpafix/hpafix/internal/testkit"
)

func overlayOf(t *testing.T, cpu string) string {
	return Write(t, t.TempDir(), "overlay.yaml",
		[]byte("spec: {template: {spec: {containers: [{name: app, resources: {requests: {cpu: "+cpu+"}}}]}}}"))
}

// addedHPA returns a file with the chart's HPA as someone would write it, and a Secret.
func (r *release) addedHPA(major string) string {
	_, hpa, _ := strings.Cut(r.helm(major, "template", "shop", chart, "--show-only", hpaTemplate), ".yaml\n")
	return Write(r.t, r.t.TempDir(), "added.yaml",
		[]byte(hpa+"---\n{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: hunter2}}\n"))
}

func (r *release) diff(major string, flags ...string) string {
	r.t.Helper()
	return r.helm(major, append([]string{"hpafix", "diff"}, r.upgradeArgs(flags...)...)...)
}

func TestAReleaseRemembersItsOptions(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment",
			append([]string{"--set=autoscaling.enabled=false"}, withRequests...)...)
		added := r.addedHPA(major)
		r.mustWrap(major, "--add", added, "--overlay", overlayOf(t, "300m"), "--container=app")
		Must(t, os.Remove(added))
		r.awaitPods(minReplicas)
		first := r.stored(major)
		r.requireUndisturbed(func() {
			if diff := r.diff(major); diff != "" {
				t.Errorf("nothing changes, yet:\n%s", diff)
			}
			output := r.mustWrap(major, "--reset-values", "--fail-on=warning")
			requireContains(t, output, "reused from revision 1: --overlay, --add, --container.",
				" repairs as in revision 1: ")
			if strings.Contains(output, "repaired [") || Difference(first, r.stored(major)) != "" {
				t.Errorf("%s\n%s", output, Difference(first, r.stored(major)))
			}
			requireContains(t, r.mustFail(major, "--overlay=", "--fail-on=warning"), "from 300m to 100m")
			requireContains(t, r.mustFail(major, "--add=", "--fail-on=warning"), "would delete it")
			requireContains(t, r.mustFail(major, "--set=resources.requests.cpu=1", "--fail-on=warning"),
				"the remembered overlay sets it to 300m")
		})
		diff := r.diff(major, "--overlay", overlayOf(t, "400m"), "--add=")
		requireContains(t, diff, "-              cpu: 300m", "+              cpu: 400m", "# Deployment shop will roll",
			"--- Secret "+r.namespace+"/login")
		if strings.Contains(diff, "hunter2") {
			t.Errorf("a Secret shows:\n%s", diff)
		}

		// A config is a whole statement, and a rollback brings the earlier options back.
		r.mustWrap(major, "--config", Write(t, t.TempDir(), "hpafix.yaml", []byte("{skip: [bounds], add: []}")))
		requireContains(t, r.mustWrap(major), "reused from revision 3: --skip.")
		r.helm(major, "rollback", "shop", "2")
		requireContains(t, r.mustWrap(major, "--yes"), "--overlay, --add, --container.")
		r.helm(major, "uninstall", "shop")
		if left := r.kubectl("get", "secrets", "-o", "name"); left != "" {
			t.Errorf("left: %s", left)
		}
	})
}

func TestAReleaseWithoutARecordLosesNothingInSilence(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment",
			append([]string{"--set=autoscaling.enabled=false"}, withRequests...)...)
		added := r.addedHPA(major)
		r.upgrade(major, filtered("--add="+added, "--overlay="+overlayOf(t, "300m"), "--container=app")...)
		r.awaitPods(minReplicas)
		r.requireUndisturbed(func() {
			requireContains(t, r.mustFail(major, "--set=image=other"), "stopped", "The chart does not render it")
			requireContains(t, r.mustFail(major, "--add", added, "--fail-on=warning"), "from 300m to 100m",
				"undoes the repair of spec.metrics")
		})
		r.mustWrap(major, "--add=", "--set=image=other")
	})
}

// others spells out all of a release that a fix for one fault must leave alone.
func (r *release) others(major string) string {
	stored := r.stored(major)
	return fmt.Sprint(r.helm(major, "get", "values", "shop"),
		At(Find(stored, "Deployment/shop"), "spec.template.spec.containers.0.image"), Find(stored, "ConfigMap/added"))
}

func TestThePrintedCommandEndsAStatedCount(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment", healthy...)
		r.editChart(workloadTemplate, "metadata:\n", "metadata:\n  labels: {helm.sh/chart: shop-1.0.0}\n")
		r.upgrade(major)
		r.awaitPods(minReplicas)
		report, before := r.awaitDiagnosis("sets replicas"), r.others(major)
		r.requireUndisturbed(func() { r.asPrinted(major, report, "helm hpafix") })
		if after := r.others(major); after != before {
			t.Errorf("was %s\nis %s", before, after)
		}
		eventually(t, func() error { _, err := r.live("doctor", "--helm-records"); return err })
	})
}

func TestEveryPrintedCommandEndsItsFinding(t *testing.T) {
	const stray = "{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: shop}, %s}, spec: {containers: [%s]}}"
	onCPU := func(values []string, more ...string) []string {
		return slices.Concat([]string{noMemoryMetric}, values, more)
	}
	for name, c := range map[string]struct {
		values []string
		cause  func(r *release, major string)
		rule   string
		holds  string
	}{
		"a repair": {onCPU(withRequests), func(r *release, major string) {
			// Otherwise the plain upgrade would leave the options behind, which is a finding of its own.
			r.mustWrap(major, "--config", os.DevNull)
			r.upgrade(major)
		}, "average-value", "helm hpafix"},
		"no request": {onCPU(withPercentage), func(r *release, _ string) {
			r.cluster.load.Store(r.namespace, 50)
		}, "requests", "suggest"},
		"pinned": {onCPU(healthy), func(r *release, _ string) {
			r.cluster.sharedLoad.Store(r.namespace, 3000)
		}, "at-maximum", "echo"},
		"idle cpu": {onCPU(healthy, "--set=resources.requests.cpu=20m"), func(r *release, _ string) {
			r.cluster.load.Store(r.namespace, 25)
		}, "all but idle", "suggest"},
		"memory": {healthy, func(r *release, _ string) {
			r.cluster.memory.Store(r.namespace, "200Mi")
		}, "by memory", "suggest"},
		"pods older than their request": {onCPU(withPercentage), func(r *release, _ string) {
			r.apply("{apiVersion: v1, kind: LimitRange, metadata: {name: defaults}, " +
				"spec: {limits: [{type: Container, defaultRequest: {cpu: 100m}}]}}")
		}, "pod-requests", "kubectl rollout restart"},
		"injected": {onCPU(healthy), func(r *release, _ string) {
			owner := "ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: shop-5d9c7, uid: " + r.namespace +
				", controller: true}]"
			r.apply(fmt.Sprintf(stray, "shop-5d9c7-x2x9k", owner,
				"{name: app, image: a, resources: {requests: {cpu: 100m}}}, {name: agent, image: a}"))
		}, "pod-requests", "--container app"},
		"test pod": {onCPU(healthy), func(r *release, _ string) {
			r.apply(fmt.Sprintf(stray, "shop-test", "annotations: {helm.sh/hook: test}", "{name: wget, image: a}"))
		}, "pod-requests", "kubectl delete"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			forBothHelms(t, func(t *testing.T, major string) {
				r := newRelease(t, theCluster(t), "Deployment",
					append([]string{"--set=image=example.com/mine:7"}, c.values...)...)
				r.editChart(workloadTemplate, "metadata:\n", "metadata:\n  labels: {helm.sh/chart: shop-1.0.0}\n")
				r.mustWrap(major, "--add", Write(t, t.TempDir(), "added.yaml",
					[]byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: added}}")))
				r.awaitPods(minReplicas)
				c.cause(r, major)
				report := r.awaitDiagnosis(c.rule)
				before := r.others(major)
				output := r.asPrinted(major, report, c.holds)
				if after := r.others(major); after != before || strings.Contains(report, "VERSION") ||
					strings.Contains(output, "warning") {
					t.Errorf("%s\n%s\nwas %s\nis %s", report, output, before, after)
				}
				eventually(t, func() error { _, err := r.live("doctor"); return err })
			})
		})
	}
}
