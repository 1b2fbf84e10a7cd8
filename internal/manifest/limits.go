package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"go.yaml.in/yaml/v3"
)

const (
	// MaxBytes bounds the input.
	MaxBytes      = 256 << 20
	maxDocuments  = 1_000_000
	maxSeparators = 16_000_000
	// maxDepth and maxAliasNodes bound every walk over a parsed document, so
	// that no other code needs a guard of its own.
	maxDepth      = 500
	maxAliasNodes = 1_000_000
)

var (
	// ErrTooLarge is the refusal of more than MaxBytes.
	ErrTooLarge = fmt.Errorf("larger than the input limit of %d MiB", MaxBytes>>20)

	errDocumentLimit = fmt.Errorf("past the limit of %d documents a file", maxDocuments)
	errParseLimit    = fmt.Errorf("past the parsing limit of %d lines and commas a file", maxSeparators)
	errTooDeep       = fmt.Errorf("deeper than the nesting limit of %d levels", maxDepth)
	errAliasLimit    = fmt.Errorf("past the alias expansion limit of %d values a file", maxAliasNodes)
	errAliasCycle    = errors.New("an alias inside its own anchor, whose expansion would never end")
)

// ReadAll reads r to its end, or refuses it at MaxBytes.
func ReadAll(name string, r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err == nil && len(data) > MaxBytes {
		err = fmt.Errorf("%s: %w", name, ErrTooLarge)
	}
	return data, err
}

// ReadFile is ReadAll for a file.
func ReadFile(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return ReadAll(name, f)
}

// Open is ReadFile followed by Read.
func Open(name string, wanted func(kind string) bool) (*Stream, error) {
	data, err := ReadFile(name)
	if err != nil {
		return nil, err
	}
	return Read(name, data, wanted)
}

// A budget is what is left of a stream's limits.
type budget struct{ aliasNodes, separators int }

// admit estimates what a document would cost before it is parsed: a value
// takes a hundred times more memory than its shortest spelling.
func (b *budget) admit(body []byte) error {
	if b.separators -= bytes.Count(body, []byte("\n")) + bytes.Count(body, []byte(",")); b.separators < 0 {
		return errParseLimit
	}
	return nil
}

// extent measures a node with its aliases expanded.
type extent struct{ nodes, depth int }

// checkLimits takes time in proportion to the text, whatever it expands to.
func checkLimits(root *yaml.Node, budget *budget) (line int, err error) {
	anchors := map[*yaml.Node]extent{}
	var measure func(n *yaml.Node, level int) (extent, error)
	measure = func(n *yaml.Node, level int) (extent, error) {
		line = n.Line
		size := extent{nodes: 1, depth: 1}
		if n.Kind == yaml.AliasNode {
			var closed bool
			if size, closed = anchors[n.Alias]; !closed {
				return size, errAliasCycle
			}
			if budget.aliasNodes -= size.nodes; budget.aliasNodes < 0 {
				return size, errAliasLimit
			}
		}
		if level+size.depth > maxDepth {
			return size, errTooDeep
		}
		for _, child := range n.Content {
			inner, err := measure(child, level+1)
			if err != nil {
				return size, err
			}
			size = extent{size.nodes + inner.nodes, max(size.depth, inner.depth+1)}
		}
		if n.Anchor != "" {
			anchors[n] = size
		}
		return size, nil
	}
	_, err = measure(root, 0)
	return line, err
}
