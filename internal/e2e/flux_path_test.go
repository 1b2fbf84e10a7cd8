//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	fluxrepository "github.com/hpafix/hpafix/internal/flux/repository"
	"github.com/hpafix/hpafix/internal/manifest"
	. "github.com/hpafix/hpafix/internal/testkit"
)

func fluxKustomization(name, path, more string) string {
	return fmt.Sprintf("---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n"+
		"metadata: {name: %s, namespace: flux-system}\n"+
		"spec: {path: %q, sourceRef: {kind: GitRepository, name: flux-system}, %s}\n", name, path, more)
}

// A gitRepository is a Git repository with one cluster, whose apps/prod holds the release shop.
type gitRepository struct {
	shell
	t *testing.T
}

const appsKustomization = "# Mine.\nnamespace: shop\nresources:\n  - release.yaml # and this\n"

func newGitRepository(t *testing.T, charts *repository, spec string) gitRepository {
	c := gitRepository{user(t, newHelm("4", t.TempDir())), t}
	c.write(".git/HEAD", "")
	c.write("clusters/prod/apps.yaml", fluxKustomization("apps", "./apps/prod",
		"targetNamespace: shop, postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}"))
	c.write("apps/prod/kustomization.yaml", appsKustomization)
	c.write("apps/prod/release.yaml", helmRepository(charts.URL)+helmRelease("shop", fromRepository+spec))
	return c
}

func (c gitRepository) write(name, text string) { Write(c.t, c.dir, name, []byte(text)) }

func (c gitRepository) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(c.dir, name))
	return string(text)
}

// flux runs the manual's command, and returns all that it said, and its status.
func (c gitRepository) flux(flags string) string {
	return c.run(c.t, "sh", "-c",
		strings.TrimSpace(recipe(c.t, "flux", "hpafix.yaml --adopted"))+" "+flags+" 2>&1; echo exit $?")
}

func TestFluxWritesAFileOnlyWhileAFolderNeedsOne(t *testing.T) {
	t.Parallel()
	c := newGitRepository(t, newRepository(t, "1.0.0"), "")
	requireContains(t, c.flux("--check"), "exit 1", "stale")
	if c.read("apps/prod/kustomization.yaml") != appsKustomization {
		t.Fatal("--check wrote")
	}
	requireContains(t, c.flux(""), "exit 0", "updated apps/prod/hpafix.yaml")
	requireContains(t, c.read("apps/prod/kustomization.yaml"), appsKustomization, "transformers:")
	requireContains(t, c.run(t, "sh", "-c", "kustomize build apps/prod"), "# hpafix: replicas")
	for _, flags := range []string{"", "--check"} {
		if said := c.flux(flags); !strings.Contains(said, "up to date") || strings.Contains(said, "adopt") {
			t.Errorf("a second run said:\n%s", said)
		}
	}
	c.write("apps/prod/release.yaml", c.read("apps/prod/release.yaml")+"  values: {autoscaling: {enabled: false}}\n")
	requireContains(t, c.flux("--check"), "exit 1")
	requireContains(t, c.flux(""), "exit 0", "removed apps/prod/hpafix.yaml")
	if got := c.read("apps/prod/kustomization.yaml"); got != appsKustomization {
		t.Errorf("the kustomization is now:\n%s", got)
	}
}

