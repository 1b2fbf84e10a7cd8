package charts

import (
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/manifest"
)

// A change is a group of Helm values that are set together.
type change []setting

// A setting is one key of a values file. A list is one value, since Helm replaces it whole.
type setting struct {
	path  manifest.Path
	value any
}

func (c change) values() values {
	v := values{}
	for _, s := range c {
		v.set(s.path, s.value)
	}
	return v
}

func (c change) file() []byte { return c.values().file() }

func (c change) sets(path manifest.Path) bool {
	return slices.ContainsFunc(c, func(s setting) bool { return slices.Equal(s.path, path) })
}

// with returns a copy with more settings. Each replaces the settings at, above or below its key.
func (c change) with(more ...setting) change {
	c = slices.Clone(c)
	for _, s := range more {
		c = slices.DeleteFunc(c, func(old setting) bool { return old.path.Within(s.path) || s.path.Within(old.path) })
		c = append(c, s)
	}
	return c
}

// switches returns the settings that are true or false.
func (c change) switches() change {
	return slices.DeleteFunc(slices.Clone(c), func(s setting) bool {
		_, isBool := s.value.(bool)
		return !isBool
	})
}

// switchesFor returns the switches that can be set together with a value, because they are not at or above its path.
func (c change) switchesFor(path manifest.Path) change {
	return slices.DeleteFunc(c.switches(), func(s setting) bool { return path.Within(s.path) })
}

// keys lists the keys for a message, without their values.
func (c change) keys() string {
	var paths []manifest.Path
	for _, s := range c {
		paths = append(paths, s.path)
	}
	var names []string
	for _, path := range sortedPaths(paths) {
		names = append(names, path.String())
	}
	return strings.Join(names, ", ")
}

// patch returns the settings that turn one value at a path into another. Helm merges maps, so a key is removed by
// setting it to null.
func patch(path manifest.Path, from, to any) (c change) {
	if manifest.Inline(from) == manifest.Inline(to) {
		return nil
	}
	fromMap, _ := from.(map[string]any)
	toMap, _ := to.(map[string]any)
	if len(toMap) == 0 {
		return change{{path, to}}
	}
	for _, name := range compare.KeysOfBoth(fromMap, toMap) {
		c = append(c, patch(child(path, name), fromMap[name], toMap[name])...)
	}
	return c
}
