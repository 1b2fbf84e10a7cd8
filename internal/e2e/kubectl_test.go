//go:build e2e

package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// writeAdminCertificate writes a client certificate that is its own authority, and its key.
func writeAdminCertificate(t *testing.T) (certFile, keyFile string) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	Must(t, err)
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "admin", Organization: []string{"system:masters"}},
		NotAfter:    time.Now().Add(time.Hour),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	Must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	Must(t, err)
	dir := t.TempDir()
	return Write(t, dir, "cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		Write(t, dir, "key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
}

func TestKubectlsConnectionFlags(t *testing.T) {
	t.Parallel()
	certFile, keyFile := writeAdminCertificate(t)
	c := startAPIServer(t, "current", "--client-ca-file="+certFile)
	config, err := clientcmd.LoadFromFile(c.kubeconfig)
	Must(t, err)
	server := config.Clusters["test"]
	// The current context leads nowhere, so a command succeeds only if its flags count.
	kubeconfig := Write(t, t.TempDir(), "config", fmt.Appendf(nil, `current-context: down
contexts: [{name: down, context: {cluster: down, user: nobody}}, {name: up, context: {cluster: up, user: admin}}]
clusters:
- {name: down, cluster: {server: "https://127.0.0.1:1"}}
- {name: up, cluster: {server: %q, certificate-authority: %q}}
users: [{name: admin, user: {token: %s}}, {name: nobody, user: {token: %s}}]
`, server.Server, server.CertificateAuthority, adminToken, nobodyToken))
	kubectl := tool("current", "kubectl")

	for _, major := range majors {
		h := installed(t, major)
		bin := t.TempDir()
		Must(t, os.Symlink(hpafix, filepath.Join(bin, "kubectl-hpafix")))
		path := strings.Join([]string{bin, filepath.Dir(h.path), filepath.Dir(hpafix), os.Getenv("PATH")}, ":")
		s := h.in(t.TempDir()).with("PATH="+path, "KUBECONFIG="+kubeconfig, "KUBECACHEDIR="+c.dir)
		for _, flags := range [][]string{
			{"--context", "up", "--request-timeout", "20"},
			{"--cluster", "up", "--user", "admin", "--kubeconfig", kubeconfig},
			{"--cluster", "up", "--client-certificate", certFile, "--client-key", keyFile},
			{"-s", server.Server, "--certificate-authority", server.CertificateAuthority, "--token", adminToken},
			{"--context", "up", "--as", "eve", "--as-group", "system:masters"},
		} {
			flags = append(flags, "-n", c.newNamespace(t))
			run := func(args ...string) string {
				script := []string{"-c", `exec "$0" hpafix "$@" 2>&1`, kubectl}
				return s.run(t, "sh", slices.Concat(script, args, flags)...)
			}
			said := run("install", "shop", chart, exampleRequests)
			said += run("rollback", "shop", "1", "--yes")
			said += run("doctor", "--fail-on=never")

			// An upgrade without hpafix loses the options, and list then prints how to get them back.
			s.run(t, h.path, "upgrade", "shop", chart, "--kube-context=up", "-n", flags[len(flags)-1])
			lost := run("list")
			if strings.Contains(said+lost, adminToken) {
				t.Errorf("it printed the token:\n%s%s", said, lost)
			}
			_, printed, _ := strings.Cut(lost, "`")
			printed, _, _ = strings.Cut(printed, "`")
			requireContains(t, printed, "hpafix get shop", "hpafix upgrade shop")
			if slices.Contains(flags, "--token") {
				printed = strings.ReplaceAll(printed, " shop ", " shop --token "+adminToken+" ")
			}
			s.run(t, "sh", "-ec", strings.Replace(printed, "CHART", chart, 1)+" --yes")
			requireContains(t, run("get", "shop"), "100m")
		}
		_, err = s.try(kubectl, "hpafix", "doctor", "--context", "up", "--as", "eve", "--as-uid", "7")
		requireContains(t, err, `User "eve" cannot`)
		_, err = s.try(kubectl, "hpafix", "install", "shop", chart, "--cluster", "up")
		requireContains(t, err, `User "nobody" cannot`)
	}
}
