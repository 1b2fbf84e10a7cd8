package patch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
)

// A patchWriter turns edits into JSON 6902 operations. A merge patch would not do: it moves the patched container to
// the front, or replaces a Rollout's whole list.
//
// A new chart version can change what is at an index, so test operations come before each edit and check what it
// relies on. A test for null also passes where the key is absent.
type patchWriter struct {
	operations []string
	// tested holds the paths that need no further test.
	tested []manifest.Path
	// added holds the paths that were set. If a field's parents were missing, it holds the outermost of them.
	added []manifest.Path
}

// write adds the operations for the edits. It also applies each edit to object, so that the next one sees the result.
func (w *patchWriter) write(object *manifest.Object, edits []manifest.Edit) error {
	var batch manifest.Batch
	followsMove := false
	for _, e := range edits {
		at := object.Get(e.Path...)
		switch {
		case followsMove:
			// This edit deletes the value from its old place, which the move operation has done already.
		case e.From != nil:
			// Move the value instead of writing it into the patch, because it may hold credentials.
			w.guard(at, true)
			w.makeParents(at)
			w.move(object.Get(e.From...), at)
			w.forgetTestsWithin(object.Root())
		default:
			// For the same reason, do not test the content of a map or list that is only renamed.
			renamesCollection := e.Op == manifest.Rename && len(at.Children()) > 0
			w.guard(at, !renamesCollection)
			w.edit(at, e)
		}
		followsMove = e.From != nil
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
		w.added = append(w.added, at.Path())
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
			w.forgetTestsWithin(at.Parent())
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
		w.forgetTestsWithin(at)
	}
}

func (w *patchWriter) makeParents(at manifest.Value) {
	if parent := at.Parent(); !parent.IsSet() {
		w.edit(parent, parent.Set(map[string]any{}))
	}
}

// guard tests the name and type of each list item on the path to a field. With testsField, it also tests the field's
// present value.
func (w *patchWriter) guard(at manifest.Value, testsField bool) {
	v := at.Object().Root()
	for _, key := range at.Path() {
		parent := v
		v = v.Get(key)
		if parent.Kind() == manifest.List {
			if !v.Exists() { // The edit appends this item.
				w.test(parent)
				return
			}
			w.testIdentity(v)
		}
		if !v.IsSet() {
			break
		}
	}
	if testsField {
		w.test(v)
	}
}

func (w *patchWriter) testIdentity(item manifest.Value) {
	for _, key := range []string{"name", "type"} {
		if item.Get(key).IsSet() {
			w.test(item.Get(key))
		}
	}
}

func (w *patchWriter) test(v manifest.Value) {
	if !slices.ContainsFunc(w.tested, func(tested manifest.Path) bool { return v.Path().Within(tested) }) {
		w.tested = append(w.tested, v.Path())
		w.testValue(v)
	}
}

// testValue tests a map or list child by child where kustomize could not compare it whole.
func (w *patchWriter) testValue(v manifest.Value) {
	switch {
	case slices.ContainsFunc(v.Children(), confusesKustomize):
		for _, child := range v.Children() {
			w.testValue(child)
		}
	case isYAML11Bool(v):
		w.withValue("test", v, v.Spelling())
	default:
		w.withValue("test", v, v.Any())
	}
}

// confusesKustomize reports whether a value is or contains something that kustomize cannot compare. It panics on a
// null inside a list, and it reads `yes` as a string.
func confusesKustomize(v manifest.Value) bool {
	if !v.IsSet() || isYAML11Bool(v) {
		return true
	}
	return slices.ContainsFunc(v.Children(), confusesKustomize)
}

// isYAML11Bool reports whether a boolean is spelled in a way that only YAML 1.1 knows, such as `yes` or `off`.
func isYAML11Bool(v manifest.Value) bool {
	return v.Kind() == manifest.Bool && !strings.EqualFold(v.Spelling(), v.Text())
}

// forgetTestsWithin forgets what was tested below a value, because the indexes there have moved.
func (w *patchWriter) forgetTestsWithin(list manifest.Value) {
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
