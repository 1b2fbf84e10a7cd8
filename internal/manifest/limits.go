package manifest

import (
	"bytes"
	"errors"
	"fmt"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// The limits hold for all that one Reader reads. They are set so that whatever
// they admit is repaired within 2 GiB of memory.
const (
	maxBytes      = 64 << 20
	maxDocuments  = 100_000
	maxIndicators = 1_000_000
	maxLines      = 4_000_000
	// maxDepth and maxAliasNodes bound every walk over a parsed document, so
	// that no other code needs a guard of its own.
	maxDepth      = 500
	maxAliasNodes = 500_000
)

var (
	errTooLarge      = fmt.Errorf("past the input limit of %d MiB", maxBytes>>20)
	errDocumentLimit = fmt.Errorf("past the limit of %d documents", maxDocuments)
	errParseLimit    = fmt.Errorf("past the parsing limit of %d keys and list items, on %d lines", maxIndicators,
		maxLines)
	errTooDeep    = fmt.Errorf("deeper than the nesting limit of %d levels", maxDepth)
	errAliasLimit = fmt.Errorf("past the alias expansion limit of %d values", maxAliasNodes)
	errAliasCycle = errors.New("an alias inside its own anchor, whose expansion would never end")
)

// CheckLimits returns an error if the aliases in a text could make another parser exhaust the memory.
// Text that is not valid YAML passes.
func CheckLimits(name string, text []byte) error {
	if !bytes.ContainsRune(text, '*') || !bytes.ContainsRune(text, '&') {
		return nil
	}
	_, err := Read(name, text, AnyKind)
	for _, limit := range []error{errAliasLimit, errTooDeep, errAliasCycle} {
		if errors.Is(err, limit) {
			return err
		}
	}
	return nil
}

// countIndicators counts text against the parsing limit before it is parsed, since a
// value takes a hundred times more memory than its shortest spelling. No value
// can be written without one of the characters counted here.
func (r *Reader) countIndicators(text []byte) error {
	var count, lines int
	for i, c := range text {
		switch c {
		case '\n':
			lines++
		case ':', ',', '[', '{':
			count++
		case '?':
			count += 2 // a map, its key and its value
		case '-':
			if i+1 == len(text) || !isVisibleASCII(text[i+1]) { // Otherwise the dash is part of a word.
				count++
			}
		}
	}
	if r.indicators+count > maxIndicators || r.lines+lines > maxLines {
		return errParseLimit
	}
	r.indicators += count
	r.lines += lines
	return nil
}

func isVisibleASCII(c byte) bool { return c > ' ' && c <= '~' }

// An extent is the size of a node with its aliases expanded.
type extent struct{ nodes, depth int }

// A measurer checks a tree against the limits. It measures each anchor only once,
// so it is fast however far the aliases expand.
type measurer struct {
	reader  *Reader
	anchors map[*yaml.Node]extent // zero while the anchor is being measured
	line    int                   // of the node reached last
}

func (s *measurer) measure(n *yaml.Node, level int) (extent, error) {
	if n.Kind == yaml.AliasNode {
		return s.measureAlias(n, level)
	}
	size := extent{nodes: 1, depth: 1}
	s.line = n.Line
	if level >= maxDepth {
		return size, errTooDeep
	}
	if n.Anchor != "" {
		s.anchors[n] = extent{}
	}
	for _, child := range n.Content {
		inner, err := s.measure(child, level+1)
		if err != nil {
			return size, err
		}
		size = extent{size.nodes + inner.nodes, max(size.depth, inner.depth+1)}
	}
	if n.Anchor != "" {
		s.anchors[n] = size
	}
	return size, nil
}

func (s *measurer) measureAlias(n *yaml.Node, level int) (size extent, err error) {
	size, seen := s.anchors[n.Alias]
	if !seen { // kio unwraps a List, whose items may share anchors
		if size, err = s.measure(n.Alias, level); err != nil {
			return size, err
		}
	}
	s.line = n.Line
	s.reader.aliasNodes += size.nodes
	switch {
	case size.nodes == 0:
		return size, errAliasCycle
	case s.reader.aliasNodes > maxAliasNodes:
		return size, errAliasLimit
	case level+size.depth > maxDepth:
		return size, errTooDeep
	}
	return size, nil
}

// setRoot gives the document its tree, if that is within the limits.
func (d *document) setRoot(root *yaml.Node, r *Reader) error {
	s := measurer{reader: r, anchors: map[*yaml.Node]extent{}}
	if _, err := s.measure(root, 0); err != nil {
		return d.errorAt(s.line, err)
	}
	d.root = root
	d.hasAnchors = len(s.anchors) > 0
	return nil
}
