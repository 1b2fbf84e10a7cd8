package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// A parse is one document on its way through the parser.
type parse struct {
	*document
	// unwanted is set if the document seems to be of an unwanted kind. An error in it is then ignored.
	unwanted bool
	tree     *yaml.Node
	err      error
}

// admit returns an error for a document that must not reach the parser: one past the parsing limit, or not text.
func (d *document) admit(r *Reader) error {
	if err := r.countIndicators(d.body); err != nil {
		return d.errorAt(1, err)
	}
	if at := bytes.IndexByte(d.body, 0); at >= 0 {
		return d.errorAt(d.lineOf(at),
			errors.New("NUL bytes: this is not text, or is UTF-16 without a byte order mark"))
	}
	return nil
}

// decode sets tree or err, or neither if the document is empty. It touches nothing else, so it can run in parallel.
func (p *parse) decode() {
	if p.err != nil {
		return
	}
	decoder := yaml.NewDecoder(bytes.NewReader(asYAML(p.body)))
	var parsed, next yaml.Node
	if err := decoder.Decode(&parsed); err != nil {
		if !errors.Is(err, io.EOF) {
			p.err = p.syntaxError(err)
		}
		return
	}
	switch err := decoder.Decode(&next); {
	case err == nil:
		p.err = p.errorAt(next.Line,
			errors.New("a second document that Kubernetes would not see: lines must end in LF or CRLF"))
	case !errors.Is(err, io.EOF):
		p.err = p.syntaxError(err)
	default:
		p.tree = parsed.Content[0]
		p.err = p.checkOneObject(p.tree)
	}
}

// finish gives the document its tree, if it has one and that is within the limits.
func (p *parse) finish(r *Reader) error {
	if p.err != nil || p.tree == nil {
		return p.err
	}
	return p.setRoot(p.tree, r)
}

// inParallel works through a long list on all cores. For a short one, waking a thread costs more than it saves.
func inParallel[T any](items []T, work func(T)) {
	const batch = 64
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for ; len(items) > batch; items = items[batch:] {
		first := items[:batch]
		group.Go(func() error {
			inParallel(first, work)
			return nil
		})
	}
	for _, item := range items {
		work(item)
	}
	_ = group.Wait() // The goroutines return no errors.
}

// asYAML respells the two escapes that JSON has and YAML parsers lack, \/ and
// surrogate pairs. It pads each string, so that every token keeps its place.
func asYAML(body []byte) []byte {
	if !mayHaveJSONEscape(body) || !json.Valid(body) {
		return body
	}
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"`).ReplaceAllFunc(body, func(token []byte) []byte {
		var text string
		if !bytes.ContainsRune(token, '\\') || json.Unmarshal(token, &text) != nil {
			return token
		}
		return fmt.Appendf(nil, "%-*q", utf8.RuneCount(token), text)
	})
}

func mayHaveJSONEscape(body []byte) bool {
	if bytes.Contains(body, []byte(`\/`)) {
		return true
	}
	return bytes.Contains(body, []byte(`\ud`)) || bytes.Contains(body, []byte(`\uD`))
}
