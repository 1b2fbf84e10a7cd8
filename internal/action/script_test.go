package action_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/hpafix/hpafix/internal/cli"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/manifest"
	. "github.com/hpafix/hpafix/internal/testkit"
)

// The scripts run the commands on a fake Helm and a fake cluster. The end-to-end suite has the real ones.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"hpafix": func() {
			env := cli.Process()
			env.CanAsk = os.Getenv("TERMINAL") != ""
			if os.Getenv("HELM_BIN") == "" {
				env.Helm = fakeHelm{}
			}
			os.Exit(cli.Main("1.2.3", os.Args[1:], env))
		},
		"helm": func() {
			call := helm.Call{Args: os.Args[1:], Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
			if (fakeHelm{}).Run(context.Background(), call) != nil {
				os.Exit(1)
			}
		},
	})
}

func TestActions(t *testing.T) { runScripts(t, "actions", "3") }

func TestReleases(t *testing.T) {
	for _, major := range []string{"3", "4"} {
		t.Run("helm"+major, func(t *testing.T) { runScripts(t, "releases", major) })
	}
}

const kubeconfigText = `{current-context: fake, clusters: [{name: a, cluster: {server: %q}}],
	contexts: [{name: fake, context: {cluster: a}}, {name: other, context: {cluster: a}}]}`

// runScripts gives each script a cluster of its own, the test charts in shop and app, and the condition helm4.
func runScripts(t *testing.T, dir, major string) {
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join(Root(), "testdata", dir), RequireExplicitExec: true,
		Condition: func(name string) (bool, error) { return name == "helm"+major, nil },
		Setup: func(env *testscript.Env) error {
			cluster := newFakeCluster()
			server := httptest.NewServer(cluster)
			env.Defer(server.Close)
			env.Values[fakeHelm{}] = cluster
			kubeconfig := filepath.Join(env.WorkDir, ".kubeconfig")
			env.Vars = append(env.Vars, "KUBECONFIG="+kubeconfig, "HELM_MAJOR="+major, "SERVER="+server.URL,
				"HOME="+filepath.Join(env.WorkDir, ".home"), "TESTDATA="+filepath.Join(Root(), "testdata"))
			return errors.Join(
				os.CopyFS(filepath.Join(env.WorkDir, "shop"), os.DirFS(filepath.Join(Root(), "testdata", "chart"))),
				os.CopyFS(filepath.Join(env.WorkDir, "app"), os.DirFS(filepath.Join(Root(), "testdata", "app"))),
				os.WriteFile(kubeconfig, fmt.Appendf(nil, kubeconfigText, server.URL), 0o600))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": status, "printed": printed, "cluster": onCluster,
		},
	})
}

// status is `status N PROGRAM ARG...`.
func status(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

// printed is `printed WORD`. It runs the command in backticks on the last standard error that has the word.
func printed(ts *testscript.TestScript, _ bool, args []string) {
	for i, command := range strings.Split(ts.ReadFile("stderr"), "`") {
		if i%2 == 1 && strings.Contains(command, args[0]) {
			ts.Check(ts.Exec("sh", "-c", strings.Replace(command, "helm hpafix", "hpafix", 1)))
			return
		}
	}
	ts.Fatalf("no command with %q", args[0])
}

// onCluster is one of:
//
//	cluster apply FILE          stores the objects, status and all, and serves their kinds
//	cluster get RESOURCE NAME   prints an object of any namespace, or fails
//	cluster scale NAME N        scales a workload as an autoscaler does
//	cluster edit NAME N         scales it as kubectl edit does
//	cluster pods NAME N...      checks the numbers of pods that it has had since the last such check
//	cluster writes              prints the writes since the last such call
//	cluster forbid VERB RESOURCE
//	cluster fail VERB RESOURCE  answers with a server error
//	cluster answer PATH FILE    gives a path a fixed answer
func onCluster(ts *testscript.TestScript, negated bool, args []string) {
	c := ts.Value(fakeHelm{}).(*fakeCluster)
	c.Lock()
	defer c.Unlock()
	find := func(name string, resources ...string) (address, *unstructured.Unstructured) {
		for at, o := range c.objects {
			if at.name == name && slices.Contains(resources, at.resource) {
				return at, o.DeepCopy()
			}
		}
		return address{}, nil
	}
	var output []byte
	var err error
	switch args[0] {
	case "apply":
		err = c.apply([]byte(ts.ReadFile(args[1])))
	case "get":
		_, o := find(args[2], args[1])
		if (o == nil) != negated {
			ts.Fatalf("it exists: %v", o != nil)
		}
		output, err = yaml.Marshal(o)
	case "scale", "edit":
		at, o := find(args[1], "deployments", "statefulsets")
		pods, _ := strconv.ParseInt(args[2], 10, 64)
		ts.Check(unstructured.SetNestedField(o.Object, pods, "spec", "replicas"))
		options := writeOptions{manager: "kube-controller-manager", subresource: "scale"}
		if args[0] == "edit" {
			options = writeOptions{manager: "kubectl-edit"}
		}
		_, err = c.write(at, o, options)
	case "pods":
		history := c.replicas[args[1]]
		if got := fmt.Sprint(history); got != fmt.Sprint(args[2:]) {
			ts.Fatalf("the pods went %s", got)
		}
		c.replicas[args[1]] = history[len(history)-1:]
	case "writes":
		output, c.writes = []byte(strings.Join(c.writes, "\n")), nil
	case "forbid":
		c.forbidden[args[1]+" "+args[2]] = !negated
	case "fail":
		c.failing[args[1]+" "+args[2]] = !negated
	case "answer":
		c.responses[args[1]] = ts.ReadFile(args[2])
	default:
		ts.Fatalf("unknown: cluster %s", args[0])
	}
	ts.Check(err)
	_, err = ts.Stdout().Write(output)
	ts.Check(err)
}

func (c *fakeCluster) apply(text []byte) error {
	stream, err := manifest.Read("the objects", text, manifest.AnyKind)
	for i := 0; err == nil && i < len(stream.Objects); i++ {
		body, _ := json.Marshal(stream.Objects[i].Root().Any())
		o := &unstructured.Unstructured{}
		if err = o.UnmarshalJSON(body); err != nil {
			break
		}
		if !slices.Contains(c.kinds[o.GetAPIVersion()], o.GetKind()) {
			c.kinds[o.GetAPIVersion()] = append(c.kinds[o.GetAPIVersion()], o.GetKind())
		}
		at := address{plural(o.GetKind()), cmp.Or(o.GetNamespace(), "default"), o.GetName()}
		_, err = c.write(at, o, writeOptions{manager: "kubectl"})
	}
	return err
}
