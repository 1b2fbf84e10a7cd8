package manifest

import (
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// This file makes edited nodes. A parsed node is never modified, so an edit
// cannot leak through an anchor. A copy keeps the position of the node whose
// place it takes, and a new node has none: that is how the splicer pairs them.

func shallowCopy(n *yaml.Node) *yaml.Node {
	c := *n
	c.Content = slices.Clone(n.Content)
	return &c
}

// editable returns a copy of n that may be modified.
func editable(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return inPlaceOf(n, expand(n))
	}
	return shallowCopy(n)
}

// inPlaceOf gives n, which must be a copy or new, the position and comments of old.
func inPlaceOf(old, n *yaml.Node) *yaml.Node {
	if old != nil {
		n.Line = old.Line
		n.Column = old.Column
		if n.Kind == old.Kind { // On a map, kyaml's encoder would misplace the comments of a scalar.
			n.HeadComment = old.HeadComment
			n.LineComment = old.LineComment
			n.FootComment = old.FootComment
		}
	}
	return n
}

// expand returns a new node that means what n does, without aliases or merges.
func expand(n *yaml.Node) *yaml.Node {
	n = resolve(n)
	c := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value}
	if n.Kind == yaml.SequenceNode {
		for _, item := range n.Content {
			c.Content = append(c.Content, expand(item))
		}
	}
	for _, e := range entriesInForce(n) {
		c.Content = append(c.Content, expand(e.key), expand(e.value))
	}
	return c
}

// build is the inverse of decode.
func build(value any) *yaml.Node {
	switch value := value.(type) {
	case map[string]any:
		m := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			m.Content = append(m.Content, build(key), build(value[key]))
		}
		return m
	case []any:
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range value {
			list.Content = append(list.Content, build(item))
		}
		return list
	case string:
		n := &yaml.Node{Kind: yaml.ScalarNode, Tag: yaml.NodeTagString, Value: value}
		if !fitsPlain(value) {
			n.Style = yaml.DoubleQuotedStyle
		}
		return n
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: yaml.NodeTagNull, Value: "null"}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
}

// ownIndex returns the index in m.Content of the key in force for name, or -1 if
// there is no such key or it comes from a merge.
func ownIndex(m *yaml.Node, name string) int {
	key, _ := lookup(m, name)
	for i := len(m.Content) - 2; i >= 0 && key != nil; i -= 2 {
		if m.Content[i] == key {
			return i
		}
	}
	return -1
}

// ownValue returns the value for name in a form that may be placed in m.
func ownValue(m *yaml.Node, name string) *yaml.Node {
	if i := ownIndex(m, name); i >= 0 {
		return m.Content[i+1]
	}
	if _, merged := lookup(m, name); merged != nil {
		return expand(merged)
	}
	return nil
}

func setKey(m *yaml.Node, name string, value *yaml.Node) {
	if i := ownIndex(m, name); i >= 0 {
		m.Content[i+1] = inPlaceOf(m.Content[i+1], value)
		return
	}
	// Parsers disagree on whether a merge overrides an earlier key, but all let a later key win.
	deleteOwnKeys(m, name)
	m.Content = append(m.Content, build(name), value)
}

func deleteOwnKeys(m *yaml.Node, name string) {
	for i := len(m.Content) - 2; i >= 0; i -= 2 {
		if isKey(m.Content[i], name) {
			m.Content = slices.Delete(m.Content, i, i+2)
		}
	}
}

// deleteKey removes name from m. A merge that supplies name is replaced by a copy of its other entries.
func deleteKey(m *yaml.Node, name string) {
	deleteOwnKeys(m, name)
	for i := 0; i < len(m.Content); i += 2 {
		if !isMerge(m.Content[i]) {
			continue
		}
		merge := &yaml.Node{Kind: yaml.MappingNode, Content: m.Content[i : i+2]}
		if key, _ := lookup(merge, name); key != nil {
			merged := expand(merge)
			deleteOwnKeys(merged, name)
			m.Content[i+1] = inPlaceOf(m.Content[i+1], merged)
		}
	}
}

// renameKey returns false if m has no key from. It overwrites any key to.
func renameKey(m *yaml.Node, from, to string) bool {
	value := ownValue(m, from)
	if value == nil {
		return false
	}
	deleteKey(m, to)
	if i := ownIndex(m, from); i >= 0 {
		m.Content[i] = inPlaceOf(m.Content[i], build(to))
	} else {
		setKey(m, to, value)
	}
	deleteKey(m, from)
	return true
}

// expandStranded replaces an alias by a copy of its value if its anchor was edited, deleted,
// or moved below the alias. intact gathers the unchanged anchors that the walk has passed.
func expandStranded(n *yaml.Node, intact map[*yaml.Node]bool) *yaml.Node {
	if n.Kind == yaml.AliasNode && !intact[n.Alias] {
		return editable(n)
	}
	result := n
	for i, inner := range n.Content {
		if expanded := expandStranded(inner, intact); expanded != inner {
			if result == n {
				result = shallowCopy(n)
			}
			result.Content[i] = expanded
		}
	}
	if n.Anchor != "" {
		intact[n] = true
	}
	return result
}
