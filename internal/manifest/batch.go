package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// A Batch applies a series of edits. It copies a node only the first time that it
// is edited, so that many edits of one long list do not each copy the list.
// Values that were read before the batch began stay as they were.
type Batch struct {
	copies    map[*yaml.Node]bool
	histories map[*Object]history
}

// A history records an object's successful edits, so that a failed call of Apply can be undone by replaying them.
type history struct {
	start  *yaml.Node // the object's root before the batch
	groups [][]Edit   // one for each successful call of Apply
}

// Apply makes all of the edits, in order, or none.
func Apply(edits ...Edit) error { return new(Batch).Apply(edits...) }

// Apply makes all of the edits, in order, or none.
func (b *Batch) Apply(edits ...Edit) error {
	if b.copies == nil {
		b.copies = map[*yaml.Node]bool{}
		b.histories = map[*Object]history{}
	}
	var objects []*Object
	for _, e := range edits {
		if e.Object.document.locked {
			return errors.New("its YAML cannot be rewritten with certainty that nothing else changes")
		}
		if !slices.Contains(objects, e.Object) {
			objects = append(objects, e.Object)
		}
		if _, begun := b.histories[e.Object]; !begun {
			b.histories[e.Object] = history{start: e.Object.root}
		}
	}
	for i, e := range edits {
		if err := b.applyOne(e); err != nil {
			if i > 0 { // an edit that fails has itself changed nothing
				b.replay(objects)
			}
			return err
		}
	}
	for _, o := range objects {
		h := b.histories[o]
		b.histories[o] = history{h.start, append(h.groups, edits)}
	}
	return nil
}

// replay rebuilds the objects from their histories, which drops the edits of the call that failed.
func (b *Batch) replay(objects []*Object) {
	for _, o := range objects {
		o.setRoot(b.histories[o].start)
		for _, e := range slices.Concat(b.histories[o].groups...) {
			if e.Object == o {
				_ = b.applyOne(e) // This edit has succeeded on the same tree before.
			}
		}
	}
}

func (b *Batch) applyOne(e Edit) error {
	e.Object.document.startVerifying()
	root, err := b.apply(e, e.Object.root, 0)
	if err == nil {
		e.Object.setRoot(root)
	}
	return err
}

// editable returns a node that may be modified in n's place: n itself if this batch made it, or else a copy.
func (b *Batch) editable(n *yaml.Node) *yaml.Node {
	if !b.copies[n] {
		n = editable(n)
		b.copies[n] = true
	}
	return n
}

// apply returns what takes the place of n, the node at e.Path[:depth].
func (b *Batch) apply(e Edit, n *yaml.Node, depth int) (*yaml.Node, error) {
	kind := kindOf(resolve(n))
	atEnd := depth == len(e.Path)
	reorders := e.Op == Reorder && kind == List
	isUnset := kind == Absent || kind == Null
	switch {
	case atEnd && e.Op == Set:
		if moved := e.Object.Get(e.From...); e.From != nil && moved.Exists() {
			return expand(moved.node), nil // Unlike e.Value, the node keeps the order of its keys.
		}
		return build(e.Value), nil
	case atEnd && reorders:
		return reorderItems(e, b.editable(n))
	case atEnd: // No other edit applies here, so it fails below.
	case e.Op == Set && isUnset:
		return b.applyInMap(e, inPlaceOf(n, &yaml.Node{Kind: yaml.MappingNode}), depth)
	case kind == Map:
		return b.applyInMap(e, b.editable(n), depth)
	case kind == List:
		return b.applyInList(e, b.editable(n), depth)
	}
	return nil, fmt.Errorf("%s is %s", e.Path[:depth], kind)
}

func (b *Batch) applyInMap(e Edit, m *yaml.Node, depth int) (*yaml.Node, error) {
	name := e.Path[depth]
	last := depth == len(e.Path)-1
	switch {
	case last && e.Op == Delete:
		deleteKey(m, name)
	case last && e.Op == Rename:
		if !renameKey(m, name, e.Key) {
			return nil, fmt.Errorf("%s is %s", e.Path, Absent)
		}
	default:
		value, err := b.apply(e, ownValue(m, name), depth+1)
		if err != nil {
			return nil, err
		}
		setKey(m, name, value)
	}
	return m, nil
}

func (b *Batch) applyInList(e Edit, list *yaml.Node, depth int) (*yaml.Node, error) {
	last := depth == len(e.Path)-1
	setsItem := last && e.Op == Set
	i, err := strconv.Atoi(e.Path[depth])
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s is %s", e.Path[:depth], List)
	case setsItem && i == len(list.Content):
		list.Content = append(list.Content, build(e.Value))
	case i < 0 || i >= len(list.Content):
		return nil, fmt.Errorf("%s is %s", e.Path[:depth+1], Absent)
	case last && e.Op == Delete:
		list.Content = slices.Delete(list.Content, i, i+1)
	default:
		item, err := b.apply(e, list.Content[i], depth+1)
		if err != nil {
			return nil, err
		}
		list.Content[i] = inPlaceOf(list.Content[i], item)
	}
	return list, nil
}

func reorderItems(e Edit, list *yaml.Node) (*yaml.Node, error) {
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
