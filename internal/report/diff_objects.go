package report

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// DiffObjects is a unified diff for each object that differs, whatever its spelling. It says
// which keys of a Secret change, and never their values. namespace is for objects that state none.
func DiffObjects(before, after []*manifest.Object, namespace string) (diff []byte) {
	old, coming := byName(before, namespace), byName(after, namespace)
	for _, name := range keysOfBoth(old, coming) {
		if old[name]["kind"] == "Secret" || coming[name]["kind"] == "Secret" {
			hideSecret(old[name], coming[name])
		}
		diff = append(diff,
			udiff.Unified(name+" (deployed)", name+" (coming)", spelled(old[name]), spelled(coming[name]))...)
	}
	return diff
}

func spelled(object map[string]any) string {
	if object == nil {
		return ""
	}
	return string(manifest.Marshal(object))
}

func byName(objects []*manifest.Object, namespace string) map[string]map[string]any {
	named := map[string]map[string]any{}
	for _, o := range objects {
		fields, _ := o.Root().Any().(map[string]any)
		metadata, _ := fields["metadata"].(map[string]any)
		annotations, _ := metadata["annotations"].(map[string]any)
		// Helm 4 adds the one for a post-renderer, and drops the field if it is empty.
		delete(annotations, manifest.HelmSourceAnnotation)
		if len(annotations) == 0 {
			delete(metadata, "annotations")
		}
		kind := strings.TrimSuffix(o.Kind()+"."+scaling.Group(o.APIVersion()), ".")
		named[Printable(kind+" "+cmp.Or(o.Get("metadata", "namespace").Text(), namespace)+"/"+
			o.Get("metadata", "name").Text())] = fields
	}
	return named
}

func keysOfBoth[V any](a, b map[string]V) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}

// hideSecret leaves what names two Secrets, either of which may be nil. An annotation may hold a copy of the data.
func hideSecret(old, coming map[string]any) {
	for _, key := range keysOfBoth(old, coming) {
		switch key {
		case "apiVersion", "kind", "type", "immutable":
		case "metadata":
			hide(inner(old, key), inner(coming, key), "annotations")
		default:
			hide(old, coming, key)
		}
	}
}

func inner(fields map[string]any, key string) map[string]any {
	m, _ := fields[key].(map[string]any)
	return m
}

// hide replaces every value at and below a key, so that they differ only where the values did.
func hide(old, coming map[string]any, key string) {
	mask := "(hidden)"
	if old[key] != nil && !reflect.DeepEqual(old[key], coming[key]) {
		mask = "(hidden, changed)"
	}
	below, comingBelow := inner(old, key), inner(coming, key)
	for _, name := range keysOfBoth(below, comingBelow) {
		hide(below, comingBelow, name)
	}
	if old[key] != nil && below == nil {
		old[key] = "(hidden)"
	}
	if coming[key] != nil && comingBelow == nil {
		coming[key] = mask
	}
}
