package sizing

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/hpafix/hpafix/internal/manifest"
	. "github.com/hpafix/hpafix/internal/testkit"
)

func archive(t *testing.T, name string, files map[string][]byte) []byte {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	w := tar.NewWriter(zipper)
	files["Chart.yaml"] = []byte("{apiVersion: v2, version: 1.0.0, name: " + name + "}")
	for file, content := range files {
		Must(t, w.WriteHeader(&tar.Header{Name: name + "/" + file, Size: int64(len(content))}))
		_, err := w.Write(content)
		Must(t, err)
	}
	Must(t, w.Close())
	Must(t, zipper.Close())
	return packed.Bytes()
}

func load(chart []byte) (values, error) {
	return readValues(&manifest.Reader{Files: map[string][]byte{"top.tgz": chart}}, "top.tgz", nil, nil)
}

func TestValuesOfNestedArchives(t *testing.T) {
	inner := archive(t, "inner", map[string][]byte{"values.yaml": []byte("{a: inner, b: inner}")})
	middle := archive(t, "middle", map[string][]byte{"charts/inner-1.0.0.tgz": inner})
	v, err := load(archive(t, "top",
		map[string][]byte{"charts/middle-1.0.0.tgz": middle, "values.yaml": []byte("middle: {inner: {b: top}}")}))
	if got := fmt.Sprint(v.merged); err != nil || got != "map[middle:map[inner:map[a:inner b:top]]]" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestSubchartsShareOneLimit(t *testing.T) {
	padding, subcharts := map[string][]byte{}, map[string][]byte{}
	for i := range 4 {
		padding[fmt.Sprint("files/", i)] = make([]byte, 4<<20)
	}
	subchart := archive(t, "sub", padding)
	for i := range loader.MaxDecompressedChartSize>>24 + 1 {
		subcharts[fmt.Sprintf("charts/sub-%d.tgz", i)] = subchart
	}
	if _, err := load(archive(t, "top", subcharts)); err == nil || !strings.Contains(err.Error(), "exceeds maximum") {
		t.Errorf("got %v", err)
	}
}
