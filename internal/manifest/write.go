package manifest

import (
	"bytes"
	"errors"
	"slices"
	"sync"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

var errUnverified = errors.New("this document cannot be rewritten with certainty that nothing else changes")

// startVerifying has Kubernetes' parser read the input in the background, while the rules go on.
func (d *document) startVerifying() {
	if d.parsersAgree == nil && d.body != nil {
		d.parsersAgree = sync.OnceValue(func() bool { return kubernetesReadsAs(d.body, d.root) })
		go d.parsersAgree()
	}
}

// write returns the document's body with its edits. It splices them into the text, or
// failing that encodes the whole document afresh. Kubernetes' own parser must read the
// input as exactly the parsed tree, and the result as exactly the edited tree. That
// proves that only the edits have changed.
func (d *document) write(edited *yaml.Node) ([]byte, error) {
	if !d.parsersAgree() {
		return nil, errUnverified
	}
	for _, attempt := range []func(*yaml.Node) []byte{d.splice, d.encode} {
		if body := attempt(edited); d.isValidRewrite(body, edited) {
			return body, nil
		}
	}
	return nil, errUnverified
}

// isValidRewrite reports whether Kubernetes reads body as the edited tree, and body can take the document's place.
func (d *document) isValidRewrite(body []byte, edited *yaml.Node) bool {
	return kubernetesReadsAs(body, edited) && d.standsAlone(body)
}

// splice changes only the text of the edited members. It returns nil if no member of the root is left.
func (d *document) splice(edited *yaml.Node) []byte {
	e := newEncoder(d.body, d.root)
	body := d.body
	unterminated := !bytes.HasSuffix(body, []byte("\n"))
	if unterminated {
		body = slices.Concat(body, []byte(e.newline))
	}
	s := splicer{newSource(body), e, unterminated}
	if d.hasAnchors {
		edited = expandStranded(edited, map[*yaml.Node]bool{})
	}
	p, ok := s.patchMembers(d.root, edited)
	if !ok {
		return nil
	}
	body = []byte(s.patched(0, len(s.text), p))
	if unterminated {
		body = bytes.TrimSuffix(body, []byte(e.newline))
	}
	return body
}

// encode writes the whole tree afresh. It keeps the comments before the root, where Helm names the template,
// and any end marker.
func (d *document) encode(edited *yaml.Node) []byte {
	e := newEncoder(d.body, d.root)
	s := newSource(d.body)
	start := s.start(d.root)
	root := expand(edited)
	startsOnMarkerLine := len(d.marker) > 0 && isBlank(rune(d.marker[len(d.marker)-1]))
	var text string
	switch {
	case !isBlock(d.root) || len(root.Content) == 0:
		text = s.slice(0, start) + e.inline(root) + e.newline
	case start == 0 && startsOnMarkerLine:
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
	losesFinalNewline := bytes.HasSuffix(d.body, []byte("\n")) && !bytes.HasSuffix(body, []byte("\n"))
	if losesFinalNewline {
		return false
	}
	return len(slices.Collect(Split(slices.Concat(d.marker, body)))) == 1
}
