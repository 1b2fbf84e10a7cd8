//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/hpafix/hpafix/internal/testkit"
)

const fluxCluster = `apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: flux-system, namespace: flux-system}
spec: {url: "https://example.com/fleet"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop, namespace: flux-system}
spec:
  chart:
    spec: {chart: ./charts/shop, sourceRef: {kind: GitRepository, name: flux-system}}
`

// withPreCommit returns a new git repository that has the manual's config and pre-commit's hook.
// pre-commit builds hpafix itself, from the modules that this machine already has.
func withPreCommit(t *testing.T) shell {
	source := shell{dir: checkout(t)}
	source.run(t, "git", "tag", "v"+strings.Fields(source.run(t, hpafix, "version"))[1])
	caches := strings.Split(source.run(t, "go", "env", "GOMODCACHE", "GOCACHE"), "\n")
	h := newHelm("4", t.TempDir())
	s := h.in(t.TempDir()).with("PATH="+filepath.Dir(h.path)+":"+os.Getenv("PATH"), "PRE_COMMIT_HOME="+t.TempDir(),
		"GOMODCACHE="+caches[0], "GOCACHE="+caches[1], "GOPROXY=off", "GOTOOLCHAIN=local",
		"CGO_ENABLED=0", "GOFLAGS=-trimpath", // These are the suite's own, so the build cache serves.
		"GIT_CONFIG_GLOBAL="+Write(t, t.TempDir(), "gitconfig", []byte("[user]\nname = a\nemail = a@example.com\n")))
	s.run(t, "git", "init", "--quiet")
	config := strings.Replace(recipe(t, "installing", "hpafix-lint"), "URL", source.dir, 1)
	Write(t, s.dir, ".pre-commit-config.yaml", []byte(config))
	s.run(t, tool("hooks", "pre-commit"), "install")
	return s
}

func TestBothHooksUnderPreCommit(t *testing.T) {
	t.Parallel()
	s := withPreCommit(t)
	tryCommit := func() error {
		s.run(t, "git", "add", "--all")
		_, err := s.try("git", "commit", "--message=test")
		return err
	}
	writePatches := func() {
		s.run(t, hpafix, "flux", "--path", "clusters/prod", "--config", "hpafix.yaml", "--adopted")
	}
	Must(t, os.CopyFS(filepath.Join(s.dir, "charts", "shop"), os.DirFS(chart)))
	Write(t, s.dir, "hpafix.yaml", []byte("requests: {cpu: 100m, memory: 128Mi}\n"))
	Write(t, s.dir, "clusters/prod/shop.yaml", []byte(fluxCluster))
	Write(t, s.dir, "clusters/prod/kustomization.yaml", []byte("resources: [shop.yaml]\n"))
	requireContains(t, tryCommit(), "hook id: hpafix-lint\n- exit code: 1", "hook id: hpafix-flux\n- exit code: 1")

	writePatches()
	err := tryCommit()
	requireContains(t, err, "hook id: hpafix-lint")
	if strings.Contains(err.Error(), "hook id: hpafix-flux") {
		t.Fatalf("the patches are up to date: %v", err)
	}

	Must(t, os.RemoveAll(filepath.Join(s.dir, "charts", "shop", "templates")))
	Write(t, s.dir, "charts/shop/templates/workload.yaml", []byte(soundWorkload))
	Write(t, s.dir, "charts/shop/templates/hpa.yaml", []byte(soundAutoscaler))
	writePatches()
	Must(t, tryCommit())

	// pre-commit matches no deleted file against a hook's pattern.
	Must(t, os.Remove(filepath.Join(s.dir, "charts", "shop", "Chart.yaml")))
	requireContains(t, tryCommit(), "hook id: hpafix-lint", "hook id: hpafix-flux")
}

const soundWorkload = `apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      containers: [{name: app, image: shop, resources: {requests: {cpu: 100m}}}]
`

const soundAutoscaler = `apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
  minReplicas: 2
  maxReplicas: 6
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]
`
