//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/tools/txtar"
	"sigs.k8s.io/yaml"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// isolated runs the test again in a network that has only loopback, since Argo CD's controller
// listens on every address. It is true in that second run.
func isolated(t *testing.T) bool {
	if os.Getenv("HPAFIX_ISOLATED") == "" {
		again := shell{}.with("HPAFIX_ISOLATED=1").command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.parallel=4")
		again.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		output, err := again.CombinedOutput()
		if again.ProcessState == nil {
			t.Skipf("this machine allows no network namespace: %v", err)
		}
		if err != nil {
			t.Errorf("%v\n%s", err, output)
		}
		return false
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	Must(t, err)
	loopback, err := unix.NewIfreq("lo")
	Must(t, err)
	loopback.SetUint16(unix.IFF_UP)
	Must(t, errors.Join(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback), unix.Close(socket)))
	return true
}

// startArgoCD runs the repo server, the plugin's server and the controller, and returns the cluster's address.
// They run the Helm that is linked into the folder bin.
func (c *cluster) startArgoCD(t *testing.T, bin string) (server string) {
	crds := strings.NewReplacer(".toolkit.fluxcd.io", ".io", "subresources: {status: {}},", "").Replace(
		looseCRD("argoproj", "v1alpha1", "Application", "applications") +
			looseCRD("argoproj", "v1alpha1", "AppProject", "appprojects"))
	c.installCRDs(t, Write(t, c.dir, "crds.yaml", []byte(crds)))
	server = c.kubectl(t, "config", "view", "-o", "jsonpath={.clusters[0].cluster.server}")
	c.kubectl(t, "create", "-f", Write(t, c.dir, "argocd.yaml", fmt.Appendf(nil, `
{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, labels: {app.kubernetes.io/part-of: argocd}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: argocd-secret, labels: {app.kubernetes.io/part-of: argocd}},
  stringData: {server.secretkey: test}}
---
{apiVersion: v1, kind: Secret, metadata: {name: cluster, labels: {argocd.argoproj.io/secret-type: cluster}},
  stringData: {name: test, server: %q, config: '{"bearerToken": %q, "tlsClientConfig": {"insecure": true}}'}}
---
{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: default},
  spec: {sourceRepos: ["*"], destinations: [{server: "*", namespace: "*"}]}}
`, server, adminToken)))
	c.start(t, tool("hosts", "redis-server"), "--bind", "127.0.0.1", "--save", "", "--dir", c.dir)
	h := newHelm("3", t.TempDir())
	h.path = filepath.Join(bin, "helm")
	argo := user(t, h).with("ARGOCD_PLUGINSOCKFILEPATH="+c.dir, "TMPDIR="+c.dir,
		"HOME="+c.dir, "ARGOCD_GPG_ENABLED=false", "KUBECONFIG="+c.kubeconfig)
	for name, flags := range map[string][]string{
		"cmp-server":             {"--config-dir-path", filepath.Join(Root(), "deploy", "argo-cd")},
		"repo-server":            {"--redis=127.0.0.1:6379", "--disable-tls"},
		"application-controller": {"--redis=127.0.0.1:6379", "--repo-server=127.0.0.1:8081", "--repo-server-plaintext"},
	} {
		program := filepath.Join(c.dir, "argocd-"+name)
		Must(t, os.Symlink("/usr/bin/env", program)) // which gives each its own log
		c.start(t, program,
			slices.Concat(argo.env, []string{"ARGOCD_BINARY_NAME=argocd-" + name, tool("hosts", "argocd")}, flags)...)
	}
	eventually(t, func() error { _, err := os.Stat(filepath.Join(c.dir, "hpafix.sock")); return err })
	return server
}

