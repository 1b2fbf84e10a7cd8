package manifest

import (
	"bytes"
	"errors"
	"slices"
	"sync"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

var errUnverified = errors.New("this document cannot be rewritten with certainty that nothing else changes")

// startVerifying checks the input on another core, while the rules go on.
func (d *document) startVerifying() {
	if d.isReadRight == nil && d.body != nil {
		d.isReadRight = sync.OnceValue(func() bool { return means(d.body, d.root) })
		go d.isReadRight()
	}
}

// write returns the document's body with its edits: spliced into the text, or
// failing that encoded afresh. Either must read, to Kubernetes' own parser, as
// exactly the edited tree; and the input as exactly the parsed tree, so that
// the edits are all that lies between the two.
func (d *document) write(edited *yaml.Node) ([]byte, error) {
	if !d.isReadRight() {
		return nil, errUnverified
	}
	for _, attempt := range []func(*yaml.Node) []byte{d.splice, d.encode} {
		if body := attempt(edited); d.isRight(body, edited) {
			return body, nil
		}
	}
	return nil, errUnverified
}

// isRight reports whether body can take the document's place, and means the edited tree there.
func (d *document) isRight(body []byte, edited *yaml.Node) bool {
	return means(body, edited) && d.standsAlone(body)
}

func (d *document) splice(edited *yaml.Node) []byte {
	e := newEncoder(d.body, d.root)
	body, unterminated := d.body, !bytes.HasSuffix(d.body, []byte("\n"))
	if unterminated {
		body = slices.Concat(body, []byte(e.newline))
	}
	s := splicer{newSource(body), e, unterminated}
	if d.hasAnchors {
		edited = expandStranded(edited, map[*yaml.Node]bool{})
	}
	p, ok := s.within(d.root, edited)
	if !ok {
		return nil
	}
	body = []byte(s.patched(0, len(s.text), p))
	if unterminated {
		body = bytes.TrimSuffix(body, []byte(e.newline))
	}
	return body
}

// encode keeps what stands before the root, where Helm names the template.
func (d *document) encode(edited *yaml.Node) []byte {
	e, s := newEncoder(d.body, d.root), newSource(d.body)
	start, root := s.start(d.root), expand(edited)
	var text string
	switch {
	case !isBlock(d.root) || len(root.Content) == 0:
		text = s.slice(0, start) + e.inline(root) + e.newline
	case start == 0 && len(d.marker) > 0 && isBlank(rune(d.marker[len(d.marker)-1])):
		text = e.newline + e.block(root, 0)
	default:
		text = s.slice(0, s.lineStart(start)) + e.block(root, 0)
	}
	if end := bytes.LastIndex(d.body, []byte("\n"+endMarker)); end >= 0 && hasMarker(d.body[end+1:], endMarker) {
		text += string(d.body[end+1:])
	}
	return []byte(text)
}

// standsAlone reports whether body, in the old one's place, is still one
// document that ends where the next begins.
func (d *document) standsAlone(body []byte) bool {
	return len(slices.Collect(Split(slices.Concat(d.marker, body)))) == 1 &&
		(bytes.HasSuffix(body, []byte("\n")) || !bytes.HasSuffix(d.body, []byte("\n")))
}
