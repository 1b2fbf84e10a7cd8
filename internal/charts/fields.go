package charts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
)

// A field is one scalar of a render. Its object goes by template, kind and place, since a name may be random.
type field struct {
	object string
	// path has a line break between its steps, and a name for a list's item that has one.
	path string
}

func (f field) steps() manifest.Path { return strings.Split(f.path, "\n") }

var amountPath = lazy.Regexp(`\n(?:initC|c)ontainers\n[^\n]*\nresources\n(requests|limits)\n[^\n]*$`)

// isAmount reports whether it is a container's request or limit.
func (f field) isAmount() bool { return amountPath().MatchString(f.path) }

// amount returns the last steps of such a field, as requests and cpu.
func (f field) amount() manifest.Path { return f.steps()[len(f.steps())-2:] }

// beside returns another amount of the same container.
func (f field) beside(amount manifest.Path) field {
	steps := f.steps()
	return field{f.object, strings.Join(slices.Concat(steps[:len(steps)-2], amount), "\n")}
}

// fields are a render, taken apart so that two can be compared.
type fields struct {
	text map[field]string
	maps map[field]manifest.Value
	// names and objects are by a field's object.
	names   map[string]string
	objects map[string]*manifest.Object
}

func readFields(render []byte) (fields, error) {
	f := fields{map[field]string{}, map[field]manifest.Value{}, map[string]string{}, map[string]*manifest.Object{}}
	stream, err := manifest.Read("the render", render, manifest.AnyKind)
	if err != nil {
		return f, err
	}
	seen := map[string]int{}
	for _, o := range stream.Objects {
		id := o.Source() + " " + o.Kind()
		seen[id]++
		id += fmt.Sprint(" ", seen[id])
		f.names[id], f.objects[id] = o.Kind()+" "+o.Get("metadata", "name").Text(), o
		f.add(field{id, ""}, o.Root())
	}
	return f, nil
}

func (f fields) add(at field, v manifest.Value) {
	below := func(step string) field { return field{at.object, strings.TrimPrefix(at.path+"\n"+step, "\n")} }
	switch v.Kind() {
	case manifest.Map:
		f.maps[at] = v
		for key, inner := range v.Fields() {
			f.add(below(key), inner)
		}
	case manifest.List:
		for i, item := range v.Items() {
			// A metric goes by its resource, since the filter sorts them.
			f.add(below(cmp.Or(item.Get("name").Text(), item.Get("resource", "name").Text(), strconv.Itoa(i))), item)
		}
	default:
		if v.IsSet() {
			f.text[at] = v.Text()
		}
	}
}

// changed returns the fields that two renders do not have alike, in order.
func changed(a, b fields) []field {
	different := map[field]bool{}
	for _, pair := range [][2]fields{{a, b}, {b, a}} {
		for f, text := range pair[0].text {
			if other, isSet := pair[1].text[f]; !isSet || other != text {
				different[f] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(different), func(a, b field) int {
		return cmp.Or(cmp.Compare(a.object, b.object), cmp.Compare(a.path, b.path))
	})
}

// describe names a field. It gives no value but an amount, since any other may be the user's own.
func (f fields) describe(at field) string {
	steps, name := at.steps(), f.names[at.object]
	switch {
	case at.isAmount():
		return strings.TrimSpace(fmt.Sprintf("%s, container %s: %s %s", name, steps[len(steps)-4], at.amount(),
			f.text[at]))
	case strings.HasPrefix(name, "Secret "):
		return name
	}
	return fmt.Sprintf("%s: %s", name, steps)
}
