package charts

import (
	"encoding/json"
	"fmt"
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
	// onlyChecksReplicas is set for a switch of something else, such as a vertical autoscaler. It is turned on
	// only to see whether it removes replicas.
	onlyChecksReplicas bool
}

func (v variant) isMadeUp() bool { return len(v.madeUp) > 0 }

// switchNames is the same for the variants that turn the same switches on.
func (v variant) switchNames() string {
	if len(v.switches) == 0 {
		return v.name
	}
	return fmt.Sprint(v.switches)
}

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
	add := func(v variant) {
		if v.isMadeUp() && !slices.ContainsFunc(alone, func(other variant) bool { return other.name == v.name }) {
			alone = append(alone, v)
		}
	}
	for _, r := range l.readings {
		for _, place := range l.dropNonComponents(r.writes(scalerKind())) {
			add(madeUp(place.needs))
			// A user may turn the switches on and give nothing else.
			add(madeUp(place.needs.switches()))
		}
	}
	// A template's conditions do not show a switch that renders no autoscaler, nor one that a helper hides.
	for _, path := range l.knownPaths() {
		if !aboutScaling().MatchString(switchName(path)) || !l.isOff(path) {
			continue
		}
		v := madeUp(l.turnOn(path))
		if isSwitch(path) {
			all = append(all, v.madeUp...)
		} else {
			v.switches = []manifest.Path{path}
			v.onlyChecksReplicas = true
		}
		if !slices.ContainsFunc(alone, func(other variant) bool { return other.isOnly(path) }) {
			add(v)
		}
	}
	add(madeUp(all))
	return slices.Concat([]variant{{name: "the default values"}}, files, alone), nil
}

// knownPaths returns the values that the chart's defaults or its templates name.
func (l *linter) knownPaths() []manifest.Path {
	return sortedPaths(slices.Concat(l.defaults.paths(), mentioned(l.loaded, nil)))
}

// dropNonComponents skips the maps that have no autoscaling block while others do. A range over .Values also visits
// maps that are no component, such as serviceAccount.
func (l *linter) dropNonComponents(places []guarded[string]) []guarded[string] {
	declared := map[string]bool{}
	for _, place := range places {
		for _, path := range madeUp(place.needs).switches {
			if l.defaults.at(path) == false {
				declared[ending(path, 2)] = true
			}
		}
	}
	return slices.DeleteFunc(places, func(place guarded[string]) bool {
		return slices.ContainsFunc(madeUp(place.needs).switches, func(path manifest.Path) bool {
			return declared[ending(path, 2)] && l.defaults.at(path[:len(path)-1]) == nil
		})
	})
}

// isOnly reports whether the variant turns on a switch, and no other.
func (v variant) isOnly(path manifest.Path) bool {
	return v.madeUp.sets(path) && len(v.switches) < 2
}

// isOff reports whether a value is false, or is named like a switch and left out.
func (l *linter) isOff(path manifest.Path) bool {
	if !l.defaults.takesMap(path[:len(path)-1]) {
		return false
	}
	value := l.defaults.at(path)
	if value == nil {
		return isEnabler(path)
	}
	return value == false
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
	// The short names count only at the start of a word, since authPassword has the letters of hpa.
	aboutScaling = lazy.Regexp(`(?i:autoscal|scaledobject)|(^|[^A-Za-z])(hpa|keda)|H(pa|PA)|K(eda|EDA)`)
	aboutOthers  = lazy.Regexp(`[Vv]ertical|(^|[^A-Za-z])vpa|V[Pp][Aa]|([Dd]isabled?|[Ss]kip|[Pp]aused?)([^a-z]|$)`)
)

func isAboutScaling(path manifest.Path) bool { return aboutScaling().MatchString(path.String()) }

func isEnabler(path manifest.Path) bool {
	return slices.Contains([]string{"enabled", "enable", "create"}, last(path))
}

// isSwitch reports whether a value is named like one that turns an autoscaler on.
func isSwitch(path manifest.Path) bool {
	return aboutScaling().MatchString(switchName(path)) && !aboutOthers().MatchString(switchName(path))
}

// switchName takes only the last steps, since a chart or a subchart may itself be named keda.
func switchName(path manifest.Path) string {
	if isEnabler(path) {
		return ending(path, 3)
	}
	return last(path)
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
	var scalars, lists []string
	for _, s := range needs {
		if v.madeUp.sets(s.path) {
			continue
		}
		v.madeUp = append(v.madeUp, s)
		if isSwitch(s.path) && s.value == true {
			v.switches = append(v.switches, s.path)
		}
		if _, isList := s.value.([]any); isList {
			text, _ := json.Marshal(s.value) // which lint itself has made
			lists = append(lists, fmt.Sprintf("--set-json '%s=%s'", s.path, text))
		} else {
			scalars = append(scalars, s.path.String()+"="+manifest.Inline(s.value))
		}
	}
	slices.Sort(scalars)
	if len(scalars) > 0 {
		lists = slices.Insert(lists, 0, "--set "+strings.Join(scalars, ","))
	}
	v.name = strings.Join(lists, " ")
	v.file = v.madeUp.file()
	return v
}
