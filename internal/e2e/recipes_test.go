//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// recipe returns the code block on a page of the docs that holds a text.
func recipe(t *testing.T, page, holding string) string {
	t.Helper()
	text := Read(t, filepath.Join(Root(), "docs", page+".md"))
	for i, part := range strings.Split(string(text), "```") {
		if _, block, _ := strings.Cut(part, "\n"); i%2 == 1 && strings.Contains(block, holding) {
			return strings.NewReplacer("CHART", chart, "deploy/", filepath.Join(Root(), "deploy")+"/").Replace(block)
		}
	}
	t.Fatalf("no recipe holds %q", holding)
	return ""
}

// user returns a shell in a new folder with a config file, and h as the helm on PATH.
func user(t *testing.T, h helm) shell {
	dir := t.TempDir()
	Write(t, dir, "hpafix.yaml", []byte("requests: {cpu: 100m, memory: 128Mi}\n"))
	return h.in(dir).with("PATH=" +
		strings.Join([]string{
			filepath.Dir(h.path), filepath.Dir(hpafix), filepath.Dir(tool("current", "kustomize")), os.Getenv("PATH"),
		}, ":"))
}

func TestRecipeKustomize(t *testing.T) {
	t.Parallel()
	s, release := user(t, newHelm("4", t.TempDir())), Corpus(t, "reports/openstack-keystone.yaml")
	Write(t, s.dir, "release.yaml", Read(t, release))
	Write(t, s.dir, "function.yaml", []byte(recipe(t, "kustomize", "config.kubernetes.io/function")))
	Write(t, s.dir, "kustomization.yaml", []byte("resources: [release.yaml]\ntransformers: [function.yaml]\n"))
	built := s.run(t, tool("current", "kustomize"), "build", "--enable-alpha-plugins", "--enable-exec")
	requireContains(t, built, "cpu: 250m")
	if difference := Difference(objects(t, s.run(t, hpafix, "--requests=cpu=250m,memory=256Mi", release)),
		objects(t, built)); difference != "" {
		t.Error(difference)
	}
}

func TestRecipeAfterKustomize(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		h := newHelm(major, t.TempDir())
		s := user(t, h)
		script := strings.ReplaceAll(recipe(t, "kustomize", "# Helm "+major), "OVERLAY",
			"overlay --set autoscaling.enabled=false")
		script = strings.Replace(script, "deploy/kustomize-then-hpafix\n", "deploy/kustomize-then-hpafix >&2\n", 1)
		Write(t, s.dir, "overlay/hpa.yaml",
			[]byte(h.do(t, "template", "shop", chart, "--show-only", "templates/hpa.yaml")))
		Write(t, s.dir, "overlay/kustomization.yaml", []byte("resources: [all.yaml, hpa.yaml]\n"))
		render := s.run(t, "sh", "-ec", script)
		requireRepaired(t, render)
		requireContains(t, render, "averageUtilization: 80")

		Write(t, s.dir, "overlay/kustomization.yaml", []byte("resources: [missing.yaml]\n"))
		_, arguments, _ := strings.Cut(script, "helm template")
		_, err := s.try("sh", "-ec", "helm template"+arguments)
		requireContains(t, err, "post render")
	})
}

func TestRecipesFluxAndCI(t *testing.T) {
	t.Parallel()
	s := user(t, newHelm("4", t.TempDir()))
	Write(t, s.dir, "values.yaml", nil)
	release := Write(t, s.dir, "release.yaml",
		[]byte("kind: HelmRelease\nmetadata: {name: shop}\nspec:\n  interval: 1h\n"))
	s.run(t, "sh", "-ec", recipe(t, "flux", "--helmrelease"))
	requireContains(t, string(Read(t, release)), "postRenderers:", "op: remove")

	check := recipe(t, "reference", "hpafix -q")
	s.run(t, "bash", "-ec", check)
	Write(t, s.dir, "hpafix.yaml", nil)
	_, err := s.try("bash", "-ec", check)
	requireContains(t, err, "exit status 1", "::error file=hpafix.yaml")
	Must(t, os.CopyFS(filepath.Join(s.dir, "charts", "store"), os.DirFS(chart)))
	_, err = s.try("bash", "-ec", check)
	requireContains(t, err, "::error file=charts/store/templates/workload.yaml")
}

func TestRecipesKubectlCostNoPod(t *testing.T) {
	for _, flag := range []string{"--server-side=false", "--server-side=true"} {
		script := strings.NewReplacer("deployment/shop", "deployment/shop --yes", "apply", "apply "+flag).
			Replace(recipe(t, "kustomize", "hpafix adopt"))
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			r, h := newRelease(t, theCluster(t), "Deployment"), newHelm("4", t.TempDir())
			s := user(t, h)
			s = s.with("KUBECONFIG="+Write(t, s.dir, "kubeconfig", Read(t, r.cluster.kubeconfig)),
				"KUBECACHEDIR="+r.cluster.dir)
			Write(t, s.dir, "rendered.yaml",
				[]byte(h.do(t, append([]string{"template", "shop", chart}, healthy...)...)))
			s.run(t, "sh", "-ec", "kubectl config set-context --current --namespace "+r.namespace+
				"; kubectl apply -f rendered.yaml "+flag)
			r.awaitPods(minReplicas)
			r.awaitHPA("ValidMetricFound") // by then the workload's status has settled, and its resourceVersion with it
			r.requireUndisturbed(func() { s.run(t, "sh", "-ec", script) })
		})
	}
}
