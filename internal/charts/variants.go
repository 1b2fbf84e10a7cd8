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
)

// A variant is the chart with some values, which is a release of its own.
type variant struct {
	// name says which values, as Helm's flags.
	name string
	// file holds them.
	file []byte
	// madeUp has the values that lint sets, and switches those of them that are about autoscaling.
	madeUp   change
	switches []manifest.Path
}

func (v variant) isMadeUp() bool { return len(v.madeUp) > 0 }

var (
	scalerKind   = lazy.Regexp(`^(HorizontalPodAutoscaler|(HTTP)?ScaledObject|ScaledJob)$`)
	workloadKind = lazy.Regexp(`^(Deployment|StatefulSet|Rollout|ReplicaSet)$`)
)

// variants has the default values first.
func (l *linter) variants() ([]variant, error) {
	files, err := l.ciVariants()
	if err != nil {
		return nil, err
	}
	var alone []variant
	var all change
	add := func(needs change) {
		v := madeUp(needs)
		if v.isMadeUp() && !slices.ContainsFunc(alone, func(other variant) bool { return other.name == v.name }) {
			alone = append(alone, v)
		}
	}
	for _, r := range l.readings {
		for _, place := range r.writes(scalerKind()) {
			add(place.needs)
		}
	}
	// A template's conditions do not show a switch that renders no autoscaler, nor one that a helper hides.
	for _, path := range sortedPaths(slices.Concat(l.defaults.paths(), mentioned(l.loaded, nil))) {
		isOff := l.defaults.at(path) == false || l.defaults.at(path) == nil && isEnabler(path)
		if !isOff || !isSwitch(path) || !l.defaults.takesMap(path[:len(path)-1]) {
			continue
		}
		needs := l.turnOn(path)
		if !slices.ContainsFunc(alone, func(v variant) bool { return v.madeUp.sets(path) }) {
			add(needs)
		}
		all = append(all, needs...)
	}
	add(all)
	return slices.Concat([]variant{{name: "the default values"}}, files, alone), nil
}

func (c change) sets(path manifest.Path) bool {
	return slices.ContainsFunc(c, func(s setting) bool { return slices.Equal(s.path, path) })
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

// turnOn turns on what a switch lies under, too.
func (l *linter) turnOn(path manifest.Path) change {
	needs := change{{path, true}}
	for i := 1; i < len(path); i++ {
		if above := child(path[:i], "enabled"); l.defaults.at(above) == false {
			needs = append(needs, setting{above, true})
		}
	}
	return needs
}

func madeUp(needs change) (v variant) {
	var flags []string
	for _, s := range needs {
		if v.madeUp.sets(s.path) {
			continue
		}
		v.madeUp, flags = append(v.madeUp, s), append(flags, s.path.String()+"="+manifest.Inline(s.value))
		if isSwitch(s.path) && s.value == true {
			v.switches = append(v.switches, s.path)
		}
	}
	slices.Sort(flags)
	v.name, v.file = "--set "+strings.Join(flags, ","), v.madeUp.values().file()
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

// withoutRequired lets a template get past the values that it demands. 1 passes for a number and for a name,
// and backquotes end no YAML string.
func withoutRequired(template []byte) []byte {
	return action().ReplaceAllFunc(template, func(text []byte) []byte {
		return requirement().ReplaceAll(text, []byte("${1}default `1`"))
	})
}

// disarm also lets it get past fail.
func disarm(template []byte) []byte {
	return action().ReplaceAllFunc(withoutRequired(template), func(text []byte) []byte {
		return failure().ReplaceAll(text, []byte("${1}printf `%.0s`"))
	})
}
