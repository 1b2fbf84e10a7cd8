// Package compare tells how two revisions of a release differ, whatever their spelling.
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

// A Revision holds a release's objects, each under the key by which another revision has it.
type Revision map[string]*manifest.Object

// A Key says which object of another revision is the same one. Objects that share a key go by their order.
type Key func(*manifest.Object) string

// ByName identifies an object as a cluster does. namespace is that of the objects that state none.
func ByName(namespace string) Key {
	return func(o *manifest.Object) string {
		kind, metadata := strings.TrimSuffix(o.Kind()+"."+scaling.Group(o.APIVersion()), "."), o.Get("metadata")
		return kind + " " + cmp.Or(metadata.Get("namespace").Text(), namespace) + "/" + metadata.Get("name").Text()
	}
}

// ByTemplate identifies an object whose name may be random.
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

func keyed[T any](items []T, key func(T) string) map[string]T {
	all, seen := map[string]T{}, map[string]int{}
	for _, item := range items {
		name := key(item)
		if seen[name]++; seen[name] > 1 {
			name += fmt.Sprint(" #", seen[name])
		}
		all[name] = item
	}
	return all
}

// KeysOfBoth returns the keys of two maps, sorted.
func KeysOfBoth[V any](a, b map[string]V) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}

// Content returns an object as the cluster gets it, or nil for none.
func Content(o *manifest.Object) map[string]any {
	if o == nil {
		return nil
	}
	fields, _ := o.Root().Any().(map[string]any)
	metadata, _ := fields["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	// Helm 4 adds the one for a post-renderer, and drops the field if it is empty.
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
		inA, inB := Children(a), Children(b)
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
	return v.IsSet() && v.Kind() != manifest.Map && v.Kind() != manifest.List
}

// Children returns what a map or a list holds. It knows an item by its name, and a metric by what it measures,
// since either may move.
func Children(v manifest.Value) map[string]manifest.Value {
	if v.Kind() != manifest.List {
		return maps.Collect(v.Fields())
	}
	place := -1
	return keyed(v.Items(), func(item manifest.Value) string {
		place++
		return cmp.Or(item.Get("name").Text(), metricName(item), strconv.Itoa(place))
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
