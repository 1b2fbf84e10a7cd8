// Package compare finds how two revisions of a release differ. It ignores how their YAML is formatted.
package compare

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Revision holds a release's objects by their Key.
type Revision map[string]*manifest.Object

// A Key identifies an object across revisions. Objects that share a key are paired in their order.
type Key func(*manifest.Object) string

// ByName identifies an object as a cluster does. namespace is the default for objects that state none.
func ByName(namespace string) Key {
	return func(o *manifest.Object) string {
		kind := strings.TrimSuffix(o.Kind()+"."+scaling.Group(o.APIVersion()), ".")
		metadata := o.Get("metadata")
		return kind + " " + cmp.Or(metadata.Get("namespace").Text(), namespace) + "/" + metadata.Get("name").Text()
	}
}

// ByTemplate identifies an object by its template and kind, for charts that generate random names.
func ByTemplate(o *manifest.Object) string { return o.Source() + " " + o.Kind() }

// Of makes a revision of some objects.
func Of(objects []*manifest.Object, key Key) Revision { return keyed(objects, key) }

// Read makes a revision of every object in a render.
func Read(render []byte, key Key) (Revision, error) {
	stream, err := manifest.Read("the render", render, manifest.AnyKind)
	if err != nil {
		return nil, err
	}
	return Of(stream.Objects, key), nil
}

// keyed indexes items by a key. A repeated key gets a number, as in "web #2".
func keyed[T any](items []T, key func(T) string) map[string]T {
	all := map[string]T{}
	seen := map[string]int{}
	for _, item := range items {
		name := key(item)
		seen[name]++
		if seen[name] > 1 {
			name += fmt.Sprint(" #", seen[name])
		}
		all[name] = item
	}
	return all
}

// KeysOfBoth returns the keys of two maps, sorted.
func KeysOfBoth[V any](a, b map[string]V) []string {
	keys := slices.Collect(maps.Keys(a))
	keys = slices.AppendSeq(keys, maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Content returns the fields of an object as the cluster receives them, or nil if o is nil.
func Content(o *manifest.Object) map[string]any {
	if o == nil {
		return nil
	}
	fields, _ := o.Root().Any().(map[string]any)
	metadata, _ := fields["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	// Helm 4 adds this annotation only for the post-renderer. Afterwards it removes it, and drops an empty map too.
	delete(annotations, manifest.HelmSourceAnnotation)
	if len(annotations) == 0 {
		delete(metadata, "annotations")
	}
	return fields
}

// Same reports whether two values mean the same. The order of a list counts.
func Same(a, b manifest.Value) bool { return reflect.DeepEqual(a.Any(), b.Any()) }

// Objects returns the keys of the objects that differ, or that one revision lacks.
func Objects(a, b Revision) []string {
	return slices.DeleteFunc(KeysOfBoth(a, b), func(key string) bool {
		return reflect.DeepEqual(Content(a[key]), Content(b[key]))
	})
}

// Fields returns the scalars that differ, or that one revision lacks, in order.
func Fields(a, b Revision) (fields []Field) {
	var walk func(at Field, a, b manifest.Value)
	walk = func(at Field, a, b manifest.Value) {
		if a.Text() != b.Text() || isScalar(a) != isScalar(b) {
			fields = append(fields, at)
		}
		inA := Children(a)
		inB := Children(b)
		for _, step := range KeysOfBoth(inA, inB) {
			walk(at.Child(step), inA[step], inB[step])
		}
	}
	for _, key := range Objects(a, b) {
		root := Field{Object: key}
		walk(root, a.At(root), b.At(root))
	}
	return fields
}

func isScalar(v manifest.Value) bool {
	isCollection := v.Kind() == manifest.Map || v.Kind() == manifest.List
	return v.IsSet() && !isCollection
}

// Children returns the fields of a map, or the items of a list. Items may be reordered, so an item's key is its name,
// or for a metric what it measures. Only an item with neither is keyed by its index.
func Children(v manifest.Value) map[string]manifest.Value {
	if v.Kind() != manifest.List {
		return maps.Collect(v.Fields())
	}
	index := -1
	return keyed(v.Items(), func(item manifest.Value) string {
		index++
		return cmp.Or(item.Get("name").Text(), metricName(item), strconv.Itoa(index))
	})
}

// metricName returns the name of what an HPA's metric measures, or "" for any other item.
func metricName(item manifest.Value) string {
	for _, metricType := range scaling.MetricTypes {
		source := item.Get(metricType.Field())
		name := cmp.Or(source.Get("name").Text(), source.Get("metric", "name").Text())
		if name != "" {
			return strings.TrimPrefix(source.Get("container").Text()+"/"+name, "/")
		}
	}
	return ""
}
