package manifest

import (
	"fmt"
	"iter"
	"slices"
	"strconv"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// This file reads parsed nodes as Kubernetes' parser would: YAML 1.1 scalars,
// and entries taken in order, so that the last duplicate or merge wins.

// resolve returns the node that an alias refers to, and any other node as it is.
func resolve(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isMerge(key *yaml.Node) bool { return key.Value == "<<" && key.Tag == yaml.MergeTag }

func isKey(key *yaml.Node, name string) bool { return keyName(key) == name && !isMerge(key) }

// mergeSources returns the maps that a "<<" entry merges in. An earlier one overrides a later one.
func mergeSources(value *yaml.Node) []*yaml.Node {
	if value.Kind == yaml.SequenceNode {
		return value.Content
	}
	return []*yaml.Node{value}
}

// entries yields all of a map's keys and values, with merges expanded. An entry comes before those that it overrides.
func entries(m *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) { walkEntries(m, yield) }
}

func walkEntries(m *yaml.Node, yield func(key, value *yaml.Node) bool) bool {
	if m == nil || m.Kind != yaml.MappingNode {
		return true
	}
	for i := len(m.Content) - 2; i >= 0; i -= 2 {
		key := m.Content[i]
		value := m.Content[i+1]
		if !isMerge(key) {
			if !yield(key, resolve(value)) {
				return false
			}
			continue
		}
		for _, source := range mergeSources(value) {
			if !walkEntries(resolve(source), yield) {
				return false
			}
		}
	}
	return true
}

// lookup returns the entry in force for name, or nils. It repeats the walk of entries
// without the iterator, because most of the time for reading is spent here.
func lookup(m *yaml.Node, name string) (key, value *yaml.Node) {
	if m == nil || m.Kind != yaml.MappingNode {
		return nil, nil
	}
	for i := len(m.Content) - 2; i >= 0; i -= 2 {
		candidate := m.Content[i]
		// Most keys can only be strings, and so cost one comparison.
		if isLongPlainWord(candidate) && candidate.Value != name {
			continue
		}
		if !isMerge(candidate) {
			if keyName(candidate) == name {
				return candidate, resolve(m.Content[i+1])
			}
			continue
		}
		for _, source := range mergeSources(m.Content[i+1]) {
			key, value = lookup(resolve(source), name)
			if key != nil {
				return key, value
			}
		}
	}
	return nil, nil
}

// isLongPlainWord reports whether a key is certain to be the string that it spells. Such a key has no quotes, tag or
// alias, starts like no number, and is too long for a boolean or null.
func isLongPlainWord(key *yaml.Node) bool {
	if len(key.Value) <= len("false") || key.Value[0] < 'a' {
		return false
	}
	return key.Style == 0 && key.Alias == nil
}

type entry struct{ key, value *yaml.Node }

// entriesInForce returns the entries that no other overrides, in the order written.
func entriesInForce(m *yaml.Node) []entry {
	if m == nil || m.Kind != yaml.MappingNode {
		return nil
	}
	found := make([]entry, 0, len(m.Content)/2)
	if hasPlainKeys(m) {
		for i := 0; i < len(m.Content); i += 2 {
			found = append(found, entry{m.Content[i], resolve(m.Content[i+1])})
		}
		return found
	}
	seen := map[string]bool{}
	for key, value := range entries(m) {
		if name := keyName(key); !seen[name] {
			seen[name] = true
			found = append(found, entry{key, value})
		}
	}
	slices.Reverse(found)
	return found
}

// hasPlainKeys reports whether a map is small, and its keys are distinct strings. Nearly all are.
func hasPlainKeys(m *yaml.Node) bool {
	const maxKeys = 12
	if len(m.Content) > 2*maxKeys {
		return false
	}
	for i := 0; i < len(m.Content); i += 2 {
		for j := 0; j < i; j += 2 {
			if m.Content[j].Value == m.Content[i].Value {
				return false
			}
		}
		if !isString(m.Content[i]) {
			return false
		}
	}
	return true
}

// keyName returns a key as it is after the conversion to JSON, which turns `on` into "true".
func keyName(key *yaml.Node) string {
	key = resolve(key)
	if isString(key) {
		return key.Value
	}
	if key.Kind != yaml.ScalarNode {
		return "?" // JSON has no such key, so Kubernetes refuses the document
	}
	return fmt.Sprint(decodeScalar(key))
}

// decode returns n as nil, bool, int64, float64, string, []any or map[string]any.
func decode(n *yaml.Node) any {
	n = resolve(n)
	switch n.Kind {
	case yaml.MappingNode:
		m := make(map[string]any, len(n.Content)/2)
		for key, value := range entries(n) {
			name := keyName(key)
			if _, overridden := m[name]; !overridden {
				m[name] = decode(value)
			}
		}
		return m
	case yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, item := range n.Content {
			list[i] = decode(item)
		}
		return list
	}
	return decodeScalar(n)
}

func decodeScalar(n *yaml.Node) any {
	if isString(n) {
		return n.Value
	}
	if b, ok := yaml11Bool(n.Value); ok {
		return b
	}
	// Nulls and integers are the common cases, and the library's Decode is slow.
	if n.Tag == yaml.NodeTagNull && n.Style == 0 {
		return nil
	}
	if number, err := strconv.ParseInt(n.Value, 0, 64); err == nil && n.Style == 0 {
		return number
	}
	var value any
	if n.Decode(&value) != nil {
		return n.Value
	}
	return normalize(value)
}

// normalize turns whole numbers into int64, so that equal numbers have the same type.
func normalize(value any) any {
	switch number := value.(type) {
	case int:
		return int64(number)
	case float64:
		// Kubernetes goes through JSON, where 80.0 is 80.
		whole := int64(number)
		isExact := whole > -1<<53 && whole < 1<<53 // Beyond this, a float64 cannot hold every integer.
		if isExact && float64(whole) == number {
			return whole
		}
	}
	return value
}

// isString reports whether Kubernetes reads n as a string. It does so for a timestamp, and not for a plain `yes`.
func isString(n *yaml.Node) bool {
	if n.Kind != yaml.ScalarNode {
		return false
	}
	if _, isBool := yaml11Bool(n.Value); isBool && n.Style == 0 {
		return false
	}
	if n.Tag == "" { // a node that a program made
		return n.ShortTag() == yaml.NodeTagString
	}
	return n.Tag == yaml.NodeTagString || n.Tag == "!!timestamp"
}

func yaml11Bool(text string) (value, ok bool) {
	switch text {
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE":
		return true, true
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE":
		return false, true
	}
	return false, false
}

// child returns what a path step leads to, and the line that introduces it.
func child(n *yaml.Node, step string) (*yaml.Node, int) {
	if n != nil && n.Kind == yaml.SequenceNode {
		i, err := strconv.Atoi(step)
		isInRange := i >= 0 && i < len(n.Content)
		if err == nil && isInRange {
			return resolve(n.Content[i]), n.Content[i].Line
		}
		return nil, 0
	}
	if key, value := lookup(n, step); key != nil {
		return value, key.Line
	}
	return nil, 0
}
