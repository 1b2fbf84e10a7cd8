//go:build e2e

package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// A repository serves the test chart on loopback, both with an index and as an OCI registry.
type repository struct {
	*httptest.Server
	files     sync.Map // by path
	versions  []string
	downloads atomic.Int32
	// afterDownload is called when a chart has been fetched.
	afterDownload func()
}

func newRepository(t testing.TB, versions ...string) *repository {
	r := &repository{afterDownload: func() {}}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		file, ok := r.files.Load(request.URL.Path)
		content, _ := file.([]byte)
		if !ok {
			http.NotFound(w, request)
			return
		}
		if strings.Contains(request.URL.Path, "/manifests/") {
			w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
		}
		if strings.HasPrefix(string(content), "\x1f\x8b") && request.Method == http.MethodGet {
			r.downloads.Add(1)
			r.afterDownload()
		}
		w.Header().Set("Docker-Content-Digest", digest(content))
		w.Header().Set("Content-Length", fmt.Sprint(len(content)))
		_, _ = w.Write(content)
	}))
	t.Cleanup(r.Close)
	r.files.Store("/v2/", []byte("{}"))
	for _, version := range versions {
		r.add(version, packaged(t, version))
	}
	return r
}

func digest(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }

func packaged(t testing.TB, version string) []byte {
	dir := t.TempDir()
	newHelm("4", dir).run(t, tool("current", "helm"), "package", chart, "--version", version, "-d", dir)
	return Read(t, filepath.Join(dir, "shop-"+version+".tgz"))
}

func (r *repository) oci() string { return strings.Replace(r.URL, "http", "oci", 1) + "/charts" }

func (r *repository) add(version string, archive []byte) {
	r.versions = append(r.versions, version)
	index := "apiVersion: v1\nentries:\n  shop:\n"
	for _, v := range r.versions {
		index += fmt.Sprintf("  - {apiVersion: v2, name: shop, version: %s, urls: [shop-%[1]s.tgz]}\n", v)
	}
	r.files.Store("/shop-"+version+".tgz", archive)
	r.files.Store("/index.yaml", []byte(index))

	const base = "/v2/charts/shop/"
	blob := func(mediaType string, content []byte) string {
		r.files.Store(base+"blobs/"+digest(content), content)
		return fmt.Sprintf(`{"mediaType": "application/vnd.cncf.helm.%s", "digest": %q, "size": %d}`, mediaType,
			digest(content), len(content))
	}
	manifest := fmt.Appendf(nil, `{"schemaVersion": 2, "config": %s, "layers": [%s]}`,
		blob("config.v1+json", fmt.Appendf(nil, `{"apiVersion": "v2", "name": "shop", "version": %q}`, version)),
		blob("chart.content.v1.tar+gzip", archive))
	r.files.Store(base+"manifests/"+version, manifest)
	r.files.Store(base+"manifests/"+digest(manifest), manifest)
	r.files.Store(base+"tags/list",
		fmt.Appendf(nil, `{"name": "charts/shop", "tags": ["%s"]}`, strings.Join(r.versions, `", "`)))
}
