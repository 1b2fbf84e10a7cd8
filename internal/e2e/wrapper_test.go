//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// wrapped runs `helm hpafix upgrade --install`, and returns all that it prints.
func (r *release) wrapped(major string, flags ...string) (string, error) {
	s, helm := r.shell(major)
	output, err := s.command(helm,
		slices.Concat([]string{"hpafix"}, r.upgradeArgs(flags...), []string{"-n", r.namespace})...).CombinedOutput()
	return string(output), err
}

func (r *release) mustWrap(major string, flags ...string) string {
	r.t.Helper()
	output, err := r.wrapped(major, flags...)
	if err != nil {
		r.t.Fatalf("%v\n%s", err, output)
	}
	return output
}

func (r *release) mustFail(major string, flags ...string) string {
	r.t.Helper()
	output, err := r.wrapped(major, flags...)
	if err == nil {
		r.t.Fatalf("it succeeded:\n%s", output)
	}
	return output
}

func (r *release) stored(major string) []any {
	return objects(r.t, r.helm(major, "get", "manifest", "shop"))
}

func forBothHelmsAndKinds(t *testing.T, test func(t *testing.T, major, kind string)) {
	for _, kind := range []string{"Deployment", "StatefulSet"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			forBothHelms(t, func(t *testing.T, major string) { test(t, major, kind) })
		})
	}
}

// failing makes an upgrade fail after it has applied the workload.
var failing = []string{"--atomic", "--timeout=30s", "--add=" + filepath.Join(Root(), "testdata", "refused.yaml")}

func TestAFreshInstallStartsAtItsMinimum(t *testing.T) {
	forBothHelmsAndKinds(t, func(t *testing.T, major, kind string) {
		r := newRelease(t, theCluster(t), kind, append([]string{"--set=autoscaling.minReplicas=3"}, healthy...)...)
		var output string
		counts := r.countsDuring(func() {
			output = r.mustWrap(major, "--wait")
			if got := len(r.pods()); got != 3 {
				t.Errorf("--wait returned at %d pods", got)
			}
			r.upgrade(major, filtered()...)
			r.mustWrap(major)
		})
		if !slices.Equal(counts, []int64{3}) || strings.Contains(output, "one pod") {
			t.Errorf("the count went %v\n%s", counts, output)
		}
	})
}

func TestTheWrapperLosesNoPod(t *testing.T) {
	forBothHelmsAndKinds(t, func(t *testing.T, major, kind string) {
		for _, scaled := range []bool{true, false} {
			r := running(t, major, kind, scaled)
			r.requireUndisturbed(func() {
				records := r.cluster.kubectl(t, "get", "secrets", "-n", r.namespace, "-o", "yaml")
				requireContains(t, r.mustWrap(major, "--dry-run"),
					"remove spec.replicas of "+kind+" shop from revision 1", "nothing was written")
				requireContains(t, r.mustFail(major), "pass --yes")
				requireContains(t, r.mustFail(major, "--yes", "--force"), "--force and --force-replace would reset")
				if r.cluster.kubectl(t, "get", "secrets", "-n", r.namespace, "-o", "yaml") != records {
					t.Fatal("something was written")
				}
				requireContains(t, r.mustFail(major, append(failing, "--yes")...), "rolled back", "No pod is touched")
				r.mustWrap(major)
				r.helm(major, "rollback", "shop", "1")
				// With a slip in the reference, the plain post-renderer would bring the count back.
				r.editChart(hpaTemplate, "    name: {{ $.Release.Name }}", "    name: shoq")
				r.mustWrap(major)
			})
			if files, _ := os.ReadDir(r.dir); len(files) > 0 {
				t.Errorf("left in the working directory: %v", files)
			}
		}
	})
}

func TestTheWrapperTurnsAutoscalingOn(t *testing.T) {
	forBothHelmsAndKinds(t, func(t *testing.T, major, kind string) {
		r := newRelease(t, theCluster(t), kind, healthy...)
		r.upgrade(major, fixedAtThree...)
		r.awaitPods(3)
		r.cluster.load.Store(r.namespace, 80) // on target, so that the new HPA keeps the count
		r.requireUndisturbed(func() {
			r.mustFail(major, append(failing, "--yes")...)
			r.mustWrap(major, "--yes")
			r.helm(major, "rollback", "shop", "1")
		})
	})
}

