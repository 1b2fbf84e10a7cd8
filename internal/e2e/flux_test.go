//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/hpafix/hpafix/internal/testkit"
)

func helmRepository(url string) string {
	return fmt.Sprintf("---\napiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\nmetadata: {name: "+
		"charts}\nspec: {url: %q, insecure: true}\n", url)
}

const fromRepository = "  chart: {spec: {chart: shop, version: 1.x, sourceRef: {kind: HelmRepository, name: charts}}}\n"

func helmRelease(name, spec string) string {
	return fmt.Sprintf("---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: "+
		"%s}\nspec:\n  interval: 1h\n%s", name, spec)
}

// An environment is apps/prod over apps/base, as in the manual.
type environment struct {
	shell
	t *testing.T
}

func newEnvironment(t *testing.T, namespace, base, kustomization string) environment {
	e := environment{user(t, newHelm("4", t.TempDir())), t}
	Write(t, e.dir, "apps/base/release.yaml", []byte(base))
	Write(t, e.dir, "apps/base/kustomization.yaml", []byte("resources: [release.yaml]\n"))
	Write(t, e.dir, "apps/prod/hpafix.yaml", nil)
	Write(t, e.dir, "apps/prod/kustomization.yaml",
		[]byte("namespace: "+namespace+"\nresources: [../base]\ntransformers: [hpafix.yaml]\n"+kustomization))
	return e
}

// patched returns the lines of a kustomization that merge some fields into the release's spec.
func patched(spec string) string {
	return "patches: [{target: {kind: HelmRelease}, patch: '{kind: HelmRelease, metadata: {name: shop}, spec: {" +
		spec + "} }'}]\n"
}

func (e environment) build() string { return e.run(e.t, "sh", "-c", "kustomize build apps/prod") }

func (e environment) flux(flags string) (string, error) {
	return e.try("sh", "-c", strings.TrimSpace(recipe(e.t, "flux", "| hpafix flux --render"))+" "+flags)
}

func (e environment) transformer() string {
	return string(Read(e.t, filepath.Join(e.dir, "apps/prod/hpafix.yaml")))
}

