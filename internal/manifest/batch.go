package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// A Batch applies a run of edits. It copies a node only the first time that it
// is edited, so that many edits of one long list cost no more than their number.
// Values that were read before the batch began stay as they were.
type Batch struct {
	copies    map[*yaml.Node]bool
	histories map[*Object]history
}

// A history is what it takes to make an object again without its latest edits.
type history struct {
	start  *yaml.Node
	groups [][]Edit
}

// Apply makes all of the edits, in order, or none.
func Apply(edits ...Edit) error { return new(Batch).Apply(edits...) }

// Apply makes all of the edits, in order, or none.
func (b *Batch) Apply(edits ...Edit) error {
	if b.copies == nil {
		b.copies, b.histories = map[*yaml.Node]bool{}, map[*Object]history{}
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

func (b *Batch) replay(objects []*Object) {
	for _, o := range objects {
		o.setRoot(b.histories[o].start)
		for _, e := range slices.Concat(b.histories[o].groups...) {
			if e.Object == o {
				_ = b.applyOne(e) // it has succeeded on this very tree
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
	switch {
	case depth == len(e.Path) && e.Op == Set:
		if moved := e.Object.Get(e.From...); e.From != nil && moved.Exists() {
			return expand(moved.node), nil // which keeps the order of its keys
		}
		return build(e.Value), nil
	case depth == len(e.Path) && e.Op == Reorder && kind == List:
		return reorderItems(e, b.editable(n))
	case depth < len(e.Path) && e.Op == Set && (kind == Absent || kind == Null):
		return b.applyInMap(e, inPlaceOf(n, &yaml.Node{Kind: yaml.MappingNode}), depth)
	case depth < len(e.Path) && kind == Map:
		return b.applyInMap(e, b.editable(n), depth)
	case depth < len(e.Path) && kind == List:
		return b.applyInList(e, b.editable(n), depth)
	}
	return nil, fmt.Errorf("%s is %s", e.Path[:depth], kind)
}

func (b *Batch) applyInMap(e Edit, m *yaml.Node, depth int) (*yaml.Node, error) {
	name, last := e.Path[depth], depth == len(e.Path)-1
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
