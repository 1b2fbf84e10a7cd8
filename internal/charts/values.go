package charts

import (
	"maps"
	"slices"

	"github.com/hpafix/hpafix/internal/manifest"
)

// values are a chart's, as YAML gives them.
type values map[string]any

func (v values) at(path manifest.Path) any { return path.In(map[string]any(v)) }

// set makes the maps on the way.
func (v values) set(path manifest.Path, value any) {
	for _, step := range path[:len(path)-1] {
		inner, isMap := v[step].(map[string]any)
		if !isMap {
			inner = map[string]any{}
			v[step] = inner
		}
		v = inner
	}
	v[path[len(path)-1]] = value
}

// takesMap reports whether a map can be set at a path without replacing a value of another type.
func (v values) takesMap(path manifest.Path) bool {
	for i := range path {
		switch v.at(path[:i+1]).(type) {
		case nil, map[string]any:
		default:
			return false
		}
	}
	return true
}

// paths returns that of every value outside of lists, maps too, in order.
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

func last(path manifest.Path) string { return path[len(path)-1] }

// ending returns the last steps of a path, as text.
func ending(path manifest.Path, steps int) string { return path[max(len(path)-steps, 0):].String() }

func child(path manifest.Path, steps ...string) manifest.Path { return slices.Concat(path, steps) }

// file returns the values as a file, or nil if there are none.
func (v values) file() []byte {
	if len(v) == 0 {
		return nil
	}
	return manifest.Marshal(map[string]any(v))
}
