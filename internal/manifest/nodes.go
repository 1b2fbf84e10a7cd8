package manifest

import "sigs.k8s.io/kustomize/kyaml/yaml"

// FromNodes is Read for resources that kyaml has parsed. The stream has no
// text: Commit hands its edits on.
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
// kyaml's filters do. The stream is of no use afterwards.
func (s *Stream) Commit() {
	for _, d := range s.documents {
		if edited := d.edited(); edited != d.root {
			*d.root = *expandStranded(edited, map[*yaml.Node]bool{})
		}
	}
}

// Decode returns a node in the types of Value.Any.
func Decode(n *yaml.Node) any { return decode(n) }
