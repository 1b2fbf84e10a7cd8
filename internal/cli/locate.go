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

// locator finds the file that an annotation can point at. Helm names a template
// by its chart's name, which is rarely the chart's folder. fallbacks are the
// user's own files, for a chart that is not in the repository.
func locator(fallbacks ...string) func(*manifest.Object) string {
	charts := sync.OnceValue(findCharts)
	return func(o *manifest.Object) string {
		if o.File() != report.Stdin && o.HasText() && isFile(o.File()) {
			return o.File()
		}
		var candidates []string
		if chart, template, found := strings.Cut(o.Source(), "/"); found && filepath.IsLocal(template) {
			for _, name := range []string{template, "values.yaml"} { // which stands for a packed subchart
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
	// It may be run from a home folder as well as from a repository.
	const mostEntries = 200_000
	charts, entries := map[string][]string{}, 0
	_ = filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		entries++
		switch name := filepath.Base(path); {
		case entries > mostEntries:
			return fs.SkipAll
		case err == nil && entry.IsDir() && notSearched().MatchString(name):
			return fs.SkipDir
		case err == nil && name == "Chart.yaml":
			if stream, err := new(manifest.Reader).Open(path, manifest.AnyKind); err == nil && len(stream.Objects) > 0 {
				name := stream.Objects[0].Get("name").Text()
				charts[name] = append(charts[name], filepath.Dir(path))
			}
		}
		return nil
	})
	return charts
}
