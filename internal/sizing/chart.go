package sizing

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/hpafix/hpafix/internal/manifest"
)

// loadChart reads a chart's folder or archive. Helm's loader limits the total size of the chart and its subcharts.
func loadChart(reader *manifest.Reader, name string) (*chart.Chart, error) {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return loader.LoadDir(name)
	}
	archive, err := reader.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return loader.LoadArchive(bytes.NewReader(archive))
}

// ChartFiles returns the files of a chart, and those of its subcharts as if each were a folder.
func ChartFiles(c *chart.Chart) []*chart.File {
	files := slices.DeleteFunc(slices.Clone(c.Raw), func(f *chart.File) bool {
		return strings.HasPrefix(f.Name, "charts/") || f.Name == ".helmignore"
	})
	byName := func(a, b *chart.Chart) int { return strings.Compare(a.Name(), b.Name()) }
	for i, sub := range slices.SortedFunc(slices.Values(c.Dependencies()), byName) {
		for _, f := range ChartFiles(sub) {
			files = append(files, &chart.File{Name: fmt.Sprint("charts/", i, "/", f.Name), Data: f.Data})
		}
	}
	return files
}

// PackValues returns an archive of a chart with nothing but what its default values depend on.
func PackValues(reader *manifest.Reader, name string) ([]byte, error) {
	c, err := loadChart(reader, name)
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	zipper := gzip.NewWriter(&archive)
	packer := tar.NewWriter(zipper)
	for _, f := range ChartFiles(c) {
		if slices.Contains([]string{"Chart.yaml", "requirements.yaml", "values.yaml"}, path.Base(f.Name)) {
			headerErr := packer.WriteHeader(&tar.Header{Name: "chart/" + f.Name, Size: int64(len(f.Data)), Mode: 0o600})
			_, dataErr := packer.Write(f.Data)
			err = errors.Join(err, headerErr, dataErr)
		}
	}
	err = errors.Join(err, packer.Close(), zipper.Close())
	return archive.Bytes(), err
}

// Subcharts returns a chart's subcharts by the key of their values, which is the alias if there is one.
func Subcharts(c *chart.Chart) map[string]*chart.Chart {
	named := map[string]*chart.Chart{}
	for _, sub := range c.Dependencies() {
		isListed := false
		for _, d := range c.Metadata.Dependencies {
			if d.Name == sub.Name() {
				named[cmp.Or(d.Alias, d.Name)] = sub
				isListed = true
			}
		}
		if !isListed {
			named[sub.Name()] = sub
		}
	}
	return named
}
