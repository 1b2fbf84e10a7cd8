//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hpafix/hpafix/internal/manifest"
	. "github.com/hpafix/hpafix/internal/testkit"
)

// tuning lets the HPA grow to 4 pods and never shrink. The chart's own would go to 6 and come back.
const tuning = `kind: HorizontalPodAutoscaler
spec: {maxReplicas: 4, behavior: {scaleDown: {selectPolicy: Disabled, stabilizationWindowSeconds: 0}}}`

func (r *release) requireTuned(upgrade func()) {
	r.putUnderLoad()
	r.awaitPods(4)
	r.awaitHPA("TooManyReplicas")
	r.requireUndisturbed(func() {
		upgrade()
		r.cluster.load.Store(r.namespace, 1)
		r.awaitHPA("ScaleDownLimit")
	})
}

func TestAnOverlayGovernsTheAutoscalerUnderHelm(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment", withRequests...)
		r.mustWrap(major, "--overlay", Write(t, r.dir, "tuning.yaml", []byte(tuning)))
		r.requireTuned(func() { r.mustWrap(major, "--set=replicas=3") })
	})
}

func TestAnOverlayGovernsTheAutoscalerUnderFlux(t *testing.T) {
	t.Parallel()
	r, charts := newRelease(t, clusterWithFlux(t), "Deployment"), newRepository(t, "1.0.0")
	r.cluster.playSourceController(t, r.namespace, charts)
	c := newGitRepository(t, charts, "")
	c.write("tuning.yaml", tuning)
	requireContains(t, c.flux("--overlay tuning.yaml"), "exit 0")
	deploy := func(spec string) {
		c.write("apps/prod/release.yaml", helmRepository(charts.URL)+helmRelease("shop", fromRepository+spec))
		built := objects(t, c.run(t, "sh", "-c", "kustomize build apps/prod"))
		release := Edited(Find(built, "HelmRelease/shop"), "set", []string{"metadata", "namespace"}, r.namespace)
		r.apply(helmRepository(charts.URL) + "---\n" + string(manifest.Marshal(release)))
		r.awaitFlux("Ready=True")
	}
	deploy("")
	r.requireTuned(func() { deploy("  values: {replicas: 3}\n") })
}

func TestRecipeTakesAReleaseOffHpafix(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		for _, scaled := range []bool{false, true} {
			t.Run(fmt.Sprint("scaled ", scaled), func(t *testing.T) {
				t.Parallel()
				r := running(t, major, "Deployment", scaled)
				r.mustWrap(major, "--yes", "--requests=cpu=100m")
				s := user(t, installed(t, major)).with("KUBECONFIG="+r.cluster.kubeconfig,
					"KUBECACHEDIR="+r.cluster.dir)
				script := recipe(t, "helm", "--output-dir remembered") + recipe(t, "helm", "--skip all")
				r.requireUndisturbed(func() {
					s.run(t, "sh", "-ec", strings.ReplaceAll(script, "-n shop", "-n "+r.namespace))
				})
				left := r.kubectl("get", "deployments,secrets", "-o", "yaml", "--show-managed-fields")
				if strings.Contains(left, "hpafix-handover") || strings.Contains(left, "name: hpafix-options") {
					t.Errorf("hpafix has left a trace:\n%s", left)
				}
				if row := r.listed(major); row.Name != "" {
					t.Errorf("list has %+v", row)
				}
			})
		}
	})
}

func TestRecipesForTuning(t *testing.T) {
	t.Parallel()
	r := newRelease(t, theCluster(t), "Deployment", healthy...)
	r.mustWrap("4")
	s := user(t, installed(t, "4")).with("KUBECONFIG="+r.cluster.kubeconfig, "KUBECACHEDIR="+r.cluster.dir)
	for _, setting := range []string{"stabilizationWindowSeconds: 900", "maxReplicas: 20", "http_requests_per_second"} {
		Write(t, s.dir, "tuning.yaml", []byte(recipe(t, "tuning", setting)))
		s.run(t, "sh", "-ec",
			strings.Replace(r.inNamespace(recipe(t, "tuning", "# preview")), "tuning.yaml\n", "tuning.yaml --yes\n", 1))
		requireContains(t, r.kubectl("get", "hpa", "-o", "yaml"), setting)
	}
	plain := newRelease(t, theCluster(t), "Deployment", append(healthy, "--set=autoscaling.enabled=false")...)
	plain.mustWrap("4", "--add", Write(t, s.dir, "hpa.yaml", []byte(recipe(t, "tuning", "scaleTargetRef"))))
	plain.awaitHPA("ValidMetricFound")
}
