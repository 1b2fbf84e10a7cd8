// Package charts mends faults at their source. It finds the values that make a chart render the
// repairs by itself, and the values that show a chart's faults, both by rendering it with the user's Helm.
package charts

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
)

// A Chart is one on disk, with the `helm template` that the user would run on it.
type Chart struct {
	helm    *helm.Helm
	command helm.CommandLine
	// path is a folder or an archive, and scratch is for copies. Values never go there.
	path, scratch string
	loaded        *chart.Chart
}

// Open fetches the chart that a command names, unless it is on disk. scratch is an empty folder.
func Open(ctx context.Context, h *helm.Helm, command helm.CommandLine, scratch string) (c *Chart, err error) {
	c = &Chart{helm: h, scratch: scratch}
	if c.path, c.command, err = h.Local(ctx, command.Without("show-only", "output-dir"), scratch); err != nil {
		return nil, err
	}
	if c.loaded, err = loader.Load(c.path); err != nil {
		return nil, fmt.Errorf("chart %s: %w", c.path, err)
	}
	return c, nil
}

// render runs Helm on the chart or a copy, with more values if there are any.
func (c *Chart) render(ctx context.Context, path string, values map[string]any) ([]byte, error) {
	command := c.command.OnChart(path)
	if len(values) > 0 {
		command = command.WithValues(manifest.Marshal(values))
	}
	return c.helm.Output(ctx, command.Call())
}

// copy writes the chart without its schemas, which would refuse a guessed key. edit is given
// every file, since `tpl` can make a template of any file or value.
func (c *Chart) copy(edit func([]byte) []byte) (dir string, err error) {
	if dir, err = os.MkdirTemp(c.scratch, ""); err != nil {
		return "", err
	}
	return dir, writeChart(c.loaded, dir, edit)
}

func writeChart(c *chart.Chart, dir string, edit func([]byte) []byte) error {
	for _, f := range c.Raw {
		if strings.HasPrefix(f.Name, "charts/") || f.Name == "values.schema.json" || f.Name == ".helmignore" {
			continue
		}
		file, content := filepath.Join(dir, filepath.Clean("/"+f.Name)), edit(f.Data)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, content, 0o600)); err != nil {
			return err
		}
	}
	for i, sub := range c.Dependencies() {
		if err := writeChart(sub, filepath.Join(dir, "charts", fmt.Sprint(i)), edit); err != nil {
			return err
		}
	}
	return nil
}

// subcharts yields each by the key of its values, which is its alias if it has one.
func subcharts(c *chart.Chart) iter.Seq2[string, *chart.Chart] {
	named := map[string]*chart.Chart{}
	for _, sub := range c.Dependencies() {
		isListed := false
		for _, d := range c.Metadata.Dependencies {
			if d.Name == sub.Name() {
				named[cmp.Or(d.Alias, d.Name)], isListed = sub, true
			}
		}
		if !isListed {
			named[sub.Name()] = sub
		}
	}
	return maps.All(named)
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
	for key, sub := range subcharts(c) {
		below := slices.Concat(prefix, manifest.Path{key})
		if sub.Metadata.Type == "library" { // whose templates run on their caller's values
			below = prefix
		}
		paths = append(paths, mentioned(sub, below)...)
	}
	return paths
}
