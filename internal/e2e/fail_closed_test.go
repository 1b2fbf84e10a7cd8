//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// script returns the path of a shell script that finds hpafix and yq.
func (r *release) script(text string) string {
	path := filepath.Dir(hpafix) + ":" + filepath.Dir(tool("current", "yq"))
	name := Write(r.t, r.t.TempDir(), "render", fmt.Appendf(nil, "#!/bin/sh\nPATH=%s:$PATH\n%s", path, text))
	Must(r.t, os.Chmod(name, 0o700))
	return name
}

func TestThePlainPostRendererKnowsHelmByAnyNameAndArguments(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := running(t, major, "Deployment", false)
		s, helm := r.shell(major)
		renamed := Write(t, t.TempDir(), "h"+major, Read(t, helm))
		Must(t, os.Chmod(renamed, 0o700))
		upgrade := " shop " + r.chart + " --reuse-values --post-renderer hpafix -n " + r.namespace
		commands := []string{renamed + " upgrade", helm + " upgrade --vmodule x=1"}
		if major == "4" {
			commands = append(commands, helm+" --server-side false upgrade")
		}
		r.requireUndisturbed(func() {
			for _, command := range commands {
				_, err := s.try("sh", "-c", command+upgrade)
				requireContains(t, err, "would take Deployment shop from 2 pods to one")
			}
		})
	})
}

func TestThePlainPostRendererChecksOnASlowOrFailingServer(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := running(t, major, "Deployment", false)
		r.requireUndisturbed(func() {
			r.throughSlowProxy().Store(true)
			requireContains(t, r.stopped(major, filtered()...), "would take Deployment shop from 2 pods to one")

			for failing, want := range map[string]string{
				"/resourcequotas": "would take Deployment shop from 2 pods to one",
				"/deployments/":   "--post-renderer-args --offline",
			} {
				r.throughProxy(func(w http.ResponseWriter, request *http.Request) bool {
					fails := strings.Contains(request.URL.Path, failing)
					if fails {
						http.Error(w, "by the test", http.StatusInternalServerError)
					}
					return fails
				})
				requireContains(t, r.stopped(major, filtered()...), want)
			}
		})
	})
}

func TestAScriptThatHidesAStopCannotEmptyTheRelease(t *testing.T) {
	const appended = "echo '---'; echo '{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}'\n"
	forBothHelms(t, func(t *testing.T, major string) {
		r := running(t, major, "Deployment", false)
		h := newHelm(major, t.TempDir())
		s := h.with("KUBECONFIG="+r.cluster.kubeconfig, "KUBECACHEDIR="+r.cluster.dir)
		withPlugin := installed(t, major)
		asPlugin := "HELM_PLUGINS=" + withPlugin.plugins + " " + withPlugin.path
		r.requireUndisturbed(func() {
			for i, text := range []string{
				"hpafix | sed s/a/a/\n", "hpafix | yq .\n" + appended, asPlugin + " hpafix | cat\n" + appended,
			} {
				renderer := r.script(text)
				if major == "4" {
					name := fmt.Sprint("careless", i)
					Write(t, filepath.Dir(renderer), "plugin.yaml", fmt.Appendf(nil, `{apiVersion: v1, name: %s,
  type: postrenderer/v1, version: 1.0.0, runtime: subprocess, runtimeConfig: {platformCommand: [{command: %q}]}}`,
						name, renderer))
					_, err := h.installPlugin(filepath.Dir(renderer))
					Must(t, err)
					renderer = name
				}
				_, err := s.try(h.path, r.upgradeArgs("-n", r.namespace, "--post-renderer", renderer)...)
				requireContains(t, err, `no matches for kind "HpafixStopped"`,
					`name: "without replicas, this would take`)
			}
		})
	})
}

// The Helm in the script sets HELM_NAMESPACE by the current context, which is not the one that the upgrade names.
func TestHelmHpafixInAScriptChecksTheNamespaceOfTheUpgrade(t *testing.T) {
	t.Parallel()
	r := running(t, "3", "Deployment", false)
	kubeconfig := Write(t, r.dir, "kubeconfig", Read(t, r.cluster.kubeconfig))
	s, helm := r.shell("3")
	s = s.with("KUBECONFIG=" + kubeconfig)
	s.run(t, tool("current", "kubectl"), "config", "set-context", "prod", "--cluster=test", "--user=admin",
		"--namespace", r.namespace)
	r.requireUndisturbed(func() {
		script := r.script(helm + " hpafix || exit")
		_, err := s.try(helm, r.upgradeArgs("--kube-context=prod", "--post-renderer", script)...)
		requireContains(t, err, "would take Deployment shop from 2 pods to one")
	})
}

func TestADryRunHidesTheSecretsThatHpafixAdds(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment", healthy...)
		r.mustWrap(major, "--add", Write(t, t.TempDir(), "secret.yaml",
			[]byte("{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: hunter2}}")))
		requireContains(t, r.mustWrap(major, "--dry-run"), "hunter2", "options.json.gz")
		shown := r.mustWrap(major, "--dry-run", "--hide-secret")
		if strings.Contains(shown, "hunter2") || strings.Contains(shown, "options.json.gz") {
			t.Errorf("it shows a Secret:\n%s", shown)
		}
	})
}
