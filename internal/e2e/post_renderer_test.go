//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// stopped returns all that Helm said of an upgrade with the plain post-renderer, which must fail.
func (r *release) stopped(major string, flags ...string) string {
	r.t.Helper()
	_, err := r.tryHelm(major, r.upgradeArgs(flags...)...)
	if err == nil {
		r.t.Fatal("the upgrade was not stopped")
	}
	_, said, _ := strings.Cut(err.Error(), "\n") // after the command itself
	return said
}

func TestThePlainPostRendererStopsBeforeItLosesAPod(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := running(t, major, "Deployment", false)
		r.requireUndisturbed(func() {
			said := r.stopped(major, append(filtered("--report=report.txt"), "--set=password=hunter2")...)
			if requireContains(t, said, "--kube-context test"); strings.Contains(said, "hunter2") {
				t.Errorf("it repeats Helm's arguments: %s", said)
			}
			requireContains(t, string(Read(t, r.dir+"/report.txt")), "deployment/shop")

			// Helm would overwrite a plain append to its log.
			s, helm := r.shell(major)
			log := s.run(t, "sh", "-c",
				fmt.Sprintf("%s -n %s upgrade shop %s --reuse-values --post-renderer hpafix >log 2>&1; cat log",
					helm, r.namespace, r.chart))
			requireContains(t, log, "hpafix: without replicas, this would take Deployment shop from 2 pods to one")

			r.asPrinted(major, said, " adopt shop ")
			r.upgrade(major, filtered()...)
			requireContains(t, r.stopped(major, append(filtered(), "--force")...), "would reset Deployment shop")
		})
	})
}

func TestThePlainPostRendererStopsForALowerReplicasAndARefusedRequest(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment", append([]string{noMemoryMetric}, withPercentage...)...)
		r.upgrade(major, "--set=replicas=1")
		r.awaitPods(minReplicas)
		r.apply(
			"{apiVersion: v1, kind: LimitRange, metadata: {name: small}, " +
				"spec: {limits: [{type: Container, default: {cpu: 200m}}]}}")
		said := r.stopped(major, filtered("--requests=cpu=250m")...)
		requireContains(t, said, "above its limit of 200m")
		r.asPrinted(major, said, "limitranges")
		r.adopt(major, "--yes")
		r.requireUndisturbed(func() { r.upgrade(major, filtered("--requests=cpu=250m", "--with=limits.yaml")...) })

		r.kubectl("scale", "deployment/shop", "--replicas=5")
		r.editChart(hpaTemplate, "    name: {{ $.Release.Name }}", "    name: typo")
		said = r.stopped(major, filtered()...)
		requireContains(t, said, "fall from 5 pods")
		r.asPrinted(major, said, "kubectl scale")
		if _, err := r.tryHelm(major, r.upgradeArgs(filtered()...)...); err != nil { // for the rollback after it
			r.asPrinted(major, err.Error(), " adopt shop ")
		}
		r.upgrade(major, filtered()...)
	})
}

func TestIfTheClusterDoesNotAnswerOnlyAnInstallGoesOn(t *testing.T) {
	t.Parallel()
	r := newRelease(t, theCluster(t), "Deployment", healthy...)
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	t.Cleanup(func() { _ = silent.Close() })
	// Only the post-renderer gets that address.
	script := Write(t, r.dir, "render",
		fmt.Appendf(nil, "#!/bin/sh\nHELM_KUBEAPISERVER=https://%s exec %s\n", silent.Addr(), hpafix))
	Must(t, os.Chmod(script, 0o700))
	s, helm := r.shell("3")
	said := s.run(t, "sh", "-c",
		fmt.Sprintf("%s install shop %s -n %s --post-renderer %s 2>&1", helm, r.chart, r.namespace, script))
	requireContains(t, said, "did not check the running release", "REVISION: 1")
	requireContains(t, r.stopped("3", "--post-renderer", script), "cannot check the running release", "--offline")
}
