package manifest

import "sigs.k8s.io/kustomize/kyaml/yaml"

// FromNodes is Read for resources that kyaml has parsed. The stream has no
// text, so its edits take effect through Commit.
func (r *Reader) FromNodes(name string, nodes []*yaml.RNode, wanted func(kind string) bool) (*Stream, error) {
	s := &Stream{Name: name, reader: r}
	for _, node := range nodes {
		if node.IsNil() {
			continue
		}
		d := &document{file: name, line: 1}
		if err := d.setRoot(node.YNode(), r); err != nil {
			return nil, err
		}
		s.documents = append(s.documents, d)
		s.collect(d, wanted)
	}
	return s, nil
}

// Commit writes the edits into the resources given to FromNodes, in place, as
// kyaml's filters do. The stream must not be used afterwards.
func (s *Stream) Commit() {
	for _, d := range s.documents {
		if edited := d.edited(); edited != d.root {
			*d.root = *expandStranded(edited, map[*yaml.Node]bool{})
		}
	}
}

// Decode returns a node in the types of Value.Any.
func Decode(n *yaml.Node) any { return decode(n) }

// FromValues is Read for objects that were never text, in the types of Value.Any.
// The stream has no text, so Pieces returns nothing.
func FromValues(name string, values ...any) *Stream {
	s := &Stream{Name: name, reader: new(Reader)}
	for _, value := range values {
		s.AddValue(value)
	}
	return s
}

// AddValue adds an object, in the types of Value.Any, to a stream from FromValues.
func (s *Stream) AddValue(value any) { s.addNode(build(value)) }

func (s *Stream) addNode(root *yaml.Node) {
	d := &document{file: s.Name, line: 1, root: root}
	s.documents = append(s.documents, d)
	s.collect(d, AnyKind)
}

// Copy returns an object with the same values, on which edits can be tried.
func (o *Object) Copy() *Object { return FromValues("", o.Root().Any()).Objects[0] }
