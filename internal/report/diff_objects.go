package report

import (
	"cmp"
	"reflect"

	"github.com/aymanbagabas/go-udiff"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/manifest"
)

// DiffObjects is a unified diff for each object that differs. It says which keys of a Secret change,
// and never their values.
func DiffObjects(before, after compare.Revision) (diff []byte) {
	for _, key := range compare.Objects(before, after) {
		old := compare.Content(before[key])
		coming := compare.Content(after[key])
		name := Printable(key)
		if cmp.Or(before[key], after[key]).Kind() == "Secret" {
			hideSecret(old, coming)
		}
		diff = append(diff, udiff.Unified(name+" (deployed)", name+" (coming)", asYAML(old), asYAML(coming))...)
	}
	return diff
}

func asYAML(object map[string]any) string {
	if object == nil {
		return ""
	}
	return string(manifest.Marshal(object))
}

// hideSecret masks the contents of two versions of a Secret, either of which may be nil. It masks their
// annotations too, since one may hold a copy of the data.
func hideSecret(old, coming map[string]any) {
	for _, key := range compare.KeysOfBoth(old, coming) {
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
	below := inner(old, key)
	comingBelow := inner(coming, key)
	for _, name := range compare.KeysOfBoth(below, comingBelow) {
		hide(below, comingBelow, name)
	}
	if old[key] != nil && below == nil {
		old[key] = "(hidden)"
	}
	if coming[key] != nil && comingBelow == nil {
		coming[key] = mask
	}
}
