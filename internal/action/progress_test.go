package action_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/hpafix/hpafix/internal/action"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/helm"
	. "github.com/hpafix/hpafix/internal/testkit"
)

// steps records what an action says that it is doing.
type steps struct {
	sync.Mutex
	begun, open, updated []string
}

func (s *steps) begin(doing string) (update func(float64), done func()) {
	s.Lock()
	defer s.Unlock()
	s.begun = append(s.begun, doing)
	s.open = append(s.open, doing)
	update = func(float64) {
		s.Lock()
		defer s.Unlock()
		s.updated = slices.Compact(append(s.updated, doing))
	}
	return update, func() {
		s.Lock()
		defer s.Unlock()
		i := slices.Index(s.open, doing)
		s.open = slices.Delete(s.open, i, i+1)
	}
}

func (s *steps) env(t *testing.T) action.Env {
	return action.Env{
		Out: io.Discard, Err: io.Discard, Getenv: os.Getenv, Helm: fakeHelm{}, Connect: cluster.Connect,
		Progress: s.begin, Scratch: func() (string, error) { return t.TempDir(), nil },
	}
}

func (s *steps) require(t *testing.T, begun ...string) {
	t.Helper()
	if !slices.Equal(s.begun, begun) || len(s.open) > 0 {
		t.Errorf("began %q and left %q open, want %q", s.begun, s.open, begun)
	}
}

// inFolderWithChart moves to a new folder that holds the chart app, and keeps the fake Helm from any real cluster.
func inFolderWithChart(t *testing.T) {
	chart := os.DirFS(filepath.Join(Root(), "testdata", "app"))
	t.Chdir(t.TempDir())
	t.Setenv("KUBECONFIG", Write(t, t.TempDir(), "kubeconfig", fmt.Appendf(nil, kubeconfigText, "http://127.0.0.1:1")))
	Must(t, os.CopyFS("app", chart))
}

func TestLintTellsOfEachChart(t *testing.T) {
	inFolderWithChart(t)
	line, err := helm.ParseWhole([]string{"template", "app", "./app"})
	Must(t, err)
	var s steps
	r, err := action.Lint{HelmCommand: action.HelmCommand{Line: line}}.Run(t.Context(), s.env(t))
	if r.Result == nil {
		t.Fatal(err)
	}
	charts := []string{"linting chart 1 of 2, app", "linting chart 2 of 2, ./app"}
	s.require(t, charts[0], "fetching the chart", charts[1], "fetching the chart")
	if !slices.Equal(s.updated, charts) {
		t.Errorf("updated %q", s.updated)
	}
}

func TestFluxTellsOfEachPhase(t *testing.T) {
	inFolderWithChart(t)
	for _, dir := range []string{".git", "prod", "apps"} {
		Must(t, os.Mkdir(dir, 0o700))
	}
	Write(t, "prod", "apps.yaml", []byte(`apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: flux-system, namespace: flux-system}
spec: {url: "http://127.0.0.1/repository"}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec: {path: ./apps, sourceRef: {kind: GitRepository, name: flux-system}}
`))
	Write(t, "apps", "kustomization.yaml", []byte("resources: [web.yaml]\n"))
	Write(t, "apps", "web.yaml", []byte(`apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web, namespace: web}
spec: {chart: {spec: {chart: ./app, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}}
`))
	var s steps
	flux := action.Flux{Source: action.FluxSource{Paths: []string{"prod"}}, TakeOver: action.TakeOver{Adopted: true}}
	_, err := flux.Run(t.Context(), s.env(t))
	Must(t, err)
	s.require(t, "reading the HelmReleases", "building the Kustomizations of prod", "checking the HelmReleases",
		"fetching and rendering the charts", "checking the HelmReleases", "searching the repository for other clusters",
		"preparing the patches", "building the Kustomizations with the patches")
}

func TestReadingTheClusterIsShownOnlyAfterACredentialPluginHasRun(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the plugin is a shell script")
	}
	var s steps
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		s.Lock()
		defer s.Unlock()
		if len(s.open) == 0 {
			t.Error("no step is open during a request")
		}
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	dir := t.TempDir()
	marker := filepath.Join(dir, "asked")
	plugin := Write(t, dir, "plugin", []byte(`: > "$1"
echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "made-up"}}'`))
	kubeconfig := Write(t, dir, "kubeconfig", fmt.Appendf(nil, `{current-context: a,
contexts: [{name: a, context: {cluster: a, user: a}}],
clusters: [{name: a, cluster: {server: %q, insecure-skip-tls-verify: true}}],
users: [{name: a, user: {exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never,
  command: sh, args: [%q, %q]}}}]}`, server.URL, plugin, marker))
	env := s.env(t)
	env.Progress = func(doing string) (func(float64), func()) {
		if _, err := os.Stat(marker); err != nil {
			t.Error("the step began before the plugin ran")
		}
		return s.begin(doing)
	}
	doctor := action.Doctor{Scope: action.Scope{Connection: cluster.Connection{Kubeconfig: kubeconfig}}}
	if _, err := doctor.Run(t.Context(), env); !cluster.IsForbidden(err) {
		t.Errorf("got %v", err)
	}
	s.require(t, "reading the cluster")
}

type wrapper struct{ io.Writer }

func (w wrapper) Unwrap() io.Writer { return w.Writer }

// A watchedHelm keeps the last call.
type watchedHelm struct{ last helm.Call }

func (h *watchedHelm) Run(ctx context.Context, call helm.Call) error {
	h.last = call
	return fakeHelm{}.Run(ctx, call)
}

func TestHelmGetsTheTerminalItself(t *testing.T) {
	inFolderWithChart(t)
	line, err := helm.ParseWhole([]string{"template", "web", "./app"})
	Must(t, err)
	watched := &watchedHelm{}
	env := new(steps).env(t)
	env.Helm = watched
	env.Err = wrapper{io.Discard}
	_, err = action.Template{HelmCommand: action.HelmCommand{Line: line}}.Run(t.Context(), env)
	if watched.last.Stderr != io.Discard {
		t.Errorf("Helm wrote to a %T (%v)", watched.last.Stderr, err)
	}
}