// sync gives the release's application a source and more of a spec, and returns why it could not be synced.
func (r *release) sync(server, source, more string, options ...string) error {
	var application map[string]any
	Must(r.t,
		yaml.Unmarshal(fmt.Appendf(nil, `{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: %s},
  spec: {project: default, destination: {server: %q, namespace: %[1]s}, source: %[3]s, %s},
  operation: {sync: {syncOptions: [%s]}}}`, r.namespace, server, source, more, strings.Join(options,
			",")), &application))
	text, err := json.Marshal(application)
	Must(r.t, err)
	// Deleting an application leaves its objects, and a new one has no stale status.
	r.cluster.kubectl(r.t, "delete", "application", r.namespace, "--ignore-not-found")
	r.cluster.kubectl(r.t, "create", "-f", Write(r.t, r.dir, "application.json", text))
	var state string
	eventually(r.t, func() error {
		time.Sleep(time.Second / 2)
		state = r.cluster.kubectl(r.t, "get", "application", r.namespace, "-o",
			"jsonpath={.status.operationState.phase} {.status.conditions[*].message}")
		if phase, message, _ := strings.Cut(state, " "); phase != "Succeeded" &&
			(phase != "Error" && phase != "Failed" || message == "") {
			return errors.New(state)
		}
		return nil
	})
	if strings.HasPrefix(state, "Succeeded") {
		return nil
	}
	return errors.New(state)
}

// withPlugin returns a source with the manual's plugin, and other values.
func withPlugin(t *testing.T, source, values string, minimum int) string {
	manual := strings.NewReplacer("image: example.com/shop:1", strings.ReplaceAll(values, "\n", "\n        "),
		"minReplicas=2", fmt.Sprint("minReplicas=", minimum)).Replace(recipe(t, "argo-cd", "name: releaseName"))
	if strings.Contains(source, "chart:") { // whose files are not the user's
		manual = strings.Replace(manual, "values-prod.yaml", "values.yaml", 1)
	}
	plugin, err := yaml.YAMLToJSON([]byte(manual))
	Must(t, err)
	return "{" + source + ", " + string(plugin[1:])
}

func TestArgoCD(t *testing.T) {
	t.Parallel()
	if !isolated(t) {
		return
	}
	c, charts, s := theCluster(t), newRepository(t, "1.0.0"), user(t, newHelm("3", t.TempDir()))
	bin := t.TempDir()
	server := c.startArgoCD(t, bin)
	// These are not parallel, so the subtests that follow them all run on Helm 3.
	for _, major := range []string{"4", "3"} {
		s.run(t, "ln", "-sf", newHelm(major, t.TempDir()).path, filepath.Join(bin, "helm"))
		t.Run("the same values on Helm "+major, func(t *testing.T) { compareWithSourceHelm(t, c, server, major) })
	}
	copyOfChart(t, s, "shop", [3]string{"values-prod.yaml", "", fmt.Sprintf(soundValues, minReplicas)})
	Write(t, s.dir, "wrapper/values-prod.yaml", nil)
	Write(t, s.dir, "wrapper/Chart.yaml", fmt.Appendf(nil,
		"{apiVersion: v2, name: wrapper, version: 1.0.0, dependencies: [{name: shop, version: 1.x, repository: %q}]}",
		charts.URL))
	s.run(t, "sh", "-ec", "helm dependency update wrapper; rm -r wrapper/charts; git init -q; git add .; "+
		"git -c user.name=test -c user.email=test@example.com commit -qm test")
	inGit := func(path string) string { return fmt.Sprintf("repoURL: 'file://%s', path: %s", s.dir, path) }

	const ignoring = "ignoreDifferences: [{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}]"
	for name, options := range map[string][]string{
		"client-side": nil, "server-side": {"ServerSideApply=true"},
		"ignoring the count": {"RespectIgnoreDifferences=true"}, "under the policy": nil,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRelease(t, c, "Deployment")
			plain := "{" + inGit("shop") + ", helm: {releaseName: shop, valueFiles: [values-prod.yaml]}}"
			before := map[string]string{"ignoring the count": ignoring}[name]
			r.requireTakeOver(func() { Must(t, r.sync(server, plain, before, options...)) }, func() {
				if before != "" { // this sync writes the count of 6 down
					Must(t, r.sync(server, plain, before, options...))
					options = nil
				}
				if name == "under the policy" {
					r.applyPolicy()
					return
				}
				s.in(r.dir).with("KUBECONFIG="+c.kubeconfig, "KUBECACHEDIR="+c.dir).run(t, "sh", "-ec",
					strings.TrimSpace(r.inNamespace(recipe(t, "argo-cd", "hpafix adopt")))+" --yes")
			}, func(minimum int) error {
				return r.sync(server, withPlugin(t, inGit("shop"), "", minimum), "", options...)
			})
		})
	}
	for name, source := range map[string][2]string{
		"from a repository": {
			fmt.Sprintf("repoURL: %q, chart: shop, targetRevision: 1.0.0", charts.URL), "image: pa$sword",
		},
		"a wrapper chart": {inGit("wrapper"), "shop: {image: pa$sword}"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRelease(t, c, "Deployment")
			Must(t, r.sync(server, withPlugin(t, source[0], source[1], minReplicas), ""))
			requireContains(t, r.kubectl("get", "deployment,hpa", "-o", "yaml"), "image: pa$sword", "cpu: 100m",
				"averageUtilization: 80")
			misspelt := strings.Replace(withPlugin(t, source[0], source[1], minReplicas), "valueFiles", "valuesFiles",
				1)
			requireContains(t, r.sync(server, misspelt, ""), "cannot use the parameter")
		})
	}
}

