// Package charts fixes faults at their source. It finds the values that make a chart render the
// repairs by itself, and the values that show a chart's faults, both by rendering it with the user's Helm.
package charts

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/render"
	"github.com/hpafix/hpafix/internal/sizing"
)

// A Chart is one on disk, with the `helm template` that the user would run on it.
type Chart struct {
	render.Chart
	engine *engine.Engine
	info   engine.ClusterInfo
	// path is a folder or an archive. scratch takes copies of the chart, and never values.
	path, scratch string
	loaded        *chart.Chart
}

// Open loads the chart that a command names. scratch is an empty folder.
func Open(on render.Chart, e *engine.Engine, info engine.ClusterInfo, scratch string) (c *Chart, err error) {
	c = &Chart{Chart: on, engine: e, info: info, path: on.Command.Chart(), scratch: scratch}
	if c.path == "" {
		return nil, errors.New("name a chart")
	}
	if c.loaded, err = loader.Load(c.path); err != nil {
		return nil, fmt.Errorf("chart %s: %w", c.path, err)
	}
	return c, nil
}

// render runs Helm on the chart or a copy, with extra values files. It skips one that is nil.
func (c *Chart) render(ctx context.Context, path string, files ...[]byte) (render.Release, error) {
	on := render.Chart{Helm: c.Helm, Command: c.Command.OnChart(path)}
	for _, file := range files {
		if file != nil {
			on.Command = on.Command.WithValues(file)
		}
	}
	return on.Render(ctx)
}

func isSchemaError(err error) bool {
	return err != nil && strings.Contains(err.Error(), "specifications of the schema")
}

// objectsOf is render, and also reads the objects.
func (c *Chart) objectsOf(ctx context.Context, path string, files ...[]byte) (render.Release, compare.Revision, error) {
	release, err := c.render(ctx, path, files...)
	if err != nil {
		return release, nil, err
	}
	objects, err := compare.Read(release.Content, compare.ByTemplate)
	if err != nil {
		return release, nil, err
	}
	return release, objects, nil
}

// copy writes the chart without its schemas, which would refuse a guessed key. edit is given
// every file, since `tpl` can make a template of any file or value.
func (c *Chart) copy(edit func([]byte) []byte) (dir string, err error) {
	var files []*chart.File
	for _, f := range sizing.ChartFiles(c.loaded) {
		if filepath.Base(f.Name) != "values.schema.json" {
			files = append(files, &chart.File{Name: f.Name, Data: edit(f.Data)})
		}
	}
	return render.WriteChart(c.scratch, files)
}

var valuesPath = lazy.Regexp(`\.Values((?:\)?\.\w+)+)`)

// pathsIn returns the values that some text names.
func pathsIn(text []byte) (paths []manifest.Path) {
	for _, found := range valuesPath().FindAllSubmatch(text, -1) {
		paths = append(paths, strings.Split(strings.ReplaceAll(string(found[1]), ")", ""), ".")[1:])
	}
	return paths
}

// mentioned returns the values that the templates name, which values.yaml may leave out.
func mentioned(c *chart.Chart, prefix manifest.Path) (paths []manifest.Path) {
	for _, template := range c.Templates {
		for _, path := range pathsIn(template.Data) {
			if path[0] != "global" {
				path = slices.Concat(prefix, path)
			}
			paths = append(paths, path)
		}
	}
	for key, sub := range sizing.Subcharts(c) {
		below := slices.Concat(prefix, manifest.Path{key})
		if sub.Metadata.Type == "library" { // whose templates run on their caller's values
			below = prefix
		}
		paths = append(paths, mentioned(sub, below)...)
	}
	return paths
}
