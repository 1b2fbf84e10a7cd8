//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	. "github.com/hpafix/hpafix/internal/testkit"
)

const (
	adminToken  = "admin-token"
	nobodyToken = "nobody-token"
	// oidcToken is another of the admin's. To a client it is an ID token that expires in 2286.
	oidcToken = "e30.eyJleHAiOjk5OTk5OTk5OTl9.none"
)

// A cluster is a control plane on loopback, with no nodes and no scheduler.
type cluster struct {
	*kubernetes.Clientset
	dynamic         *dynamic.DynamicClient
	dir, kubeconfig string
	load            sync.Map // namespace to millicores, for each container named app
	memory          sync.Map // namespace to a quantity, likewise
	unready         sync.Map // namespaces whose new pods stay pending
	sidecarLoad     sync.Map // namespace to the millicores of each container that is not the app
	sharedLoad      sync.Map // namespace to millicores, which its pods divide among them
	scripted        sync.Map // namespace to the metricsAnswer that replaces all the above
}

var current, collecting *cluster

// theCluster returns the Kubernetes 1.34 that tests share, each in its own namespace.
func theCluster(t testing.TB) *cluster {
	t.Helper()
	sharedLock.Lock()
	defer sharedLock.Unlock()
	if current == nil {
		current = startCluster(t)
	}
	return current
}

// clusterWithCollector returns another, which also deletes the objects whose owner is gone, such as claims.
func clusterWithCollector(t testing.TB) *cluster {
	t.Helper()
	sharedLock.Lock()
	defer sharedLock.Unlock()
	if collecting == nil {
		collecting = startCluster(t, "--controllers=garbagecollector,pvc-protection")
	}
	return collecting
}

func startCluster(t testing.TB, flags ...string) *cluster {
	t.Helper()
	c := startAPIServer(t, "current", "--feature-gates=MutatingAdmissionPolicy=true",
		"--runtime-config=admissionregistration.k8s.io/v1beta1=true")
	c.start(t, tool("current", "kube-controller-manager"),
		append(flags, "--kubeconfig="+c.kubeconfig, "--secure-port=0",
			"--leader-elect=false",
			"--controllers=deployment,replicaset,statefulset,resourcequota,horizontalpodautoscaling",
			"--horizontal-pod-autoscaler-sync-period=2s",
			"--kube-api-qps=200", "--kube-api-burst=400")...)
	c.playKubelet()
	c.playMetricsAPI(t, "metrics.k8s.io", "pods", "PodMetrics", c.podMetrics)
	return c
}

func startAPIServer(t testing.TB, toolSet string, flags ...string) *cluster {
	t.Helper()
	dir, err := os.MkdirTemp(scratch, "cluster-")
	Must(t, err)
	c, addresses := &cluster{dir: dir}, freeAddresses(t, 3)
	etcd, peer, server := "http://"+addresses[0], "http://"+addresses[1], "https://"+addresses[2]
	_, port, _ := strings.Cut(addresses[2], ":")
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	Must(t, err)
	certFile, keyFile := Write(t, dir, "cert.pem", certificate), Write(t, dir, "key.pem", key)
	tokens := Write(t, dir, "tokens.csv",
		[]byte(adminToken+",admin,1,system:masters\n"+oidcToken+",admin,1,system:masters\n"+nobodyToken+",nobody,2\n"))
	c.kubeconfig = Write(t, dir, "kubeconfig", fmt.Appendf(nil, `apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: admin}}, {name: nobody, context: {cluster: test, user: nobody}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: admin, user: {token: %s}}, {name: nobody, user: {token: %s}}]
`, server, certFile, adminToken, nobodyToken))

	c.start(t, tool("current", "etcd"), "--data-dir="+filepath.Join(dir, "etcd"), "--listen-client-urls="+etcd,
		"--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+
			peer, "--unsafe-no-fsync")
	c.start(t, tool(toolSet, "kube-apiserver"), append(flags, "--etcd-servers="+etcd, "--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1", "--secure-port="+port,
		"--endpoint-reconciler-type=none", "--disable-admission-plugins=ServiceAccount,Priority,RuntimeClass",
		"--allow-privileged",
		"--tls-cert-file="+certFile, "--tls-private-key-file="+keyFile, "--token-auth-file="+
			tokens, "--authorization-mode=RBAC",
		"--service-account-key-file="+keyFile, "--service-account-signing-key-file="+
			keyFile, "--service-account-issuer="+server)...)

	config := &rest.Config{
		Host: server, BearerToken: adminToken, QPS: -1, WarningHandler: rest.NoWarnings{},
		TLSClientConfig: rest.TLSClientConfig{CAData: certificate},
	}
	c.Clientset, c.dynamic = kubernetes.NewForConfigOrDie(config), dynamic.NewForConfigOrDie(config)
	eventually(t, func() error { return c.get(t.Context(), "/readyz") })
	return c
}

func (c *cluster) get(ctx context.Context, path string) error {
	return c.RESTClient().Get().AbsPath(path).Do(ctx).Error()
}

func freeAddresses(t testing.TB, count int) (addresses []string) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		Must(t, err)
		defer func() { Must(t, listener.Close()) }()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}

// start runs a server until the tests end, however they do.
func (c *cluster) start(t testing.TB, program string, args ...string) {
	log, err := os.Create(filepath.Join(c.dir, filepath.Base(program)+".log"))
	Must(t, err)
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	Must(t, cmd.Start())
	cleanups = append(cleanups, func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
}

func (c *cluster) newNamespace(t *testing.T) string {
	t.Helper()
	namespace, err := c.CoreV1().Namespaces().Create(t.Context(),
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}, metav1.CreateOptions{})
	Must(t, err)
	// Idle autoscalers would slow the tests that follow.
	t.Cleanup(func() {
		Must(t, c.AutoscalingV2().HorizontalPodAutoscalers(namespace.Name).DeleteCollection(context.Background(),
			metav1.DeleteOptions{}, metav1.ListOptions{}))
	})
	return namespace.Name
}

// A gate holds the controller's requests for one autoscaler's metrics, until the test answers them.
type gate struct {
	t       *testing.T
	metrics int
	// requests has the place for each request's body. nil is a failure.
	requests chan chan any
	waiting  chan any
	closed   chan struct{}
}

func (c *cluster) newGate(t *testing.T, namespace string, metrics int) *gate {
	g := &gate{t: t, metrics: metrics, requests: make(chan chan any), closed: make(chan struct{})}
	c.scripted.Store(namespace, metricsAnswer(g.serve))
	return g
}

func (g *gate) serve(*http.Request) (any, error) {
	reply := make(chan any, 1)
	select {
	case g.requests <- reply:
	case <-g.closed:
	}
	select {
	case body := <-reply:
		if body != nil {
			return body, nil
		}
	case <-g.closed:
	}
	return nil, errors.New("no reading")
}

// awaitSync returns once the controller waits for an answer.
func (g *gate) awaitSync() {
	select {
	case g.waiting = <-g.requests:
	case <-time.After(3 * time.Minute):
		g.t.Fatal("the controller asks for no metric")
	}
}

// answer serves the waiting sync, which asks for its metrics one after the other.
func (g *gate) answer(bodies []any) {
	for i, body := range bodies {
		if i > 0 {
			g.awaitSync()
		}
		g.waiting <- body
	}
}

// skipSync fails every metric of the waiting sync, and awaits the next.
func (g *gate) skipSync() {
	g.answer(make([]any, g.metrics))
	g.awaitSync()
}

func (g *gate) close() { close(g.closed) }
