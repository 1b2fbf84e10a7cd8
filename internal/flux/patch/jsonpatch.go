package patch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
)

// A patchWriter turns edits into JSON 6902 operations. Merge patches would move
// the patched container first, or replace a Rollout's whole list. An index can
// go stale with a new chart version, so each edit is preceded by tests of what
// it relies on; a test for null also passes where a key is absent.
type patchWriter struct {
	operations       []string
	tested, madeMaps []manifest.Path
}

// write makes the edits on object as it goes, to see what each finds there.
func (w *patchWriter) write(object *manifest.Object, edits []manifest.Edit) error {
	var batch manifest.Batch
	moved := false
	for _, e := range edits {
		// A block that only changes its place is not spelled out: it may hold credentials.
		switch at := object.Get(e.Path...); {
		case moved:
		case e.From != nil:
			w.guard(at, true)
			w.makeParents(at)
			w.move(object.Get(e.From...), at)
			w.forgetWithin(object.Root())
		default:
			w.guard(at, e.Op != manifest.Rename || len(at.Children()) == 0)
			w.edit(at, e)
		}
		moved = e.From != nil
		if err := batch.Apply(e); err != nil {
			return err
		}
	}
	return nil
}

func (w *patchWriter) edit(at manifest.Value, e manifest.Edit) {
	switch e.Op {
	case manifest.Set:
		value := e.Value
		for ; !at.Parent().IsSet(); at = at.Parent() {
			value = map[string]any{at.Key(): value}
		}
		w.madeMaps = append(w.madeMaps, at.Path())
		operation := "add"
		if at.Exists() && at.Parent().Kind() == manifest.List {
			operation = "replace"
		}
		w.withValue(operation, at, value)
	case manifest.Delete:
		if at.Exists() {
			w.operations = append(w.operations, remove(pointer(at.Path())))
		}
		if at.Parent().Kind() == manifest.List {
			w.forgetWithin(at.Parent())
		}
	case manifest.Rename:
		w.move(at, at.Parent().Get(e.Key))
	case manifest.Reorder:
		current := slices.Sorted(slices.Values(e.Order))
		for to, item := range e.Order {
			if from := slices.Index(current, item); from != to {
				w.move(at.Get(strconv.Itoa(from)), at.Get(strconv.Itoa(to)))
				current = slices.Insert(slices.Delete(current, from, from+1), to, item)
			}
		}
		w.forgetWithin(at)
	}
}

func (w *patchWriter) makeParents(at manifest.Value) {
	if parent := at.Parent(); !parent.IsSet() {
		w.edit(parent, parent.Set(map[string]any{}))
	}
}

// guard tests the identity of each list item on the way, and if asked the field
// that is about to change.
func (w *patchWriter) guard(at manifest.Value, withValue bool) {
	v := at.Object().Root()
	for _, step := range at.Path() {
		list := v
		v = v.Get(step)
		if list.Kind() != manifest.List {
			if !v.IsSet() {
				break
			}
			continue
		}
		if !v.Exists() { // it is appended
			w.test(list)
			return
		}
		for _, identity := range []string{"name", "type"} {
			if v.Get(identity).IsSet() {
				w.test(v.Get(identity))
			}
		}
		if !v.IsSet() {
			break
		}
	}
	if withValue {
		w.test(v)
	}
}

func (w *patchWriter) test(v manifest.Value) {
	if !slices.ContainsFunc(w.tested, func(tested manifest.Path) bool { return v.Path().Within(tested) }) {
		w.tested = append(w.tested, v.Path())
		w.testValue(v)
	}
}

// testValue takes a value apart where kustomize could not compare it whole: it
// panics on a null inside a list, and to it `yes` is a string.
func (w *patchWriter) testValue(v manifest.Value) {
	switch {
	case slices.ContainsFunc(v.Children(), isAwkward):
		for _, child := range v.Children() {
			w.testValue(child)
		}
	case v.Kind() == manifest.Bool && isAwkward(v):
		w.withValue("test", v, v.Spelling())
	default:
		w.withValue("test", v, v.Any())
	}
}

func isAwkward(v manifest.Value) bool {
	return !v.IsSet() || v.Kind() == manifest.Bool && !strings.EqualFold(v.Spelling(), v.Text()) ||
		slices.ContainsFunc(v.Children(), isAwkward)
}

// forgetWithin drops the tests of a list's items, whose indexes have moved.
func (w *patchWriter) forgetWithin(list manifest.Value) {
	w.tested = slices.DeleteFunc(w.tested, func(tested manifest.Path) bool {
		return len(tested) > len(list.Path()) && tested.Within(list.Path())
	})
}

func (w *patchWriter) withValue(operation string, at manifest.Value, value any) {
	w.operations = append(w.operations, withValue(operation, pointer(at.Path()), value))
}

func (w *patchWriter) move(from, to manifest.Value) {
	w.operations = append(w.operations, transfer("move", pointer(from.Path()), pointer(to.Path())))
}

func withValue(operation, at string, value any) string {
	return fmt.Sprintf("- {op: %s, path: %s, value: %s}\n", operation, manifest.Inline(at), manifest.Inline(value))
}

func transfer(operation, from, to string) string {
	return fmt.Sprintf("- {op: %s, from: %s, path: %s}\n", operation, manifest.Inline(from), manifest.Inline(to))
}

func copyTo(from, to string) string { return transfer("copy", from, to) }

func remove(at string) string { return fmt.Sprintf("- {op: remove, path: %s}\n", manifest.Inline(at)) }

func pointer(path manifest.Path) string {
	var b strings.Builder
	for _, step := range path {
		b.WriteString("/" + strings.ReplaceAll(strings.ReplaceAll(step, "~", "~0"), "/", "~1"))
	}
	return b.String()
}
