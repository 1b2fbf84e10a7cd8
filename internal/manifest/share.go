package manifest

import (
	"encoding/binary"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// A Pool saves memory by letting objects share their equal nodes. The pods of one workload share nearly
// all of theirs. Such objects must never be edited. The zero value is empty.
type Pool struct{ nodes map[poolKey]pooled }

type poolKey struct {
	kind yaml.Kind
	// content is a scalar's text, or the numbers of a collection's nodes.
	tag, content string
}

type pooled struct {
	node   *yaml.Node
	number int
}

// Add is like Stream.AddValue, but shares the object's nodes through the pool.
func (p *Pool) Add(s *Stream, value any) { s.addNode(p.share(build(value)).node) }

func (p *Pool) share(n *yaml.Node) pooled {
	content := []byte(n.Value)
	for i, child := range n.Content {
		shared := p.share(child)
		n.Content[i] = shared.node
		content = binary.AppendUvarint(content, uint64(shared.number))
	}
	key := poolKey{n.Kind, n.Tag, string(content)}
	if p.nodes == nil {
		p.nodes = map[poolKey]pooled{}
	}
	if _, isKnown := p.nodes[key]; !isKnown {
		p.nodes[key] = pooled{n, len(p.nodes)}
	}
	return p.nodes[key]
}