func TestTheWrapperReadsTheNamespaceAndPrintsThePlainConfig(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment", fixedAtThree...)
		r.apply("{apiVersion: v1, kind: LimitRange, metadata: {name: defaults}, spec: {limits: [{type: Container, " +
			"defaultRequest: {memory: 1Gi}}]}}\n---\n" +
			r.helm(major,
				append([]string{"template", "shop", chart, "--show-only", hpaTemplate}, withPercentage...)...))
		r.mustWrap(major, exampleRequests)
		const requests = "spec.template.spec.containers.0.resources.requests"
		// The request is kept when the option is forgotten, though the HPA's status says that none is missing.
		r.awaitHPA("ValidMetricFound")
		output := r.mustWrap(major, "--requests=")
		want := withoutOptions(r.stored(major))
		requireContains(t, r.helm(major, "hpafix", "get", "shop"), "# kept-requests.yaml", "cpu: 100m")
		if got := fmt.Sprint(At(want[0], requests), At(want[0], "spec.replicas")); got != "map[cpu:100m] <nil>" {
			t.Fatalf("got %s\n%s", got, output)
		}

		output = r.mustWrap(major, "--dry-run")
		requireContains(t, output, "# hpafix.yaml")
		_, config, _ := strings.Cut(output, "# hpafix.yaml")
		config, _, _ = strings.Cut("# hpafix.yaml"+config, "\nRelease ")
		for _, file := range strings.Split("\n"+config, "\n# ")[1:] {
			name, content, _ := strings.Cut(file, "\n")
			Write(t, r.dir, name, []byte(content))
		}
		r.requireUndisturbed(func() { r.upgrade(major, filtered("--config=hpafix.yaml")...) })
		if difference := Difference(want, r.stored(major)); difference != "" {
			t.Errorf("%s\nunder:\n%s", difference, config)
		}
		requireContains(t, r.mustWrap(major, "--skip=requests", "--dry-run"),
			"removes the cpu request of container app (100m)")
		r.kubectl("delete", "hpa", "shop")
		requireContains(t, r.mustWrap(major, "--dry-run"), "removes the cpu request of container app (100m)")
	})
}

func TestTheWrapperTakesToolkitRequestsFromTheChartsOwnRender(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment")
		r.editChart(workloadTemplate, "{{ toJson .Values.resources }}",
			`{{ if .Values.pod.resources.enabled }}{{ toJson .Values.pod.resources.odd }}{{ end }}`)
		r.editChart("values.yaml", "resources: {}",
			"pod: {resources: {enabled: false, odd: {requests: {cpu: 1m, memory: 2Mi}, limits: {cpu: 9}}}}")
		top := t.TempDir()
		Write(t, top, "Chart.yaml",
			[]byte("{apiVersion: v2, name: top, version: 1.0.0, dependencies: [{name: shop, version: 1.0.0, "+
				"alias: store}]}"))
		Must(t, os.CopyFS(filepath.Join(top, "charts", "shop"), os.DirFS(r.chart)))

		const own = "--set=store.pod.resources.odd.requests.cpu=70m"
		requireOwn := func(all []any) {
			t.Helper()
			got := fmt.Sprint(At(Find(all, "Deployment/shop"), "spec.template.spec.containers.0.resources"))
			if got != "map[requests:map[cpu:70m memory:2Mi]]" {
				t.Errorf("got %s", got)
			}
		}
		requireOwn(objects(t,
			r.helm(major, "hpafix", "template", "shop", top, own, "--kube-apiserver=https://"+freeAddresses(t, 1)[0])))
		r.helm(major, "install", "shop", top, own)
		// Without values, an upgrade keeps the last one's.
		r.helm(major, "hpafix", "upgrade", "shop", top, "--yes")
		requireOwn(r.stored(major))
	})
}

func TestAddedObjectsAreRepairedAndUninstalledWithTheRelease(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment",
			append([]string{"--set=autoscaling.enabled=false"}, withRequests...)...)
		r.mustWrap(major, "--add", Write(t, t.TempDir(), "hpa.yaml",
			[]byte(r.helm(major, "template", "shop", chart, "--show-only", hpaTemplate))))
		r.putUnderLoad()
		r.awaitPods(maxReplicas)
		r.helm(major, "uninstall", "shop")
		if left := r.cluster.kubectl(t, "get", "hpa", "-n", r.namespace, "-o", "name"); left != "" {
			t.Errorf("left: %s", left)
		}
	})
}

