// Package charts fixes faults at their source. FindValues finds the values that make a chart render the repairs by
// itself, and Lint finds the values that expose a chart's faults. Both render the chart with the user's Helm.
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

// A Chart is a Helm chart on disk, with the `helm template` command that the user would run on it.
type Chart struct {
	render.Chart
	engine *engine.Engine
	info   engine.ClusterInfo
	// path is the chart's folder or archive.
	path string
	// scratch is the folder for copies of the chart. The user's values are never written there.
	scratch string
	loaded  *chart.Chart
}

// Open loads the chart that the Helm command names. scratch is an empty folder.
func Open(base render.Chart, e *engine.Engine, info engine.ClusterInfo, scratch string) (*Chart, error) {
	path := base.Command.Chart()
	if path == "" {
		return nil, errors.New("name a chart")
	}
	loaded, err := loader.Load(path)
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", path, err)
	}
	return &Chart{Chart: base, engine: e, info: info, path: path, scratch: scratch, loaded: loaded}, nil
}

// render runs Helm on the chart or on a copy of it, with extra values files. It skips a file that is nil.
func (c *Chart) render(ctx context.Context, path string, files ...[]byte) (render.Release, error) {
	command := c.Command.WithLocalChart(path)
	for _, file := range files {
		if file != nil {
			command = command.WithValues(file)
		}
	}
	target := render.Chart{Helm: c.Helm, Command: command}
	return target.Render(ctx)
}

func isSchemaError(err error) bool {
	return err != nil && strings.Contains(err.Error(), "specifications of the schema")
}

// renderObjects is like render, and also parses the rendered objects.
func (c *Chart) renderObjects(
	ctx context.Context, path string, files ...[]byte,
) (render.Release, compare.Revision, error) {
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

// writeCopy writes a copy of the chart without its schemas, which would refuse a guessed key. It calls edit on every
// file, since `tpl` can make a template of any file or value.
func (c *Chart) writeCopy(edit func([]byte) []byte) (dir string, err error) {
	var files []*chart.File
	for _, f := range sizing.ChartFiles(c.loaded) {
		if filepath.Base(f.Name) != "values.schema.json" {
			files = append(files, &chart.File{Name: f.Name, Data: edit(f.Data)})
		}
	}
	return render.WriteChart(c.scratch, files)
}

var valuesPath = lazy.Regexp(`\.Values((?:\)?\.\w+)+)`)

// pathsIn returns the path of each .Values reference in a template's text.
func pathsIn(text []byte) (paths []manifest.Path) {
	for _, found := range valuesPath().FindAllSubmatch(text, -1) {
		paths = append(paths, strings.Split(strings.ReplaceAll(string(found[1]), ")", ""), ".")[1:])
	}
	return paths
}

// valuesInTemplates returns the values that the templates name, which values.yaml may leave out.
func valuesInTemplates(c *chart.Chart, prefix manifest.Path) (paths []manifest.Path) {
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
		if sub.Metadata.Type == "library" { // A library's templates run on the values of their caller.
			below = prefix
		}
		paths = append(paths, valuesInTemplates(sub, below)...)
	}
	return paths
}
