package fixes

import (
	"slices"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/schema"
)

// properPlaces returns the empty places where an unknown field could stand with
// another indent: in a map around it, or in one beside it. Places in maps that
// are there come before places in maps that would have to be made.
func properPlaces(v manifest.Value, above []place) []place {
	var present, absent []place
	consider := func(parent place) {
		field := parent.field.Get(v.Key())
		if field == nil || field.Legacy {
			return
		}
		to := parent.Get(v.Key())
		switch {
		case !fits(v, field) || !isEmpty(to):
		case parent.Exists():
			present = append(present, place{to, field})
		default:
			absent = append(absent, place{to, field})
		}
	}
	for _, outer := range above[:len(above)-1] {
		consider(outer)
	}
	eachMapBelow(above[len(above)-1], consider)
	if len(present) > 0 {
		return present
	}
	return absent
}

// eachMapBelow visits the maps under a place, and those that could be made there.
func eachMapBelow(at place, visit func(place)) {
	// A metric has one source, so no other is made for a stray field.
	onlyPresent := at.field.Get("containerResource") != nil
	for _, field := range at.field.Fields {
		inner := place{at.Get(field.Name), field}
		if field.Kind == schema.List {
			items := inner.Items()
			if len(items) == 0 {
				continue
			}
			// Only the last item can have lost a field to the map around the list.
			inner = place{items[len(items)-1], field.Item}
		}
		if inner.field.Kind != schema.Object || inner.Expect(manifest.Map) != nil {
			continue
		}
		if inner.Exists() || !onlyPresent {
			visit(inner)
			eachMapBelow(inner, visit)
		}
	}
}

// fits reports whether a value has the shape of a field, give or take quotes.
func fits(v manifest.Value, field *schema.Field) bool {
	switch v.Kind() {
	case manifest.Null:
		return true
	case manifest.Map:
		return field.Kind == schema.Object || field.Kind == schema.Strings
	case manifest.List:
		return field.Kind == schema.List
	}
	return !slices.Contains([]schema.Kind{schema.Object, schema.Strings, schema.List, schema.Opaque}, field.Kind)
}