func TestFluxTakesABaseAndTwoEnvironmentsToReady(t *testing.T) {
	t.Parallel()
	const usersPatch = `  postRenderers:
  - kustomize:
      patches:
      - target: {kind: Deployment}
        patch: |
          - {op: remove, path: /spec/replicas}
          - {op: add, path: /spec/template/spec/containers/0/resources, value: {limits: {cpu: 2}}}
`
	for name, c := range map[string]struct{ base, values, set, resources string }{
		"staging": {"", "{replicas: 3}", "replicas=3", `{"requests":{"cpu":"100m","memory":"128Mi"}}`},
		// The user's limit puts a request in force, which hpafix must not lower.
		"prod": {
			usersPatch, "{replicas: 4, sidecar: true}", "sidecar=true",
			`{"limits":{"cpu":"2"},"requests":{"memory":"128Mi"}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, charts := newRelease(t, clusterWithFlux(t), "Deployment"), newRepository(t, "1.0.0")
			r.cluster.playSourceController(t, r.namespace, charts)
			e := newEnvironment(t, r.namespace, helmRepository(charts.URL)+helmRelease("shop", fromRepository+c.base),
				patched("values: "+c.values))
			_, err := e.flux("--check")
			requireContains(t, err, "exit status 1", "op: add")
			_, err = e.flux("")
			Must(t, err)
			first := e.transformer()
			for _, flags := range []string{"", "--check"} {
				_, err = e.flux(flags)
				if err != nil || e.transformer() != first {
					t.Fatalf("a second run gave %v:\n%s", err, e.transformer())
				}
			}
			requireContains(t, e.run(t, "sh", "-c", "kustomize build apps/prod | hpafix check --render"), "1 healthy")

			r.apply(e.build())
			r.awaitFlux("Ready=True")
			r.awaitHPA("ValidMetricFound")
			requireContains(t, r.kubectl("get", "deployment", "shop", "-o",
				"jsonpath={.spec.template.spec.containers[0].resources}"), c.resources)
			filtered := objects(t,
				e.run(t, "sh", "-c", "helm template shop "+chart+" --set "+c.set+" | hpafix --config hpafix.yaml"))
			live := objects(t, r.kubectl("get", "hpa", "shop", "-o", "yaml")+"---\n"+
				r.kubectl("get", "deployment", "shop", "-o", "yaml"))
			for object, field := range map[string]string{
				"HorizontalPodAutoscaler/shop": "spec.metrics",
				"Deployment/shop":              "spec.template.spec.containers.1.resources",
			} {
				if want, got := fmt.Sprint(At(Find(filtered, object), field)),
					fmt.Sprint(At(Find(live, object), field)); want != got {
					t.Errorf("%s has %s, and the filter gives %s", object, got, want)
				}
			}
			if stored := r.helm("4", "get", "manifest", "shop"); strings.Contains(stored, " replicas:") {
				t.Errorf("the count is still stated:\n%s", stored)
			}
		})
	}
}

func TestFluxAdoptionLosesNoPodAndKeepsRollback(t *testing.T) {
	const spec = fromRepository + `  driftDetection: {mode: enabled}
  install: {serverSideApply: false}
  values: {resources: {requests: {cpu: 100m, memory: 128Mi}}, autoscaling: {cpu: {averageValue: 100m}}}
`
	const upgrade = "upgrade: {serverSideApply: enabled, remediation: {remediateLastFailure: true}}"
	adopted := func(t *testing.T, scaled bool, more string) (*release, environment) {
		r, charts := newRelease(t, clusterWithFlux(t), "Deployment"), newRepository(t, "1.0.0")
		r.cluster.playSourceController(t, r.namespace, charts)
		base := helmRepository(charts.URL) + helmRelease("shop", spec)
		r.apply(newEnvironment(t, r.namespace, base, "").build())
		r.awaitFlux("Ready=True")
		r.awaitPods(minReplicas)
		if scaled {
			r.putUnderLoad()
			r.awaitPods(maxReplicas)
		}
		e := newEnvironment(t, r.namespace, base, patched(upgrade+more))
		_, err := e.flux("")
		Must(t, err)
		r.apply(newEnvironment(t, r.namespace, base, patched(upgrade)).build())
		r.awaitFlux("Ready=True")
		if scaled { // drift detection has reset the count
			r.awaitPods(maxReplicas)
		}
		records := r.kubectl("get", "secrets", "-o", "yaml")
		r.requireUndisturbed(func() {
			said, err := r.live("adopt", "shop", "--yes")
			Must(t, err)
			requireContains(t, said, "hpafix-handover", "No record was edited")
		})
		if r.kubectl("get", "secrets", "-o", "yaml") != records {
			t.Fatal("a record was edited")
		}
		return r, e
	}
	for name, scaled := range map[string]bool{"scaled": true, "never scaled": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, e := adopted(t, scaled, "")
			r.requireUndisturbed(func() {
				r.apply(e.build())
				r.awaitFlux("Ready=True UpgradeSucceeded")
				r.reconcile()
			})
		})
	}
	t.Run("failed first upgrade", func(t *testing.T) {
		t.Parallel()
		r, e := adopted(t, false, `, values: {image: "", autoscaling: {maxReplicas: 7}}`)
		r.requireUndisturbed(func() {
			r.apply(e.build())
			r.awaitFlux("Remediated=True RollbackSucceeded")
		})
	})
}

func TestAdoptRefusesAnOlderFluxUnlessSuspended(t *testing.T) {
	t.Parallel()
	r := newRelease(t, startAPIServer(t, "current"), "Deployment", healthy...)
	r.cluster.installCRDs(t, Write(t, r.dir, "crd.yaml", []byte(looseCRD("helm", "v2", "HelmRelease", "helmreleases"))))
	r.editChart("templates/workload.yaml", "metadata:\n",
		"metadata:\n  labels: {helm.toolkit.fluxcd.io/name: shop, helm.toolkit.fluxcd.io/namespace: "+r.namespace+"}\n")
	r.upgrade("3")
	r.apply(helmRelease("shop", ""))
	eventually(t, func() error { return r.cluster.get(t.Context(), "/openapi/v3/apis/helm.toolkit.fluxcd.io/v2") })
	_, err := r.live("adopt", "shop", "--yes")
	requireContains(t, err, "exit status 2", "is not suspended", "cannot be rolled back")
	r.apply(helmRelease("shop", "  suspend: true\n"))
	said, err := r.live("adopt", "shop", "--yes")
	Must(t, err)
	requireContains(t, said, "remove spec.replicas", "only once they are in the cluster")
}

func TestFluxRendersEverySourceAndNamesWhatItCannot(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		s, charts := user(t, newHelm(major, t.TempDir())), newRepository(t, "1.0.0", "1.1.0", "2.0.0")
		Write(t, s.dir, "repo/big.yaml",
			[]byte(strings.Replace(string(Read(t, filepath.Join(chart, "values.yaml"))), "replicas: 2", "replicas: 9",
				1)))
		s.run(t, "cp", "-r", chart, "repo/shop")
		Write(t, s.dir, "repo/shop/templates/needs.yaml",
			[]byte(`{{ if not (.Capabilities.APIVersions.Has "autoscaling/v2/HorizontalPodAutoscaler") }}
{{ fail "no kinds" }}{{ end }}
{{ if not (.Capabilities.APIVersions.Has "keda.sh/v1alpha1") }}{{ fail "no KEDA" }}{{ end }}
{{ with .Values.password }}{{ fail . }}{{ end }}`))
		const fromGit = "  chart: {spec: {chart: ./shop, valuesFiles: [big.yaml], sourceRef: {kind: GitRepository, " +
			"name: git}}}\n"
		good := helmRepository(charts.URL) +
			helmRelease("inline", fromRepository+"  targetNamespace: far\n  values: {replicas: 3}\n") +
			helmRelease("from", fromRepository+
				"  valuesFrom: [{kind: ConfigMap, name: v}, {kind: Secret, name: v, valuesKey: count, "+
				"targetPath: replicas}]\n") +
			"---\nkind: ConfigMap\nmetadata: {name: v}\ndata: {values.yaml: '{replicas: 4, kind: StatefulSet}'}\n" +
			"---\nkind: Secret\nmetadata: {name: v}\ndata: {count: NQ==}\nstringData: {values.yaml: 'password: " +
			"hunter2', sealed: 'ENC[AES256_GCM,data:x]'}\n" +
			helmRelease("git", fromGit)
		if major == "4" { // Helm 3.15 pulls from no plain registry by range
			good += strings.Replace(helmRepository(charts.oci()), "name: charts", "name: registry", 1) +
				helmRelease("oci", strings.Replace(fromRepository, "name: charts", "name: registry", 1)) +
				fmt.Sprintf("---\nkind: OCIRepository\nmetadata: {name: one}\nspec: {url: %s/shop, insecure: true, "+
					"ref: {tag: 2.0.0}}\n", charts.oci()) +
				helmRelease("ref", "  chartRef: {kind: OCIRepository, name: one}\n")
		}
		flux := func(build string) (string, error) {
			_, err := s.try(hpafix, "flux", "--render", "--adopted", "-n", "apps", "--source", "git=repo",
				"--api-versions",
				"keda.sh/v1alpha1", exampleRequests,
				"--transformer", "patches.yaml", Write(t, s.dir, "build.yaml", []byte(build)))
			return string(Read(t, filepath.Join(s.dir, "patches.yaml"))), err
		}
		first, err := flux(good)
		Must(t, err)
		requireContains(t, first, `name: far-inline`, "kind: StatefulSet", "name: git")
		if got, want := charts.downloads.Load(), map[string]int32{"3": 1, "4": 3}[major]; got != want {
			t.Errorf("%d downloads, want %d", got, want)
		}

		// An overlay for one release is no fault in the others, and may come through a pipe.
		report := s.run(t, "bash", "-c",
			"hpafix check --render build.yaml -n apps --source git=repo --api-versions keda.sh/v1alpha1 -v --fail-on "+
				"never --overlay <(echo '{metadata: {name: git}, spec: {template: {spec: {containers: [{name: app, "+
				"resources: {requests: {cpu: 321m}}}]}}}}')")
		if strings.Count(report, " overlay  ") != 1 || !strings.Contains(report, "80% of 321m") {
			t.Errorf("want one release overlaid:\n%s", report)
		}

		second, err := flux(strings.NewReplacer("{replicas: 3}", "{kind: '${KIND}'}",
			"replicas: 4, kind: StatefulSet", "replicas: 4").Replace(good) +
			helmRelease("sops", fromRepository+"  valuesFrom: [{kind: Secret, name: v, valuesKey: sealed}]\n") +
			helmRelease("fails", fromGit+"  valuesFrom: [{kind: Secret, name: v}]\n"))
		requireContains(t, err, "exit status 2", "apps/inline", "KIND",
			"apps/sops: it needs patches, but some values of Secret apps/v cannot be read", "apps/fails",
			"3 of the HelmReleases failed")
		requireContains(t, second, "name: far-inline")
		if strings.Contains(err.Error(), "hunter2") || strings.Contains(second, "StatefulSet") {
			t.Errorf("want no Secret, and the other releases updated: %v\n%s", err, second)
		}
	})
}