// valuesRepository has a chart that shows its values, with a CRD and a test that are ConfigMaps too.
const valuesRepository = `
-- apps/shop/Chart.yaml --
{apiVersion: v2, name: shop, version: 1.0.0,
 dependencies: [{name: sub, version: 2.x, repository: "http://127.0.0.1:1"}]}
-- apps/shop/charts/sub/Chart.yaml --
{apiVersion: v2, name: sub, version: 1.0.0}
-- apps/shop/charts/sub/templates/vendored.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: vendored}}
-- apps/shop/values.schema.json --
{"$schema": "http://json-schema.org/draft-07/schema#", "$id": "http://127.0.0.1:1/shop.json",
 "properties": {"number": {"$ref": "number.json"}}, "definitions": {"n": {"$id": "number.json", "type": "number"}}}
-- apps/shop/templates/values.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: values}, data: {all: {{ toJson .Values | quote }} } }
-- apps/shop/templates/test.yaml --
{apiVersion: v1, kind: ConfigMap,
 metadata: {name: test, annotations: {helm.sh/hook: test, argocd.argoproj.io/hook: Sync} } }
-- apps/shop/crds/crd.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: crd}}
-- apps/shop/env/a.yaml --
{ab: a, ac: a, inline: a}
-- apps/shop/env/b.yaml --
{ab: b, bc: b, deep: b}
-- apps/shop/env/a/deep.yaml --
{deep: deep}
-- apps/shop/env/c.yaml --
{ac: c, bc: c}
-- common/a,b.txt --
one, two
`

