package cli

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"

	"github.com/hpafix/hpafix/internal/action"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/testkit"
)

func noVariables(string) string { return "" }

func TestKubectlsFlagsReachTheServer(t *testing.T) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("api.test", nil, nil)
	testkit.Must(t, err)
	pair, err := tls.X509KeyPair(certificate, key)
	testkit.Must(t, err)
	var last atomic.Value
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		last.Store(fmt.Sprint(r.Header["Authorization"], r.Header["Impersonate-User"], r.Header["Impersonate-Uid"],
			r.Header["Impersonate-Group"], len(r.TLS.PeerCertificates) > 0))
		w.WriteHeader(http.StatusForbidden)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequestClientCert}
	server.StartTLS()
	defer server.Close()

	dir := t.TempDir()
	files := strings.NewReplacer("URL", server.URL,
		"CERT", testkit.Write(t, dir, "cert.pem", certificate), "KEY", testkit.Write(t, dir, "key.pem", key))
	t.Setenv("KUBECONFIG", testkit.Write(t, dir, "config", []byte(files.Replace(`current-context: down
contexts: [{name: down, context: {cluster: down, user: a}}, {name: up, context: {cluster: up, user: a}}]
clusters:
- {name: down, cluster: {server: "https://127.0.0.1:1"}}
- {name: up, cluster: {server: URL, insecure-skip-tls-verify: true}}
users: [{name: a, user: {token: of-a}}, {name: b, user: {token: of-b}}]`))))
	t.Setenv("GOGC", "100") // This keeps Main from tuning the collector of the whole test program.

	const plain = "[Bearer of-a] [] [] [] false"
	for flags, want := range map[string]string{
		"--context up":                      plain,
		"--kube-context up":                 plain,
		"-s URL --insecure-skip-tls-verify": plain,
		"--server URL --certificate-authority CERT --tls-server-name api.test":     plain,
		"--kube-apiserver URL --kube-ca-file CERT --kube-tls-server-name api.test": plain,
		"--cluster up --user b":                                           "[Bearer of-b] [] [] [] false",
		"--context up --token mine":                                       "[Bearer mine] [] [] [] false",
		"--context up --client-certificate CERT --client-key KEY":         "[Bearer of-a] [] [] [] true",
		"--context up --as eve --as-uid 7 --as-group x --kube-as-group y": "[Bearer of-a] [eve] [7] [x y] false",
	} {
		for _, command := range []string{"doctor", "suggest", "timeline", "list", "get a", "adopt a --no-backup"} {
			last.Store("no request")
			var output bytes.Buffer
			env := action.Env{Out: &output, Err: &output, Getenv: noVariables, Connect: cluster.Connect}
			Main("1.2.3", strings.Fields(command+" "+files.Replace(flags)), env)
			if got := last.Load(); got != want {
				t.Errorf("%s %s: got %s, want %s\n%s", command, flags, got, want, &output)
			}
		}
	}
}

func TestARequestTimeoutIsReadAsKubectlReadsIt(t *testing.T) {
	for text, want := range map[string]time.Duration{"5": 5 * time.Second, "2m": 2 * time.Minute, "0": -1, "0s": -1} {
		f := newFlagSet()
		connection := declareConnection(f)
		testkit.Must(t, f.Parse([]string{"--request-timeout", text}))
		if connection.RequestTimeout != want {
			t.Errorf("%s: got %v, want %v", text, connection.RequestTimeout, want)
		}
	}
}

func TestPrintedCommandsRepeatTheFlagsButNoSecret(t *testing.T) {
	const flags = "--kubeconfig k --context c --cluster east --user u --server 127.0.0.1:6443 " +
		"--certificate-authority ca --tls-server-name api --client-certificate crt --client-key key " +
		"--as eve --as-uid 7 --as-group x --as-group y --insecure-skip-tls-verify=true"
	f := newFlagSet()
	connection := declareConnection(f)
	testkit.Must(t, f.Parse(strings.Fields(flags+" --token hunter2 -s me:hunter2@127.0.0.1:6443")))
	in := &invocation{env: action.Env{Getenv: noVariables}}
	in.resolveConnection(*connection, "")
	if got := in.env.Host.Line("kubectl", "get"); got != "kubectl get "+flags {
		t.Errorf("got %s", got)
	}

	// hpafix reads its own spelling back as the same connection.
	f = newFlagSet()
	again := declareConnection(f)
	testkit.Must(t, f.Parse(strings.Fields(in.env.Host.Hpafix("get"))))
	if fmt.Sprint(again.Access()) != fmt.Sprint(connection.Access()) || again.Token != "" {
		t.Errorf("got %+v", again)
	}
	if got := in.env.Host.Hpafix("flux", "--kube-context", "c"); strings.Count(got, "--kube-context") != 1 {
		t.Errorf("got %s", got)
	}
}

func TestFluxRepeatsItsArgumentsWithoutASecret(t *testing.T) {
	flags := commandAt([]string{"flux"}).flags()
	for line, want := range map[string]string{
		"flux --token hunter2 --context a --path p":      "flux --context a --path p",
		"--kube-token=hunter2 flux --kube-context=a -y":  "flux --kube-context=a -y",
		"flux -s me:hunter2@h -shunter2 -qys hunter2 -q": "flux -qy -q",
		"flux --insecure-skip-tls-verify file --token":   "flux file",
		"flux --name --token -nshop -- --token":          "flux --name --token -nshop -- --token",
	} {
		if got := strings.Join(withoutConnectionFlags(flags, strings.Fields(line)), " "); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func TestHelmGetsKubectlsFlagsUnderItsOwnNames(t *testing.T) {
	own := commandAt([]string{"template"}).flags()
	line, err := helm.Parse("template",
		strings.Fields("--context c --as-group x --kube-as-group y -s hpa.yaml --insecure-skip-tls-verify"), own)
	testkit.Must(t, err)
	line = withHelmNames(line, own)
	want := "template --kube-context=c --kube-as-group=y --show-only=hpa.yaml --insecure-skip-tls-verify " +
		"--kube-as-group=x"
	if got := strings.Join(line.Args(), " "); got != want {
		t.Errorf("got %s", got)
	}
	got := withHelmSettings(cluster.Connection{}, line)
	if got.Insecure {
		t.Error("a flag for the chart's repository turned off the check of the cluster's certificate")
	}
	if got.Context != "c" || !slices.Equal(got.AsGroups, []string{"y", "x"}) {
		t.Errorf("got %+v", got)
	}
}
