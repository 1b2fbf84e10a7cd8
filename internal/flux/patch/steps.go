package patch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
)

// JSON 6902 has no "if", and a failed test fails the release with every later commit. So a
// repair is a few steps, each a patch of its own. The first ones copy fields into annotations,
// the repair selects on those, and the last takes them away. To a selector a missing field
// reads "null", and a map or list reads "".

// A step is one patch.
type step struct {
	// why becomes its comment.
	why string
	// when holds the terms of its selector.
	when []string
	// version, if set, is the only API version that it applies to.
	version    string
	operations []string
	// changes has the paths that it writes to.
	changes []manifest.Path
}

// A note is an annotation that holds a copy of a field.
type note struct {
	path manifest.Path
	name string
	// step is the one that writes it.
	step int
}

func (n note) is(value string) string    { return n.name + "=" + value }
func (n note) isNot(value string) string { return n.name + "!=" + value }

const (
	null = "null"
	// scratch is a top-level field that lives for one step.
	scratch = "/hpafix"
)

// A script is the steps for one object.
type script struct {
	steps []*step
	// notes has those that are still true, and names all that were made.
	notes []note
	names []string
	// made has the maps that an earlier step has made sure of.
	made []manifest.Path
}

// act adds a step that changes the object.
func (s *script) act(next *step) {
	s.notes = slices.DeleteFunc(s.notes, func(n note) bool { return slices.ContainsFunc(next.changes, n.path.Within) })
	s.steps = append(s.steps, next)
}

// isCertain reports whether a map is in every valid object of its kind.
func isCertain(path manifest.Path) bool {
	for _, certain := range []string{
		"metadata", "spec/scaleTargetRef", "spec/template/spec/containers/0",
		"spec/jobTemplate/spec/template/spec/containers/0",
	} {
		if manifest.Path(strings.Split(certain, "/")).Within(path) {
			return true
		}
	}
	return false
}

func isIndex(key string) bool {
	_, err := strconv.Atoi(key)
	return err == nil
}

// read returns the note on a field. It never fails for a missing map or list item on the way.
func (s *script) read(path manifest.Path) note {
	if i := slices.IndexFunc(s.notes, func(n note) bool { return slices.Equal(n.path, path) }); i >= 0 {
		return s.notes[i]
	}
	// An index past a list's end is an error, so an item is read from a copy of the list, padded with empty maps.
	parent, below := path[:len(path)-1], path[len(path)-1:]
	if len(parent) > 0 && isIndex(parent[len(parent)-1]) && !isCertain(parent) {
		parent, below = path[:len(path)-2], path[len(path)-2:]
	}
	var when []string
	earliest := 0
	if !isCertain(parent) {
		outer := s.read(parent)
		when, earliest = []string{outer.isNot(null)}, outer.step+1
	}
	n := note{path: slices.Clone(path), name: fmt.Sprintf("hpafix-%d", len(s.names)+1)}
	if key := path[len(path)-1]; len(key) < 40 && isLabelValue(key) {
		n.name += "-" + key
	}
	operations := []string{copyTo(pointer(path), n.pointer())}
	if index, err := strconv.Atoi(below[0]); err == nil {
		operations = slices.Concat(
			[]string{copyTo(pointer(parent), scratch)},
			slices.Repeat([]string{withValue("add", scratch+"/-", map[string]any{})}, index+1),
			[]string{copyTo(scratch+pointer(below), n.pointer()), remove(scratch)})
	}
	n.step = s.readingStep(when, earliest, path)
	s.steps[n.step].operations = append(s.steps[n.step].operations, operations...)
	s.notes, s.names = append(s.notes, n), append(s.names, n.name)
	return n
}

func (n note) pointer() string { return "/metadata/annotations/" + n.name }

const whyRead = "copy fields into temporary annotations, which the patches below select on."

// readingStep returns a step with a selector that can read a path. It shares an earlier one, unless the path
// has changed since.
func (s *script) readingStep(when []string, earliest int, path manifest.Path) int {
	for i := len(s.steps) - 1; i >= earliest; i-- {
		if s.steps[i].why == whyRead && slices.Equal(s.steps[i].when, when) {
			return i
		}
		if slices.ContainsFunc(s.steps[i].changes,
			func(changed manifest.Path) bool { return path.Within(changed) || changed.Within(path) }) {
			break
		}
	}
	s.steps = append(s.steps, &step{why: whyRead, when: when})
	return len(s.steps) - 1
}

// makeMaps adds the steps that make the missing maps above a field, from some depth on.
func (s *script) makeMaps(rule string, path manifest.Path, depth int, when []string) {
	for ; depth < len(path); depth++ {
		outer := path[:depth]
		if slices.ContainsFunc(s.made, func(made manifest.Path) bool { return slices.Equal(made, outer) }) {
			continue
		}
		// What was noted below a missing map stays true below an empty one, so this changes no note.
		missing := append(slices.Clone(when), s.read(outer).is(null))
		s.made = append(s.made, outer)
		why := fmt.Sprintf("%s: add an empty %s, if the chart has none.", rule, outer[depth-1])
		s.steps = append(s.steps,
			&step{why: why, when: missing, operations: []string{withValue("add", pointer(outer), map[string]any{})}})
	}
}

// finish returns the steps, with every note set before it is read and removed at the end.
func (s *script) finish() []*step {
	if len(s.names) == 0 {
		return s.steps
	}
	first, last := s.steps[0], &step{why: "remove the temporary annotations."}
	if first.why != whyRead || first.when != nil {
		first = &step{why: whyRead}
		s.steps = slices.Insert(s.steps, 0, first)
	}
	for _, name := range s.names {
		at := note{name: name}.pointer()
		if !slices.ContainsFunc(first.operations,
			func(operation string) bool { return strings.Contains(operation, manifest.Inline(at)) }) {
			first.operations = append(first.operations, withValue("add", at, null))
		}
		last.operations = append(last.operations, remove(at))
	}
	return append(s.steps, last)
}
