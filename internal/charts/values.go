package charts

import (
	"maps"
	"slices"

	"github.com/hpafix/hpafix/internal/manifest"
)

// values are a chart's Helm values, as decoded from YAML.
type values map[string]any

func (v values) at(path manifest.Path) any { return path.In(map[string]any(v)) }

func (v values) isMap(path manifest.Path) bool {
	_, isMap := v.at(path).(map[string]any)
	return isMap
}

// set stores a value at a path, and creates the maps above it.
func (v values) set(path manifest.Path, value any) {
	for _, step := range parent(path) {
		inner, isMap := v[step].(map[string]any)
		if !isMap {
			inner = map[string]any{}
			v[step] = inner
		}
		v = inner
	}
	v[last(path)] = value
}

// canHoldMap reports whether a map can be set at a path without replacing a value of another type.
func (v values) canHoldMap(path manifest.Path) bool {
	for i := range path {
		switch v.at(path[:i+1]).(type) {
		case nil, map[string]any:
		default:
			return false
		}
	}
	return true
}

// paths returns the sorted paths of all values, including maps. It does not look inside lists.
func (v values) paths() (paths []manifest.Path) {
	for _, key := range slices.Sorted(maps.Keys(v)) {
		paths = append(paths, manifest.Path{key})
		inner, _ := v[key].(map[string]any)
		for _, below := range values(inner).paths() {
			paths = append(paths, slices.Concat(manifest.Path{key}, below))
		}
	}
	return paths
}

func sortedPaths(paths []manifest.Path) []manifest.Path {
	slices.SortFunc(paths, slices.Compare)
	return slices.CompactFunc(paths, slices.Equal)
}

func parent(path manifest.Path) manifest.Path { return path[:len(path)-1] }

func last(path manifest.Path) string { return path[len(path)-1] }

// lastSteps returns the last steps of a path, as text.
func lastSteps(path manifest.Path, steps int) string { return path[max(len(path)-steps, 0):].String() }

func child(path manifest.Path, steps ...string) manifest.Path { return slices.Concat(path, steps) }

// file returns the values as a file, or nil if there are none.
func (v values) file() []byte {
	if len(v) == 0 {
		return nil
	}
	return manifest.Marshal(map[string]any(v))
}
