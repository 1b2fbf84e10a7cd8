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

// A variant is the chart with one set of values. Lint checks each variant as a release of its own.
type variant struct {
	// name shows the values as Helm's flags.
	name string
	// file holds the values as a values file.
	file []byte
	// madeUp holds the values that lint has chosen. It is empty for the defaults and for a file in ci.
	madeUp change
	// switches holds the made-up values that turn autoscaling on.
	switches []manifest.Path
	// onlyChecksReplicas is set if the switch is for something else, such as a VerticalPodAutoscaler. Lint turns
	// it on only to see whether it removes replicas.
	onlyChecksReplicas bool
}

func (v variant) isMadeUp() bool { return len(v.madeUp) > 0 }

// switchNames returns a key that is equal for variants that turn on the same switches.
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

// variants returns the default values first, then the files in ci, then each autoscaling switch alone, and last all of
// the switches together.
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
	for _, summary := range l.summaries {
		for _, place := range l.dropNonComponents(summary.placesWriting(scalerKind())) {
			add(madeUpVariant(place.needs))
			// A user may turn the switches on and give nothing else.
			add(madeUpVariant(place.needs.switches()))
		}
	}
	// A template's conditions do not show a switch that renders no autoscaler, nor one that a helper hides.
	for _, path := range l.knownPaths() {
		if !aboutScaling().MatchString(switchName(path)) || !l.isOff(path) {
			continue
		}
		v := madeUpVariant(l.turnOn(path))
		if isSwitch(path) {
			all = append(all, v.madeUp...)
		} else {
			v.switches = []manifest.Path{path}
			v.onlyChecksReplicas = true
		}
		if !slices.ContainsFunc(alone, func(other variant) bool { return other.turnsOnOnly(path) }) {
			add(v)
		}
	}
	add(madeUpVariant(all))
	return slices.Concat([]variant{{name: "the default values"}}, files, alone), nil
}

// knownPaths returns the values that the chart's defaults or its templates name.
func (l *linter) knownPaths() []manifest.Path {
	return sortedPaths(slices.Concat(l.defaults.paths(), valuesInTemplates(l.loaded, nil)))
}

// dropNonComponents drops the places whose switch is in a map without an autoscaling block, if other maps have that
// block. A range over .Values also visits maps that are not components, such as serviceAccount.
func (l *linter) dropNonComponents(places []writtenKind) []writtenKind {
	declared := map[string]bool{}
	for _, place := range places {
		for _, path := range madeUpVariant(place.needs).switches {
			if l.defaults.at(path) == false {
				declared[lastSteps(path, 2)] = true
			}
		}
	}
	return slices.DeleteFunc(places, func(place writtenKind) bool {
		return slices.ContainsFunc(madeUpVariant(place.needs).switches, func(path manifest.Path) bool {
			return declared[lastSteps(path, 2)] && l.defaults.at(parent(path)) == nil
		})
	})
}

// turnsOnOnly reports whether the variant turns on a switch, and no other.
func (v variant) turnsOnOnly(path manifest.Path) bool {
	return v.madeUp.sets(path) && len(v.switches) < 2
}

// isOff reports whether a value is false, or is named like a switch and left out.
func (l *linter) isOff(path manifest.Path) bool {
	if !l.defaults.canHoldMap(parent(path)) {
		return false
	}
	value := l.defaults.at(path)
	if value == nil {
		return isEnableKey(path)
	}
	return value == false
}

// ciVariants returns a variant for each ci/*-values.yaml. It also looks on disk, since .helmignore often hides the ci
// folder from Helm's loader.
func (c *Chart) ciVariants() (variants []variant, err error) {
	const pattern = "ci/*-values.yaml"
	files := map[string][]byte{}
	for _, f := range c.loaded.Files {
		if isCI, _ := filepath.Match(pattern, f.Name); isCI {
			files[f.Name] = f.Data
		}
	}
	onDisk, _ := fs.Glob(os.DirFS(c.path), pattern) // This finds nothing if the chart is an archive.
	for _, name := range onDisk {
		files[name], err = new(manifest.Reader).ReadFile(filepath.Join(c.path, name))
		if err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		variants = append(variants, variant{name: "-f " + name, file: files[name]})
	}
	return variants, nil
}

var (
	// The short names count only at the start of a word, since authPassword has the letters of hpa.
	aboutScaling = lazy.Regexp(`(?i:autoscal|scaledobject)|(^|[^A-Za-z])(hpa|keda)|H(pa|PA)|K(eda|EDA)`)
	// aboutOtherSwitches matches the switches of a VerticalPodAutoscaler, and those that turn something off.
	aboutOtherSwitches = lazy.Regexp(
		`[Vv]ertical|(^|[^A-Za-z])vpa|V[Pp][Aa]|([Dd]isabled?|[Ss]kip|[Pp]aused?)([^a-z]|$)`)
)

func isAboutScaling(path manifest.Path) bool { return aboutScaling().MatchString(path.String()) }

func isEnableKey(path manifest.Path) bool {
	return slices.Contains([]string{"enabled", "enable", "create"}, last(path))
}

// isSwitch reports whether a value is named like one that turns an autoscaler on.
func isSwitch(path manifest.Path) bool {
	return aboutScaling().MatchString(switchName(path)) && !aboutOtherSwitches().MatchString(switchName(path))
}

// switchName returns the end of a path, which says what a switch is for. The rest is ignored, since a chart or a
// subchart may itself be named keda.
func switchName(path manifest.Path) string {
	if isEnableKey(path) {
		return lastSteps(path, 3)
	}
	return last(path)
}

// turnOn returns the settings that turn on a switch and each disabled component above it.
func (l *linter) turnOn(path manifest.Path) change {
	needs := change{{path, true}}
	for i := 1; i < len(path); i++ {
		if above := child(path[:i], "enabled"); l.defaults.at(above) == false {
			needs = append(needs, setting{above, true})
		}
	}
	return needs
}

// madeUpVariant returns the variant with some values. If a key is set twice, the first setting wins.
func madeUpVariant(needs change) (v variant) {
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
			text, _ := json.Marshal(s.value) // This cannot fail, since lint has built the list.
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
