package patch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
)

// JSON 6902 has no "if", and a failed test operation fails the release, which blocks every later commit too. So a
// repair is written as several steps, each a patch of its own. The first steps copy fields into temporary annotations,
// the repair matches those with an annotationSelector, and the last step removes them. In such an annotation, a
// missing field reads "null", and a map or list reads "".

// A step is one patch.
type step struct {
	comment string
	// selector holds the terms of the patch's annotationSelector.
	selector []string
	// version, if set, is the only API version that the patch applies to.
	version    string
	operations []string
	// changes holds the paths that the patch writes to.
	changes []manifest.Path
}

// A fieldCopy is a temporary annotation that holds a copy of a field.
type fieldCopy struct {
	path manifest.Path
	// name is the annotation's key.
	name string
	// step is the index of the step that writes the annotation.
	step int
}

// is and isNot return a term of a selector.
func (c fieldCopy) is(value string) string    { return c.name + "=" + value }
func (c fieldCopy) isNot(value string) string { return c.name + "!=" + value }

func (c fieldCopy) pointer() string { return "/metadata/annotations/" + c.name }

const (
	null = "null"
	// scratch is a top-level field that a step adds and removes again.
	scratch = "/hpafix"
	// copyComment is the comment of every step that copies fields, and is how such a step is recognized.
	copyComment = "copy fields into temporary annotations, which the patches below select on."
)

// A script is the steps for one object.
type script struct {
	steps []*step
	// copies holds the copies whose field no step has changed since.
	copies []fieldCopy
	// annotations holds the keys of all temporary annotations, including those of outdated copies.
	annotations []string
	// ensuredMaps holds the maps that an earlier step creates if they are missing.
	ensuredMaps []manifest.Path
}

// addStep adds a step that changes the object.
func (s *script) addStep(next *step) {
	s.forgetCopiesWithin(next.changes)
	s.steps = append(s.steps, next)
}

// forgetCopiesWithin forgets the copies of the fields at or below the changed paths, so that read copies them again.
func (s *script) forgetCopiesWithin(changed []manifest.Path) {
	s.copies = slices.DeleteFunc(s.copies, func(c fieldCopy) bool {
		return slices.ContainsFunc(changed, c.path.Within)
	})
}

// alwaysExists reports whether every valid object of the kind has a value at the path.
func alwaysExists(path manifest.Path) bool {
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

// read returns an up-to-date copy of a field, and adds the operations that make it if there is none. Those never fail
// on a missing map or list item above the field.
func (s *script) read(path manifest.Path) fieldCopy {
	if i := slices.IndexFunc(s.copies, func(c fieldCopy) bool { return slices.Equal(c.path, path) }); i >= 0 {
		return s.copies[i]
	}
	// The parent is the map that holds the field, or the list if that map is an item that may be missing.
	parent := path[:len(path)-1]
	isInListItem := len(parent) > 0 && isIndex(parent[len(parent)-1])
	if isInListItem && !alwaysExists(parent) {
		parent = parent[:len(parent)-1]
	}
	var selector []string
	earliest := 0
	if !alwaysExists(parent) {
		parentCopy := s.read(parent)
		selector = []string{parentCopy.isNot(null)}
		earliest = parentCopy.step + 1
	}
	c := fieldCopy{path: slices.Clone(path), name: fmt.Sprintf("hpafix-%d", len(s.annotations)+1)}
	if key := path[len(path)-1]; len(key) < 40 && isLabelValue(key) {
		c.name += "-" + key
	}
	c.step = s.copyingStep(selector, earliest, path)
	s.steps[c.step].operations = append(s.steps[c.step].operations, c.operationsFrom(parent)...)
	s.copies = append(s.copies, c)
	s.annotations = append(s.annotations, c.name)
	return c
}

// operationsFrom returns the operations that make the copy, given a map or list above the field that exists.
func (c fieldCopy) operationsFrom(parent manifest.Path) []string {
	below := c.path[len(parent):]
	index, err := strconv.Atoi(below[0])
	if err != nil {
		return []string{copyTo(pointer(c.path), c.pointer())}
	}
	// An index past a list's end is an error, so an item is read from a copy of the list, padded with empty maps.
	return slices.Concat(
		[]string{copyTo(pointer(parent), scratch)},
		slices.Repeat([]string{withValue("add", scratch+"/-", map[string]any{})}, index+1),
		[]string{copyTo(scratch+pointer(below), c.pointer()), remove(scratch)})
}

// copyingStep returns the index of a step, at earliest or later, that has the selector and can copy the field at path.
// It reuses an existing step unless a later one changes that field.
func (s *script) copyingStep(selector []string, earliest int, path manifest.Path) int {
	overlapsPath := func(changed manifest.Path) bool { return path.Within(changed) || changed.Within(path) }
	for i := len(s.steps) - 1; i >= earliest; i-- {
		if s.steps[i].comment == copyComment && slices.Equal(s.steps[i].selector, selector) {
			return i
		}
		if slices.ContainsFunc(s.steps[i].changes, overlapsPath) {
			break
		}
	}
	s.steps = append(s.steps, &step{comment: copyComment, selector: selector})
	return len(s.steps) - 1
}

// makeMaps adds the steps that create the missing maps above a field, starting with the map at path[:depth].
func (s *script) makeMaps(rule string, path manifest.Path, depth int, selector []string) {
	for ; depth < len(path); depth++ {
		outer := path[:depth]
		if slices.ContainsFunc(s.ensuredMaps, func(path manifest.Path) bool { return slices.Equal(path, outer) }) {
			continue
		}
		whileMissing := append(slices.Clone(selector), s.read(outer).is(null))
		s.ensuredMaps = append(s.ensuredMaps, outer)
		// A field below a missing map is still missing below an empty one, so this step outdates no copy.
		s.steps = append(s.steps, &step{
			comment:    fmt.Sprintf("%s: add an empty %s, if the chart has none.", rule, outer[depth-1]),
			selector:   whileMissing,
			operations: []string{withValue("add", pointer(outer), map[string]any{})},
		})
	}
}

// finish returns the steps. It makes the first step set every temporary annotation, since a step with a selector may
// not run, and adds a last step that removes them all.
func (s *script) finish() []*step {
	if len(s.annotations) == 0 {
		return s.steps
	}
	first := s.steps[0]
	if first.comment != copyComment || first.selector != nil {
		first = &step{comment: copyComment}
		s.steps = slices.Insert(s.steps, 0, first)
	}
	last := &step{comment: "remove the temporary annotations."}
	for _, name := range s.annotations {
		at := fieldCopy{name: name}.pointer()
		setsAnnotation := func(operation string) bool { return strings.Contains(operation, manifest.Inline(at)) }
		if !slices.ContainsFunc(first.operations, setsAnnotation) {
			first.operations = append(first.operations, withValue("add", at, null))
		}
		last.operations = append(last.operations, remove(at))
	}
	return append(s.steps, last)
}
