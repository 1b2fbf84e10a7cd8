package charts

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/sizing"
)

// A variant is the chart with some values, which is a release of its own.
type variant struct {
	// name says which values, as Helm's flags.
	name string
	// file holds them.
	file []byte
	// on has the values that lint turns on, and switches those of them that are about autoscaling.
	on, switches []manifest.Path
}

func (v variant) isMadeUp() bool { return len(v.on) > 0 }

func (c *Chart) variants() ([]variant, error) {
	variants := []variant{{name: "the default values"}}
	files, err := c.ciVariants()
	if err != nil {
		return nil, err
	}
	defaults := values(sizing.DefaultValues(c.loaded))
	var alone []variant
	var all []manifest.Path
	for _, path := range sortedPaths(slices.Concat(defaults.paths(), mentioned(c.loaded, nil))) {
		_, isBool := defaults.at(path).(bool)
		mayBeBool := isBool || defaults.at(path) == nil && isEnabler(path)
		if mayBeBool && isSwitch(path) && defaults.takesMap(path[:len(path)-1]) {
			if v := turnOn(defaults, path); v.isMadeUp() {
				alone, all = append(alone, v), append(all, path)
			}
		}
	}
	if len(all) > 1 {
		alone = append(alone, turnOn(defaults, all...))
	}
	return slices.Concat(variants, files, alone), nil
}

// ciVariants reads a folder itself, since .helmignore often leaves ci out.
func (c *Chart) ciVariants() (variants []variant, err error) {
	const pattern = "ci/*-values.yaml"
	files := map[string][]byte{}
	for _, f := range c.loaded.Files {
		if isCI, _ := filepath.Match(pattern, f.Name); isCI {
			files[f.Name] = f.Data
		}
	}
	onDisk, _ := fs.Glob(os.DirFS(c.path), pattern) // an archive has none
	for i := 0; i < len(onDisk) && err == nil; i++ {
		files[onDisk[i]], err = new(manifest.Reader).ReadFile(filepath.Join(c.path, onDisk[i]))
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		variants = append(variants, variant{name: "-f " + name, file: files[name]})
	}
	return variants, err
}

var (
	aboutScaling = lazy.Regexp(`(?i)autoscal|hpa|keda|scaledobject`)
	aboutOthers  = lazy.Regexp(`(?i)vertical|vpa|disable|skip|pause`)
)

func isEnabler(path manifest.Path) bool {
	return slices.Contains([]string{"enabled", "enable", "create"}, last(path))
}

// isSwitch goes by the last two steps, since a chart or a subchart may itself be named keda.
func isSwitch(path manifest.Path) bool {
	name := last(path)
	if isEnabler(path) && len(path) > 1 {
		name = path[max(len(path)-3, 0):].String()
	}
	return aboutScaling().MatchString(name) && !aboutOthers().MatchString(name)
}

// turnOn turns on what the switches lie under, too.
func turnOn(defaults values, switches ...manifest.Path) variant {
	v := variant{switches: switches}
	for _, path := range switches {
		for i := 1; i < len(path); i++ {
			if above := child(path[:i], "enabled"); defaults.at(above) == false {
				v.on = append(v.on, above)
			}
		}
		if defaults.at(path) != true {
			v.on = append(v.on, path)
		}
	}
	v.on = sortedPaths(v.on)
	var settings []string
	on := values{}
	for _, path := range v.on {
		on.set(path, true)
		settings = append(settings, path.String()+"=true")
	}
	v.name, v.file = "--set "+strings.Join(settings, ","), on.file()
	return v
}

const (
	quoted   = `"(?:[^"\\]|\\.)*"|` + "`[^`]*`"
	argument = quoted + `|[$.][$.\w]*|\((?:` + quoted + `|[^()"]|\((?:` + quoted + `|[^()"])*\))*\)`
	call     = `((?:\{\{-?|[(|=]|\b(?:if|with|range)\b)\s*)`
)

var (
	action      = lazy.Regexp(`(?s)\{\{.*?\}\}`)
	requirement = lazy.Regexp(call + `required\s+(?:` + argument + `)`)
	failure     = lazy.Regexp(call + `fail\b`)
)

// disarm lets a template get past the values that it demands. 1 passes for a number and for a name,
// and backquotes end no YAML string.
func disarm(template []byte) []byte {
	return action().ReplaceAllFunc(template, func(text []byte) []byte {
		text = requirement().ReplaceAll(text, []byte("${1}default `1`"))
		return failure().ReplaceAll(text, []byte("${1}printf `%.0s`"))
	})
}
