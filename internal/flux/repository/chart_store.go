package repository

import (
	"bytes"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"sigs.k8s.io/yaml"

	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/render"
)

// Charts pulls or unpacks each chart once, however many releases use it. It is safe for concurrent use.
type Charts struct {
	Helm *helm.Helm
	// Scratch is a temporary folder for charts. A release's values are never written there.
	Scratch string

	pulled   cache[helm.RemoteChart, string]
	unpacked cache[string, string]       // by source and folder
	contents cache[string, chartContent] // by path
}

// unpack copies a chart out of a source, as source-controller builds it.
func (c *Charts) unpack(source tree, dir string) (string, error) {
	if !source.isFolder(dir) { // The chart is an archive.
		return source.onDisk(dir)
	}
	return c.unpacked.get(fmt.Sprint(source, dir), func() (string, error) {
		files, err := chartFiles(source, dir, nil)
		if err != nil {
			return "", err
		}
		return render.WriteChart(c.Scratch, files)
	})
}

// chartFiles returns the files of a chart, and adds each file:// dependency that its charts/ folder lacks. dependents
// holds the folders of the charts that depend on this one.
func chartFiles(source tree, dir string, dependents []string) (files []*chart.File, err error) {
	if slices.Contains(dependents, dir) {
		return nil, fmt.Errorf("the chart in %s depends on itself", dir)
	}
	text, err := source.readFile(filepath.Join(dir, "Chart.yaml"))
	if err != nil {
		return nil, err
	}
	var metadata chart.Metadata
	if err := yaml.Unmarshal(text, &metadata); err != nil {
		return nil, err
	}
	for _, name := range source.files(dir) {
		relative, _ := relativeTo(dir, name)
		file := &chart.File{Name: filepath.ToSlash(relative)}
		if file.Data, err = source.readFile(name); err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	for _, dependency := range metadata.Dependencies {
		local, isLocal := strings.CutPrefix(dependency.Repository, "file://")
		folder := path.Join("charts", dependency.Name)
		isOfDependency := func(f *chart.File) bool {
			return strings.HasPrefix(f.Name, folder+"/") || strings.HasPrefix(f.Name, folder+"-"+dependency.Version)
		}
		if !isLocal || slices.ContainsFunc(files, isOfDependency) {
			continue
		}
		inner, err := chartFiles(source, inSource(filepath.Join(dir, local)), append(dependents, dir))
		if err != nil {
			return nil, err
		}
		for _, file := range inner {
			files = append(files, &chart.File{Name: path.Join(folder, file.Name), Data: file.Data})
		}
	}
	return files, nil
}

// chartContent is what a chart and its subcharts hold.
type chartContent struct {
	templates []byte
	// apiVersions are those that the files in crds/ define.
	apiVersions []string
}

func (c chartContent) mentions(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(c.templates, []byte(word)) })
}

// content reads the chart at a path. The result is empty if the chart cannot be read, which Helm reports.
func (c *Charts) content(path string) chartContent {
	content, _ := c.contents.get(path, func() (content chartContent, _ error) {
		loaded, err := loader.Load(path)
		if err != nil {
			return content, err
		}
		for _, crd := range loaded.CRDObjects() {
			content.apiVersions = append(content.apiVersions, apiVersions(objectsOf(crd.File.Data))...)
		}
		charts := []*chart.Chart{loaded}
		for i := 0; i < len(charts); i++ {
			for _, template := range charts[i].Templates {
				content.templates = append(content.templates, template.Data...)
			}
			charts = append(charts, charts[i].Dependencies()...)
		}
		return content, nil
	})
	return content
}
