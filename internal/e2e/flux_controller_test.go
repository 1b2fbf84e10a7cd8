//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// This file runs the real helm-controller, and plays source-controller.

var fluxStarted sync.Once

// looseCRD serves a Flux kind without its schema.
func looseCRD(group, version, kind, plural string) string {
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[4]s.%[1]s.toolkit.fluxcd.io}
spec:
  group: %[1]s.toolkit.fluxcd.io
  scope: Namespaced
  names: {kind: %[3]s, plural: %[4]s}
  versions: [{name: %[2]s, served: true, storage: true, subresources: {status: {}},
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`, group, version, kind, plural)
}

func (c *cluster) installCRDs(t *testing.T, path string) {
	c.kubectl(t, "create", "--filename", path)
	c.kubectl(t, "wait", "--for=condition=Established", "--filename", path)
}

func clusterWithFlux(t *testing.T) *cluster {
	c := theCluster(t)
	fluxStarted.Do(func() {
		crds := string(Read(t,
			filepath.Join(os.Getenv("HPAFIX_TOOLS"), "upstream", "helm.toolkit.fluxcd.io_helmreleases.yaml")))
		for kind, plural := range map[string]string{
			"HelmChart": "helmcharts", "HelmRepository": "helmrepositories", "OCIRepository": "ocirepositories",
			"ExternalArtifact": "externalartifacts",
		} {
			crds += looseCRD("source", "v1", kind, plural)
		}
		crds += looseCRD("kustomize", "v1", "Kustomization", "kustomizations")
		c.installCRDs(t, Write(t, t.TempDir(), "crds.yaml", []byte(crds)))
		c.start(t, "sh", "-c",
			`KUBECONFIG=$1 exec "$0" --metrics-addr=0 --health-addr=0 --events-addr= --enable-leader-election=false `+
				`--requeue-dependency=1s`,
			tool("upstream", "helm-controller"), c.kubeconfig)
	})
	return c
}

// playSourceController gives each HelmChart of a namespace the repository's version 1.0.0.
func (c *cluster) playSourceController(t *testing.T, namespace string, repository *repository) {
	charts := c.dynamic.Resource(schema.GroupVersionResource{
		Group: "source.toolkit.fluxcd.io", Version: "v1", Resource: "helmcharts",
	}).Namespace(namespace)
	file, _ := repository.files.Load("/shop-1.0.0.tgz")
	archive, _ := file.([]byte)
	go func(ctx context.Context) {
		for ; ctx.Err() == nil; time.Sleep(300 * time.Millisecond) {
			list, err := charts.List(ctx, cached)
			if err != nil {
				continue
			}
			for _, chart := range list.Items {
				status := fmt.Appendf(nil, `{"status": {"observedGeneration": %d,
					"artifact": {"url": "%s/shop-1.0.0.tgz", "path": "shop-1.0.0.tgz", "revision": "1.0.0",
						"digest": %q, "lastUpdateTime": "2026-01-01T00:00:00Z"},
					"conditions": [{"type": "Ready", "status": "True", "reason": "Succeeded", "message": "",
						"lastTransitionTime": "2026-01-01T00:00:00Z"}]}}`,
					chart.GetGeneration(), repository.URL, digest(archive))
				_, _ = charts.Patch(ctx, chart.GetName(), types.MergePatchType, status, metav1.PatchOptions{}, "status")
			}
		}
	}(t.Context())
}

// awaitFlux waits for the HelmRelease's latest spec to reach a condition, such as Ready=True.
func (r *release) awaitFlux(condition string) {
	r.t.Helper()
	eventually(r.t, func() error {
		state := r.kubectl("get", "helmrelease", "shop", "-o",
			"go-template={{$now := .metadata.generation}}{{range .status.conditions}}{{if eq .observedGeneration "+
				"$now}}{{.type}}={{.status}} {{.reason}} {{end}}{{.message}}; {{end}}")
		if !strings.Contains(state, condition) {
			return fmt.Errorf("want %s in: %s", condition, state)
		}
		return nil
	})
}

// reconcile has the controller look for drift now.
func (r *release) reconcile() {
	now := time.Now().Format(time.RFC3339Nano)
	r.kubectl("annotate", "--overwrite", "helmrelease", "shop", "reconcile.fluxcd.io/requestedAt="+now)
	r.kubectl("wait", "--for=jsonpath={.status.lastHandledReconcileAt}="+now, "--timeout=3m", "helmrelease/shop")
}
