package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// An Op is what an Edit does.
type Op string

// The operations.
const (
	Set     Op = "set"
	Delete  Op = "delete"
	Rename  Op = "rename"
	Reorder Op = "reorder"
)

// An Edit is a change to an object, as data.
type Edit struct {
	Object *Object
	Op     Op
	Path   Path
	Value  any    // Set: the value, in the types of Value.Any
	Key    string // Rename: the new key
	Order  []int  // Reorder: the items' present indexes, in their new order
}

// Set returns the edit that writes value here, making the maps on the way that
// are missing or null. One past a list's end, it appends.
func (v Value) Set(value any) Edit {
	return Edit{Object: v.object, Op: Set, Path: v.path, Value: value}
}

// Delete returns the edit that removes this item, or every statement of this key.
func (v Value) Delete() Edit { return Edit{Object: v.object, Op: Delete, Path: v.path} }

// Rename returns the edit that gives this value another key in the same map.
func (v Value) Rename(key string) Edit {
	return Edit{Object: v.object, Op: Rename, Path: v.path, Key: key}
}

// Reorder returns the edit that permutes this list.
func (v Value) Reorder(order []int) Edit {
	return Edit{Object: v.object, Op: Reorder, Path: v.path, Order: order}
}

// Apply makes all of the edits, in order, or none.
func Apply(edits ...Edit) error {
	roots := map[*Object]*yaml.Node{}
	for _, e := range edits {
		if e.Object.document.locked {
			return errors.New("its YAML cannot be rewritten with certainty that nothing else changes")
		}
		root, ok := roots[e.Object]
		if !ok {
			root = e.Object.root
		}
		root, err := e.apply(root, 0)
		if err != nil {
			return err
		}
		roots[e.Object] = root
	}
	for object, root := range roots {
		object.root = root
	}
	return nil
}

// apply returns a copy of n, the node at e.Path[:depth], with the edit made.
func (e Edit) apply(n *yaml.Node, depth int) (*yaml.Node, error) {
	kind := kindOf(resolve(n))
	switch {
	case depth == len(e.Path) && e.Op == Set:
		return build(e.Value), nil
	case depth == len(e.Path) && e.Op == Reorder && kind == List:
		return e.reorder(editable(n))
	case depth < len(e.Path) && e.Op == Set && (kind == Absent || kind == Null):
		return e.applyInMap(inPlaceOf(n, build(map[string]any{})), depth)
	case depth < len(e.Path) && kind == Map:
		return e.applyInMap(editable(n), depth)
	case depth < len(e.Path) && kind == List:
		return e.applyInList(editable(n), depth)
	}
	return nil, fmt.Errorf("%s is %s", e.Path[:depth], kind)
}

func (e Edit) applyInMap(m *yaml.Node, depth int) (*yaml.Node, error) {
	name, last := e.Path[depth], depth == len(e.Path)-1
	switch {
	case last && e.Op == Delete:
		deleteKey(m, name)
	case last && e.Op == Rename:
		if !renameKey(m, name, e.Key) {
			return nil, fmt.Errorf("%s is %s", e.Path, Absent)
		}
	default:
		value, err := e.apply(ownValue(m, name), depth+1)
		if err != nil {
			return nil, err
		}
		setKey(m, name, value)
	}
	return m, nil
}

func (e Edit) applyInList(list *yaml.Node, depth int) (*yaml.Node, error) {
	last := depth == len(e.Path)-1
	i, err := strconv.Atoi(e.Path[depth])
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s is %s", e.Path[:depth], List)
	case i == len(list.Content) && last && e.Op == Set:
		list.Content = append(list.Content, build(e.Value))
	case i < 0 || i >= len(list.Content):
		return nil, fmt.Errorf("%s is %s", e.Path[:depth+1], Absent)
	case last && e.Op == Delete:
		list.Content = slices.Delete(list.Content, i, i+1)
	default:
		item, err := e.apply(list.Content[i], depth+1)
		if err != nil {
			return nil, err
		}
		list.Content[i] = inPlaceOf(list.Content[i], item)
	}
	return list, nil
}

func (e Edit) reorder(list *yaml.Node) (*yaml.Node, error) {
	sorted := slices.Sorted(slices.Values(e.Order))
	items := make([]*yaml.Node, len(list.Content))
	for i := range items {
		if len(sorted) != len(items) || sorted[i] != i {
			return nil, fmt.Errorf("%v is no order of the %d items in %s", e.Order, len(items), e.Path)
		}
		items[i] = list.Content[e.Order[i]]
	}
	list.Content = items
	return list, nil
}
