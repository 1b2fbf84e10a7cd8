package cli

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/report"
)

// locator returns a function that finds the file for an annotation. Helm names a template
// by its chart's name, which is rarely the chart's folder. fallbacks are the
// user's own files, for a chart that is not in the repository.
func locator(fallbacks ...string) func(*manifest.Object) string {
	charts := sync.OnceValue(findCharts)
	return func(o *manifest.Object) string {
		wasReadFromFile := o.File() != report.Stdin && o.HasText()
		if wasReadFromFile && isFile(o.File()) {
			return o.File()
		}
		var candidates []string
		if chart, template, found := strings.Cut(o.Source(), "/"); found && filepath.IsLocal(template) {
			// The template of a packed subchart has no file, so the parent's values.yaml stands in for it.
			for _, name := range []string{template, "values.yaml"} {
				for _, dir := range charts()[chart] {
					candidates = append(candidates, filepath.Join(dir, name))
				}
			}
		}
		for _, name := range slices.Concat(candidates, fallbacks) {
			if isFile(name) {
				return name
			}
		}
		return ""
	}
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

var notSearched = lazy.Regexp(`^(\..+|node_modules)$`)

// findCharts returns the folders of the charts below the working directory, by their names.
func findCharts() map[string][]string {
	// The search has a limit, since hpafix may be run from a home folder.
	const mostEntries = 200_000
	charts := map[string][]string{}
	entries := 0
	_ = filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		entries++
		switch {
		case entries > mostEntries:
			return fs.SkipAll
		case err != nil:
			return nil //nolint:nilerr // A folder that cannot be read only costs an annotation its file.
		case entry.IsDir() && notSearched().MatchString(entry.Name()):
			return fs.SkipDir
		case entry.Name() == "Chart.yaml":
			if name, ok := chartName(path); ok {
				charts[name] = append(charts[name], filepath.Dir(path))
			}
		}
		return nil
	})
	return charts
}

// chartName reads the name in a Chart.yaml.
func chartName(file string) (name string, ok bool) {
	stream, err := new(manifest.Reader).Open(file, manifest.AnyKind)
	if err != nil || len(stream.Objects) == 0 {
		return "", false
	}
	return stream.Objects[0].Get("name").Text(), true
}