// compareWithSourceHelm syncs each application with spec.source.helm and then with the plugin.
func compareWithSourceHelm(t *testing.T, c *cluster, server, major string) {
	s := shell{dir: t.TempDir()}
	for _, file := range txtar.Parse([]byte(valuesRepository)).Files {
		Write(t, s.dir, file.Name, file.Data)
	}
	s.run(t, "sh", "-ec", "ln -s env/c.yaml apps/shop/link.yaml; git init -q; git add .; "+
		"git -c user.name=test -c user.email=test@example.com commit -qm test")
	type application struct{ helm, plugin, want string }
	const files = "[link.yaml, none.yaml, 'none/*', 'env/**/*.yaml', /apps/shop/env/a.yaml, env/c.yaml]"
	applications := map[string]application{
		"value files": {
			helm:   "ignoreMissingValueFiles: true, valueFiles: " + files,
			plugin: "{name: ignoreMissingValueFiles, string: 'true'}, {name: valueFiles, array: " + files + "}",
			want:   "crd test values vendored",
		},
		"parameters and switches": {
			helm: `skipCrds: true, skipTests: true, valueFiles: [env/a.yaml], values: '{inline: pa$$word, set: 0}',
  fileParameters: [{name: file, path: '/common/a,b.txt'}],
  parameters: [{name: file, value: '1', forceString: true}, {name: text, value: '2', forceString: true},
    {name: text, value: '3'}, {name: set, value: '4'}, {name: list, value: '{a,b}'},
    {name: 'a\.b', value: 'c,d\,${ARGOCD_APP_NAME}=$ARGOCD_NONE', forceString: true}]`,
			plugin: `{name: skipCrds, string: 'true'}, {name: skipTests, string: 'true'},
  {name: fileParameters, array: ['file=/common/a,b.txt']},
  {name: stringParameters, array: [file=1, text=2, 'a\.b=c,d\,${ARGOCD_APP_NAME}=$ARGOCD_NONE']},
  {name: parameters, array: [text=3, set=4, 'list={a,b}']},
  {name: values, string: '{inline: pa$$word, set: 0}'}, {name: valueFiles, array: [env/a.yaml]}`,
			want: "values vendored",
		},
	}
	if major == "4" { // The oldest Helm 3 lacks the flag.
		applications["values that the schema refuses"] = application{
			helm:   "skipSchemaValidation: true, values: 'number: text'",
			plugin: "{name: skipSchemaValidation, string: 'true'}, {name: values, string: 'number: text'}",
			want:   "crd test values vendored",
		}
	}
	for name, a := range applications {
		r := newRelease(t, c, "Deployment")
		deploy := func(settings string) (data string) {
			source := fmt.Sprintf("{repoURL: 'file://%s', path: apps/shop, %s}", s.dir, settings)
			Must(t, r.sync(server, source, ""))
			if got := r.kubectl("get", "configmaps", "-o", "jsonpath={.items[*].metadata.name}"); got != a.want {
				t.Errorf("%s: got %q, want %q", source, got, a.want)
			}
			data = r.kubectl("get", "configmap", "values", "-o", "jsonpath={.data.all}")
			r.kubectl("delete", "configmaps", "--all", "--wait=false")
			return data
		}
		want := deploy("helm: {" + a.helm + "}")
		if got := deploy("plugin: {name: hpafix, parameters: [" + a.plugin + "]}"); got != want {
			t.Errorf("%s: the plugin gives %s, and spec.source.helm %s", name, got, want)
		}
	}
}

func TestTheSidecarsPatchGivesAValidRepoServer(t *testing.T) {
	t.Parallel()
	s := user(t, newHelm("4", t.TempDir()))
	Must(t, os.CopyFS(filepath.Join(s.dir, "argo-cd"), os.DirFS(filepath.Join(Root(), "deploy", "argo-cd"))))
	Write(t, s.dir, "argocd.yaml", []byte(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: argocd-repo-server},
  spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}},
    spec: {containers: [{name: server, image: argocd}], volumes: [{name: var-files}, {name: plugins}]}}}}`))
	Write(t, s.dir, "kustomization.yaml", []byte("resources: [argocd.yaml]\n"+recipe(t, "argo-cd", "components:")))
	c := theCluster(t)
	requireContains(t, c.kubectl(t, "create", "--dry-run=server", "-k", s.dir, "-o", "yaml"),
		"image: YOUR_IMAGE", "image: argocd\n", "kind: ConfigManagementPlugin")

	// The repo server stays first, where users' own patches expect it.
	built := objects(t, s.run(t, tool("current", "kustomize"), "build"))
	pod := At(Find(built, "Deployment/argocd-repo-server"), "spec.template.spec")
	requireContains(t, At(pod, "containers.0.name"), "server")
	requireContains(t, At(pod, "volumes.2.configMap.name"), "hpafix-plugin-")

	s.run(t, "sed", "-i", "s/argocd-repo-server/renamed/", "argocd.yaml")
	_, err := s.try(tool("current", "kustomize"), "build")
	requireContains(t, err, "argocd-repo-server")
}
