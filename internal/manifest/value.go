package manifest

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// A Kind is the type of a Value, worded for messages.
type Kind string

// The kinds of value.
const (
	Absent Kind = "missing"
	Null   Kind = "null"
	Bool   Kind = "a boolean"
	Number Kind = "a number"
	String Kind = "a string"
	List   Kind = "a list"
	Map    Kind = "a map"
)

func kindOf(n *yaml.Node) Kind {
	switch {
	case n == nil:
		return Absent
	case n.Kind == yaml.MappingNode:
		return Map
	case n.Kind == yaml.SequenceNode:
		return List
	case isString(n):
		return String
	}
	switch decodeScalar(n).(type) {
	case nil:
		return Null
	case bool:
		return Bool
	case string:
		return String
	}
	return Number
}

// A Path leads from an object's root to a value: map keys, and list indexes in
// decimal.
type Path []string

// String writes the path as spec.metrics[0].type.
func (p Path) String() string {
	var b strings.Builder
	for i, step := range p {
		if _, err := strconv.Atoi(step); err == nil {
			b.WriteString("[" + step + "]")
			continue
		}
		if i > 0 {
			b.WriteByte('.')
		}
		b.WriteString(step)
	}
	return b.String()
}

// Within reports whether the path equals outer or starts with it.
func (p Path) Within(outer Path) bool {
	return len(p) >= len(outer) && slices.Equal(p[:len(outer)], outer)
}

// In returns what stands at the path in a decoded value, or nil. It does not follow list indexes.
func (p Path) In(value any) any {
	for _, step := range p {
		inner, _ := value.(map[string]any)
		value = inner[step]
	}
	return value
}

// A Value is a place in an object and what stood there when it was read. Every
// method is safe on every value: a place that does not exist is Absent, and
// can still be set.
type Value struct {
	object *Object
	last   *step
	node   *yaml.Node
	line   int
}

// A step links a place to its parent, so that going deeper copies no path.
type step struct {
	parent *step
	key    string
}

// Get follows a path from v.
func (v Value) Get(path ...string) Value {
	steps := make([]step, len(path))
	for i, key := range path {
		var line int
		v.node, line = child(v.node, key)
		steps[i] = step{v.last, key}
		v.last = &steps[i]
		v.line = cmp.Or(line, v.line)
	}
	return v
}

// Parent returns the map or list that v belongs in, as it is now.
func (v Value) Parent() Value { return v.object.Get(v.last.parent.path()...) }

// Items returns a list's items, and nothing for any other kind.
func (v Value) Items() []Value {
	items := make([]Value, v.Len())
	steps := make([]step, v.Len())
	for i := range items {
		item := v.node.Content[i]
		steps[i] = step{v.last, strconv.Itoa(i)}
		items[i] = Value{object: v.object, last: &steps[i], node: resolve(item), line: cmp.Or(item.Line, v.line)}
	}
	return items
}

// Len returns the number of a list's items, and 0 for any other kind.
func (v Value) Len() int {
	if v.node == nil || v.node.Kind != yaml.SequenceNode {
		return 0
	}
	return len(v.node.Content)
}

// Fields yields a map's entries as written, and nothing for any other kind.
func (v Value) Fields() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for _, e := range entriesInForce(v.node) {
			name := keyName(e.key)
			field := Value{object: v.object, last: &step{v.last, name}, node: e.value, line: cmp.Or(e.key.Line, v.line)}
			if !yield(name, field) {
				return
			}
		}
	}
}

// Children returns a list's items or a map's values.
func (v Value) Children() []Value {
	children := v.Items()
	for _, field := range v.Fields() {
		children = append(children, field)
	}
	return children
}

// Kind returns the value's type.
func (v Value) Kind() Kind { return kindOf(v.node) }

// Exists reports whether the key is written, even as null.
func (v Value) Exists() bool { return v.node != nil }

// IsSet reports whether the value exists and is not null.
func (v Value) IsSet() bool { return v.Exists() && v.Kind() != Null }

// Str returns a string, and "" for any other kind.
func (v Value) Str() string {
	if v.node == nil || !isString(v.node) {
		return ""
	}
	return v.node.Value
}

// Text returns a string, or a number or boolean as Kubernetes reads it, and ""
// for any other kind.
func (v Value) Text() string {
	if v.node == nil || v.node.Kind != yaml.ScalarNode {
		return ""
	}
	if isString(v.node) {
		return v.node.Value
	}
	switch value := decodeScalar(v.node).(type) {
	case nil:
		return ""
	case string:
		return value
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	default:
		return fmt.Sprint(value)
	}
}

// Spelling returns a scalar as it was typed, without any quotes: 1.10, not 1.1.
func (v Value) Spelling() string {
	if !v.IsSet() {
		return ""
	}
	return v.node.Value
}

// Int returns a whole number, quoted or not.
func (v Value) Int() (int64, bool) {
	if v.node == nil || v.node.Kind != yaml.ScalarNode {
		return 0, false
	}
	n, err := strconv.ParseInt(strings.TrimSpace(v.Text()), 10, 64)
	return n, err == nil
}

// Any returns the value as nil, bool, int64, float64, string, []any or
// map[string]any.
func (v Value) Any() any {
	if v.node == nil {
		return nil
	}
	return decode(v.node)
}

// Object returns the object that v is part of.
func (v Value) Object() *Object { return v.object }

// Path returns v's place in its object.
func (v Value) Path() Path { return v.last.path() }

func (s *step) path() Path {
	depth := 0
	for at := s; at != nil; at = at.parent {
		depth++
	}
	path := make(Path, depth)
	for at := s; at != nil; at = at.parent {
		depth--
		path[depth] = at.key
	}
	return path
}

// Key returns the last step of the path, or "" for the object's root.
func (v Value) Key() string {
	if v.last == nil {
		return ""
	}
	return v.last.key
}

// Line returns the value's line in its file, or that of its nearest parent
// that is written there.
func (v Value) Line() int { return v.object.document.line + max(v.line, 1) - 1 }

// Errorf returns an error that starts with the value's file, line and path.
func (v Value) Errorf(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	if v.last != nil {
		err = fmt.Errorf("%s: %w", v.Path(), err)
	}
	return v.object.document.errorAt(v.line, err)
}
