//go:build e2e

package e2e

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/hpafix/hpafix/internal/testkit"
)

var (
	kedaCRDs = filepath.Join(filepath.Dir(tool("upstream", "")), "keda")
	kedaCRD  = filepath.Join(kedaCRDs, "keda.sh_scaledobjects.yaml")
)

// startKEDA returns a cluster of its own with KEDA's operator, and no webhook.
func startKEDA(t *testing.T) *cluster {
	sharedLock.Lock()
	defer sharedLock.Unlock()
	c, addresses := startCluster(t), freeAddresses(t, 2)
	c.installCRDs(t, kedaCRDs)
	certificates := "--cert-dir=" + writeMutualCertificate(t, filepath.Join(c.dir, "keda"))
	c.start(t, "env", "KUBECONFIG="+c.kubeconfig, "WATCH_NAMESPACE=", "KEDA_CLUSTER_OBJECT_NAMESPACE=default",
		tool("upstream", "operator"), certificates, "--metrics-service-bind-address="+addresses[0],
		"--enable-prometheus-metrics=false", "--health-probe-bind-address=0")
	c.start(t, tool("upstream", "keda-adapter"), certificates, "--operator="+addresses[0], "--address="+addresses[1])
	c.aggregate(t, "external.metrics.k8s.io", addresses[1])
	return c
}

// writeMutualCertificate fills a folder with one certificate that serves both ends of a connection on loopback.
func writeMutualCertificate(t *testing.T, dir string) string {
	public, private, err := ed25519.GenerateKey(nil)
	Must(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}},
	}
	certificate, err := x509.CreateCertificate(nil, template, template, public, private)
	Must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	Must(t, err)
	Write(t, dir, "tls.key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	for _, name := range []string{"tls.crt", "ca.crt"} {
		Write(t, dir, name, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
	}
	return dir
}

// A queue is a release that KEDA scales by the length that a server tells, at ten for each pod.
type queue struct {
	*release
	trigger string
	// length is the HTTP status of a failure when negative.
	length atomic.Int64
}

func newQueue(t *testing.T, c *cluster) *queue {
	q := &queue{release: newRelease(t, c, "Deployment")}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		length := q.length.Load()
		if length < 0 {
			w.WriteHeader(int(-length))
		}
		_, _ = fmt.Fprintf(w, `{"length": %d}`, length)
	}))
	t.Cleanup(server.Close)
	q.trigger = fmt.Sprintf(`{type: metrics-api, metadata: {url: %q, valueLocation: length, targetValue: "10"}}`,
		server.URL)
	q.apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop}, spec: {
  selector: {matchLabels: {app: shop}}, template: {metadata: {labels: {app: shop}},
  spec: {containers: [{name: app, image: app, resources: {requests: {cpu: 100m}}}]}}}}`)
	return q
}

func (q *queue) scaleBy(spec string) {
	q.apply(`{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: shop}, spec: {
  scaleTargetRef: {name: shop}, maxReplicaCount: 6, pollingInterval: 1, cooldownPeriod: 5, ` + spec + `}}`)
}

func TestDoctorUnderKEDAsOperator(t *testing.T) {
	t.Parallel()
	const cpu = `{type: cpu, metricType: Utilization, metadata: {value: "80"}}`
	c := startKEDA(t)

	t.Run("a sound life", func(t *testing.T) {
		t.Parallel()
		q := newQueue(t, c)
		q.scaleBy("triggers: [" + q.trigger + "]")
		defer q.forbidAlarms()()
		for range 2 {
			q.staysAt(0)
			q.length.Store(60)
			q.awaitPods(maxReplicas)
			q.kubectl("rollout", "restart", "deployment/shop")
			q.kubectl("rollout", "status", "deployment/shop")
			q.length.Store(0)
		}
		q.awaitPods(0)
	})

	for name, fault := range map[string]struct {
		cause func(*queue)
		want  []string
	}{
		"the latest cause": {func(q *queue) {
			q.length.Store(-http.StatusUnauthorized)
			q.scaleBy("triggers: [" + q.trigger + "]")
			for _, status := range []int64{http.StatusUnauthorized, http.StatusBadGateway, http.StatusNotFound} {
				q.length.Store(-status)
				// Until the object changes, KEDA's recorder counts a new message as a repeat of the last.
				q.kubectl("annotate", "--overwrite", "scaledobject/shop", fmt.Sprint("status=", status))
				q.awaitDiagnosis(fmt.Sprint("returned ", status))
			}
		}, []string{"controller-status", "KEDA does not scale it"}},
		"a password in the cause": {func(q *queue) {
			q.scaleBy(fmt.Sprintf(`triggers: [{type: metrics-api, metadata: {valueLocation: length, targetValue: "10",
  url: "http://%s/?token=hunter2"}}]`, freeAddresses(q.t, 1)[0]))
		}, []string{"connection refused", "token=***"}},
		"a dead trigger beside cpu": {func(q *queue) {
			q.length.Store(-http.StatusBadGateway)
			q.scaleBy("minReplicaCount: 1, triggers: [" + cpu + ", " + q.trigger + "]")
			q.cluster.sharedLoad.Store(q.namespace, 240)
			q.awaitPods(3)
			q.cluster.sharedLoad.Delete(q.namespace)
		}, []string{"controller-status", "returned 502", "it does not scale down"}},
		"the fallback": {func(q *queue) {
			q.length.Store(-http.StatusBadGateway)
			q.scaleBy("minReplicaCount: 1, fallback: {failureThreshold: 1, replicas: 3}, triggers: [" + q.trigger + "]")
			q.awaitPods(3)
		}, []string{"fallback count", "returned 502"}},
		"growth is paused": {func(q *queue) {
			q.scaleBy("minReplicaCount: 1, triggers: [" + q.trigger + "]")
			q.kubectl("annotate", "scaledobject", "shop", "autoscaling.keda.sh/paused-scale-out=true")
			q.awaitHealthy()
			q.length.Store(60)
		}, []string{"not-growing", "paused-scale-out pauses that direction"}},
		"a missing setting": {func(q *queue) {
			q.scaleBy("triggers: [" + strings.Replace(q.trigger, "valueLocation", "valueLocator", 1) + "]")
			q.kubectl("wait", "scaledobject/shop", "--for=condition=Ready=False", "--timeout=2m")
		}, []string{"keda-settings", "lacks valueLocation"}},
		"an unknown type": {func(q *queue) {
			q.scaleBy("triggers: [" + strings.Replace(q.trigger, "metrics-api", "metric-api", 1) + "]")
			q.kubectl("wait", "scaledobject/shop", "--for=condition=Ready=False", "--timeout=2m")
		}, []string{"error keda-settings", "Write metrics-api"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			q := newQueue(t, c)
			fault.cause(q)
			report := q.awaitDiagnosis(fault.want...)
			if strings.Contains(report, "hunter2") || strings.Contains(report, "keda-hpa-shop") {
				t.Errorf("want no password, and no word of KEDA's own HPA:\n%s", report)
			}
		})
	}
}