func TestFluxNamesWhatItCannotSeeOrDo(t *testing.T) {
	t.Parallel()
	charts := newRepository(t, "1.0.0")
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]"
	for i := 1; i < 9; i++ {
		bomb += fmt.Sprintf(", a%d: &a%[1]d [%s]", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	for name, c := range map[string]struct {
		spec, file, text, flags string
		said                    []string
		isWritten               bool
	}{
		"a variable that does not matter": {
			spec: "  values: {image: 'shop:${TAG}'}\n", said: []string{"exit 0", "1 unknown variable", "TAG"},
			isWritten: true,
		},
		"a variable that decides": {
			spec: "  values:\n    sidecar: ${SIDECAR}\n", said: []string{"exit 2", "SIDECAR"},
		},
		"missing optional values": {
			spec:      "  valuesFrom: [{kind: Secret, name: extra, optional: true}]\n",
			said:      []string{"exit 1", "1 missing source of values", "kind: Secret, metadata: {name: extra"},
			isWritten: true,
		},
		"a remote base": {
			file: "apps/prod/kustomization.yaml", text: "resources: [release.yaml, 'http://127.0.0.1:9/base']\n",
			said: []string{"exit 0", "1 remote base", "127.0.0.1:9/base"}, isWritten: true,
		},
		"a cycle": {
			file: "apps/prod/release.yaml", text: fluxKustomization("back", "./clusters/prod", ""),
			said: []string{"exit 2", "cycle"},
		},
		"no kustomization": {
			file: "clusters/prod/blog.yaml", flags: "-n shop", text: helmRelease("blog", fromRepository),
			said: []string{"exit 2", "kustomize create"}, isWritten: true,
		},
		"a shared folder": {
			file: "clusters/test/apps.yaml", flags: "--path clusters/test",
			text: fluxKustomization("apps", "./apps/prod",
				"targetNamespace: shop, patches: [{target: {kind: HelmRelease}, "+
					`patch: '- {op: add, path: /spec/values, value: {sidecar: true}}'}]`),
			said: []string{"exit 2", "need different patches", "folder of its own"},
		},
		"an alias bomb in the release's own patch": {
			spec: "  postRenderers: [{kustomize: {patches: [{target: {kind: Deployment}, patch: '{" + bomb +
				"}'}]}}]\n",
			said: []string{"exit 2", "alias"},
		},
		"upgrade.force": {spec: "  upgrade: {force: true}\n", said: []string{"upgrade.force"}, isWritten: true},
	} {
		t.Run(name, func(t *testing.T) {
			repo := newGitRepository(t, charts, c.spec)
			repo.write(cmp.Or(c.file, "README"), c.text)
			requireContains(t, repo.flux(c.flags), c.said...)
			written := repo.read("apps/prod/hpafix.yaml")
			if c.isWritten != (written != "") ||
				name == "upgrade.force" && strings.Contains(written, "/spec/replicas") {
				t.Errorf("it wrote:\n%s", written)
			}
		})
	}
}

func TestEachFolderIsBuiltAsFluxsGeneratorBuildsIt(t *testing.T) {
	t.Parallel()
	const deployment = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, " +
		"spec: {template: {spec: {containers: [{name: a, image: 'shop:1'}]}}}}"
	for name, spec := range map[string]string{
		"listed":  "targetNamespace: far, namePrefix: p-, nameSuffix: -s, images: [{name: shop, newName: other}]",
		"scanned": "components: [../component], images: [{name: shop, newTag: '3'}]",
		"missing": "components: [../component, ../none], ignoreMissingComponents: true, patches: [" +
			"{target: {kind: Deployment}, patch: '- {op: add, path: /spec/replicas, value: 4}'}]",
	} {
		c := gitRepository{user(t, newHelm("4", t.TempDir())), t}
		for file, text := range map[string]string{
			"listed/kustomization.yaml": "{resources: [a.yaml], namespace: near, images: [{name: shop, " +
				"newTag: '2'}]}",
			"listed/a.yaml":                  fmt.Sprintf(deployment, "a"),
			"scanned/a.yml":                  fmt.Sprintf(deployment, "a"),
			"scanned/notes.txt":              "no YAML: [",
			"scanned/deep/er/b.yaml":         fmt.Sprintf(deployment, "b"),
			"scanned/own/kustomization.yaml": "resources: [c.yaml]",
			"scanned/own/c.yaml":             fmt.Sprintf(deployment, "c"),
			"scanned/own/left-out.yaml":      fmt.Sprintf(deployment, "d"),
			"missing/a.yaml":                 fmt.Sprintf(deployment, "a"),
			"component/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, " +
				"resources: [h.yaml]}",
			"component/h.yaml": "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, " +
				"metadata: {name: a}}",
			"cluster/flux-kustomization.yaml": fluxKustomization(name, name, spec),
		} {
			c.write(file, text)
		}
		root, err := filepath.EvalSymlinks(c.dir)
		Must(t, err)
		builds, err := (&fluxrepository.Repository{Root: root}).Walk(t.Context(), filepath.Join(root, "cluster"),
			fluxrepository.Edits{})
		Must(t, err)
		b := builds[0]
		if len(b.Input.Streams) != 2 {
			t.Fatalf("%s: %d folders were built: %v", name, len(b.Input.Streams), b.Failures)
		}
		want := c.run(t, "sh", "-c", tool("upstream", "flux-build")+" "+root+" <cluster/flux-kustomization.yaml")
		got := manifest.JoinTexts(b.Input.Streams[1].Text)
		if difference := Difference(objects(t, want), objects(t, string(got))); difference != "" {
			t.Errorf("%s: %s", name, difference)
		}
	}
}

// The patches are generated once. Each change is one that a user commits later.
func TestFluxTakesLaterChangesToReadyWithTheSamePatches(t *testing.T) {
	t.Parallel()
	const own = `{kustomize: {patches: [{target: {kind: Deployment}, patch: '- {op: add, path: ` +
		`/spec/minReadySeconds, ` +
		`value: 1}'}]}}`
	r, charts := newRelease(t, clusterWithFlux(t), "Deployment"), newRepository(t, "1.0.0")
	r.cluster.playSourceController(t, r.namespace, charts)
	c := newGitRepository(t, charts, "")
	requireContains(t, c.flux(""), "exit 0")
	const resources = "{.spec.template.spec.containers[0].resources}"
	for _, change := range []struct{ spec, last, field, want string }{
		{"", "", resources, `{"requests":{"cpu":"100m","memory":"128Mi"}}`},
		{"values: {replicas: 5}", "", "{.spec.replicas}", "2"},
		{
			"values: {resources: {limits: {cpu: 2}}}", "", resources,
			`{"limits":{"cpu":"2"},"requests":{"memory":"128Mi"}}`,
		},
		{
			"values: {resources: {requests: {cpu: 300m, memory: 1Gi}}, " +
				"autoscaling: {cpu: {type: Utilization, averageUtilization: 60, averageValue: null}}}",
			"", resources, `{"requests":{"cpu":"300m","memory":"1Gi"}}`,
		},
		{"postRenderers: [" + own + "]", "", "{.spec.minReadySeconds}", "1"},
		{"", strings.Replace(own, "value: 1", "value: 2", 1), "{.spec.minReadySeconds}", "2"},
		{"values: {replicas: 0}", "", "{.spec.replicas}", "0"},
	} {
		c.write("apps/prod/release.yaml",
			helmRepository(charts.URL)+helmRelease("shop", fromRepository+"  "+change.spec+"\n"))
		built := objects(t, c.run(t, "sh", "-c", "kustomize build apps/prod"))
		release := Edited(Find(built, "HelmRelease/shop"), "set", []string{"metadata", "namespace"}, r.namespace)
		if change.last != "" {
			renderers, _ := At(release, "spec.postRenderers").([]any)
			release = Edited(release, "set", []string{"spec", "postRenderers"},
				append(renderers, objects(t, change.last)[0]))
		}
		// As Flux applies it. A client-side apply would drop the null from the values.
		r.kubectl("apply", "--server-side", "-f", Write(t, r.dir, "release.yaml",
			append([]byte(helmRepository(charts.URL)+"---\n"), manifest.Marshal(release)...)))
		r.awaitFlux("Ready=True")
		eventually(t, func() error {
			if got := r.kubectl("get", "deployment", "shop", "-o", "jsonpath="+change.field); got != change.want {
				return fmt.Errorf("after %q, %s is %s", change.spec, change.field, got)
			}
			return nil
		})
		if live := r.kubectl("get", "deployment,hpa", "-o", "yaml"); strings.Contains(live, "hpafix-1") {
			t.Fatalf("a note reached the cluster:\n%s", live)
		}
	}
}

// BenchmarkFluxCluster sets one check of 400 HelmReleases beside 400 runs of `helm template`, in wall time.
func BenchmarkFluxCluster(b *testing.B) {
	const releases = 400
	charts, dir := newRepository(b, "1.0.0"), b.TempDir()
	h := newHelm("4", b.TempDir())
	Write(b, dir, ".git/HEAD", nil)
	cluster := strings.Replace(helmRepository(charts.URL), "name: charts", "name: charts, namespace: apps", 1)
	for i := range releases {
		name := fmt.Sprint("shop-", i)
		cluster += fluxKustomization(name, "apps/"+name, "targetNamespace: apps")
		Write(b, dir, "apps/"+name+"/release.yaml", []byte(helmRelease(name, fromRepository)))
	}
	Write(b, dir, "cluster/all.yaml", []byte(cluster))
	archive := Write(b, b.TempDir(), "shop.tgz", packaged(b, "1.0.0"))
	start := time.Now()
	for i := range releases {
		h.run(b, h.path, "template", fmt.Sprint("shop-", i), archive)
	}
	byHand, start := time.Since(start), time.Now()
	report := measured(b, h.in(dir).with("HELM_BIN="+h.path), "check", "--path", "cluster", "--fail-on=never")
	requireContains(b, report, "400 autoscalers")
	b.ReportMetric(time.Since(start).Seconds()/byHand.Seconds(), "times-the-time")
	b.ReportMetric(0, "ns/op")
}

func TestOneCommandTakesOverAFluxCluster(t *testing.T) {
	t.Parallel()
	const values = "  values: {resources: {requests: {cpu: 100m, memory: 128Mi}}, " +
		"autoscaling: {cpu: {averageValue: 100m}}}\n"
	charts := newRepository(t, "1.0.0")
	repo := newGitRepository(t, charts, "")
	repo.write("clusters/prod/apps.yaml", "")
	var releases []*release
	commit := func(r *release, spec string) {
		repo.write(r.namespace+"/release.yaml",
			helmRepository(charts.URL)+helmRelease("shop", fromRepository+values+spec))
	}
	deploy := func(r *release) {
		r.apply(repo.run(t, "sh", "-c", "kustomize build "+r.namespace))
		r.awaitFlux("Ready=True")
	}
	specs := []string{"", "  install: {serverSideApply: false}\n"}
	for _, spec := range specs {
		r := newRelease(t, clusterWithFlux(t), "Deployment")
		r.cluster.playSourceController(t, r.namespace, charts)
		repo.write("clusters/prod/"+r.namespace+".yaml", fluxKustomization(r.namespace, r.namespace, ""))
		repo.write(r.namespace+"/kustomization.yaml", "namespace: "+r.namespace+"\nresources: [release.yaml]\n")
		commit(r, spec)
		deploy(r)
		r.awaitPods(minReplicas)
		releases = append(releases, r)
	}
	neverScaled, clientSide := releases[0], releases[1]
	clientSide.putUnderLoad()
	clientSide.awaitPods(maxReplicas)
	neverScaled.apply(`{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: sync},
		spec: {path: ./clusters/prod}}`)

	s := repo.with("KUBECONFIG=" + neverScaled.cluster.kubeconfig)
	context := strings.TrimSpace(neverScaled.kubectl("config", "current-context"))
	command := strings.Replace(strings.TrimSpace(recipe(t, "flux", "--kube-context prod")), "context prod",
		"context "+context, 1) + " --yes"
	_, err := s.try("sh", "-c", command+" --dry-run")
	requireContains(t, err, "set spec.upgrade.serverSideApply: enabled", "1 of the HelmReleases keep")
	commit(clientSide, specs[1]+"  upgrade: {serverSideApply: enabled}\n")
	neverScaled.requireUndisturbed(func() {
		clientSide.requireUndisturbed(func() {
			s.run(t, "sh", "-c", command)
			for _, r := range releases {
				requireContains(t, repo.read(r.namespace+"/hpafix.yaml"), "/spec/replicas")
				deploy(r)
				r.awaitFlux("UpgradeSucceeded")
			}
		})
	})
}
