package sizing

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/hpafix/hpafix/internal/manifest"
)

const (
	// maxUnpacked bounds a chart with all of its subcharts. Helm bounds each archive alone.
	maxUnpacked = 256 << 20
	// maxChartFiles also ends a walk through folders that link to each other.
	maxChartFiles = 5_000
	maxChartDepth = 16
)

// valuesFiles are all that a chart's default values depend on.
var valuesFiles = []string{"Chart.yaml", "requirements.yaml", "values.yaml"}

// A chartFiles gathers those files from a chart and its subcharts, and drops the rest as it goes.
type chartFiles struct {
	reader   *manifest.Reader
	files    []*loader.BufferedFile
	unpacked int
}

// loadChart reads a folder or an archive, without its templates.
func loadChart(reader *manifest.Reader, name string) (*chart.Chart, error) {
	files, err := readValuesFiles(reader, name)
	if err != nil {
		return nil, err
	}
	return loader.LoadFiles(files)
}

// PackValues returns an archive of a chart with nothing but what its default values depend on.
func PackValues(reader *manifest.Reader, name string) ([]byte, error) {
	files, err := readValuesFiles(reader, name)
	var archive bytes.Buffer
	zipper := gzip.NewWriter(&archive)
	packer := tar.NewWriter(zipper)
	for _, f := range files {
		headerErr := packer.WriteHeader(&tar.Header{Name: "chart/" + f.Name, Size: int64(len(f.Data)), Mode: 0o600})
		_, dataErr := packer.Write(f.Data)
		err = errors.Join(err, headerErr, dataErr)
	}
	err = errors.Join(err, packer.Close(), zipper.Close())
	return archive.Bytes(), err
}

func readValuesFiles(reader *manifest.Reader, name string) ([]*loader.BufferedFile, error) {
	c := &chartFiles{reader: reader}
	var err error
	if info, statErr := os.Stat(name); statErr == nil && info.IsDir() {
		err = c.addFolder(name, "")
	} else {
		var archive []byte
		if archive, err = reader.ReadFile(name); err == nil {
			err = c.addArchive(archive, "")
		}
	}
	return c.files, err
}

func (c *chartFiles) addFolder(dir, prefix string) error {
	names := slices.Clone(valuesFiles)
	subcharts, _ := os.ReadDir(filepath.Join(dir, "charts")) // most charts have none
	for _, entry := range subcharts {
		names = append(names, "charts/"+entry.Name())
	}
	for _, name := range names {
		file := filepath.Join(dir, name)
		info, err := os.Stat(file)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
		case info.IsDir():
			err = c.addFolder(file, prefix+name+"/")
		default:
			var content []byte
			if content, err = c.reader.ReadFile(file); err == nil {
				err = c.add(prefix+name, content)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *chartFiles) addArchive(archive []byte, prefix string) error {
	if strings.Count(prefix, "charts/") > maxChartDepth {
		return fmt.Errorf("past the limit of %d levels of subcharts", maxChartDepth)
	}
	files, err := loader.LoadArchiveFiles(bytes.NewReader(archive))
	if err != nil {
		return fmt.Errorf("%snot a chart's archive that can be read: %w",
			strings.ReplaceAll(prefix, ".unpacked/", ".tgz: "), err)
	}
	for _, file := range files {
		if err := c.add(prefix+file.Name, file.Data); err != nil {
			return err
		}
	}
	return nil
}

func (c *chartFiles) add(name string, content []byte) error {
	c.unpacked += len(content)
	if c.unpacked > maxUnpacked || len(c.files) > maxChartFiles {
		return fmt.Errorf("past the limit of %d MiB and %d files of values, with its subcharts", maxUnpacked>>20,
			maxChartFiles)
	}
	dir, base := path.Split(name)
	switch {
	case path.Base(dir) == "charts" && path.Ext(base) == ".tgz":
		return c.addArchive(content, strings.TrimSuffix(name, ".tgz")+".unpacked/")
	case slices.Contains(valuesFiles, base):
		c.files = append(c.files, &loader.BufferedFile{Name: name, Data: content})
		return c.reader.Admit(content)
	}
	return nil
}