func TestArgumentsReachHelm(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r, repo := newRelease(t, theCluster(t), "Deployment"), newRepository(t, "1.0.0")
		s, helm := r.shell(major)
		run := func(script string) (string, error) {
			return s.with("HELM_NAMESPACE="+r.namespace).try("bash", "-ec", `helm() { "$0" "$@"; }; `+script, helm)
		}
		// A version is published between the two renders. Values come through pipes.
		newer := packaged(t, "1.1.0")
		repo.afterDownload = sync.OnceFunc(func() { repo.add("1.1.0", newer) })
		_, err := run(`echo 'image: example.com/piped:1' | helm hpafix upgrade -i shop shop --repo ` + repo.URL +
			` --version 1.x -f - -f <(echo 'replicas: 4') --description --yes ` + exampleRequests)
		Must(t, err)
		r.awaitPods(4)
		requireContains(t, r.helm(major, "history", "shop"), "shop-1.0.0", "--yes")

		_, err = run(`helm hpafix upgrade shop ` + repo.oci() + `/shop --plain-http --reuse-values`)
		Must(t, err)
		requireContains(t, r.helm(major, "history", "shop"), "shop-1.1.0")
		requireContains(t, r.stored(major), "example.com/piped:1", "cpu:100m")

		output, err := run(`helm hpafix install --generate-name ` + chart + ` ` + exampleRequests)
		Must(t, err)
		name := regexp.MustCompile(`NAME: (\S+)`).FindStringSubmatch(output)[1]
		if manifest := r.helm(major, "get", "manifest", name); strings.Contains(manifest, "  replicas:") {
			t.Errorf("not adopted:\n%s", manifest)
		}

		_, err = run(`helm hpafix upgrade shop ` + chart + ` --wiat`)
		requireContains(t, err, "exit status 1", "Error: unknown flag: --wiat")
		_, err = run(`helm hpafix install other ` + chart + ` --fail-on error`)
		requireContains(t, err, "exit status 1", "error [requests]", "stopped by --fail-on")
		if releases := r.helm(major, "list", "--short"); strings.Contains(releases, "other") {
			t.Errorf("installed: %s", releases)
		}
	})
}

func TestTheUsersPostRendererRunsFirst(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		h, dir := newHelm(major, t.TempDir()), filepath.Join(t.TempDir(), "adder")
		_, err := h.installPlugin(checkout(t))
		Must(t, err)
		hpa := Write(t, dir, "hpa.yaml", []byte(h.do(t, "template", "shop", chart, "--show-only", hpaTemplate)))
		name := Write(t, dir, "add.sh", []byte("#!/bin/sh\ncat - \"$1\"\n"))
		Must(t, os.Chmod(name, 0o700))
		if major == "4" {
			Write(t, dir, "plugin.yaml",
				[]byte(`{apiVersion: v1, type: postrenderer/v1, name: adder, version: 1.0.0, runtime: subprocess,
  runtimeConfig: {platformCommand: [{os: windows, command: none}, {command: "${HELM_PLUGIN_DIR}/add.sh"}]}}`))
			_, err = h.installPlugin(dir)
			Must(t, err)
			name = "adder"
		}
		args := []string{
			"hpafix", "template", "shop", chart, "--set=autoscaling.enabled=false", exampleRequests, "--post-renderer",
			name, "--post-renderer-args",
		}
		requireRepaired(t, h.do(t, append(args, hpa)...))
		_, err = h.try(h.path, append(args, "missing.yaml")...)
		requireContains(t, err, "missing.yaml")
		requireRepaired(t, h.do(t, append([]string{"hpafix"}, template(exampleRequests)...)...))
	})
}

// No controller binds this claim, so --wait never ends.
const unboundClaim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`

func TestWhenTheCallingHelmDiesTheNestedOneStops(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment", append([]string{"--set=replicas=3"}, healthy...)...)
		claim := Write(t, t.TempDir(), "claim.yaml", []byte(unboundClaim))
		s, helm := r.shell(major)
		outer := s.command(helm,
			slices.Concat([]string{"hpafix"}, r.upgradeArgs("--wait", "--add", claim, "-n", r.namespace))...)
		Must(t, outer.Start())
		r.awaitPods(3)
		Must(t, outer.Process.Kill())
		_ = outer.Wait()
		eventually(t, func() error {
			if status := r.helm(major, "status", "shop"); !strings.Contains(status, "STATUS: failed") ||
				At(Find(r.stored(major), "Deployment/shop"), "spec.replicas") != nil {
				return fmt.Errorf("not stopped and adopted:\n%s", status)
			}
			return nil
		})
		r.requireUndisturbed(func() { r.mustWrap(major) })
	})
}

func TestTheWrapperNamesWhatItMayNotRead(t *testing.T) {
	t.Parallel()
	r := newRelease(t, theCluster(t), "Deployment", healthy...)
	r.cluster.kubectl(t, "create", "role", "deployer", "-n", r.namespace, "--verb=*",
		"--resource=secrets,deployments,horizontalpodautoscalers")
	r.cluster.kubectl(t, "create", "rolebinding", "deployer", "-n", r.namespace, "--role=deployer", "--user=nobody")
	requireContains(t, r.mustWrap("4", "--kube-context=nobody"), "no permission to list limitranges", "goes on without",
		"STATUS: deployed")
}
