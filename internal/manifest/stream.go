// Package manifest turns a YAML stream into objects on kyaml's nodes, and edited
// objects back into the same stream. It reads YAML as Kubernetes does, keeps
// every byte that no edit concerns, and checks what it writes with the parser
// that Kubernetes uses. Of Kubernetes it knows only that objects have a kind
// and come in Lists.
package manifest

import (
	"bytes"
	"errors"
	"slices"
	"strings"
)

// A Stream is one file of YAML or JSON documents.
type Stream struct {
	Name string
	// Text is the file as UTF-8, before any edit.
	Text []byte
	// ByteOrderMark is what stood before Text in a UTF-8 file.
	ByteOrderMark []byte
	// Objects holds the parsed documents in order, a List's items in its place.
	Objects []*Object
	// Lists holds the Lists themselves.
	Lists []*Object

	documents []*document
	reader    *Reader
}

func (s *Stream) collect(d *document, wanted func(kind string) bool) {
	d.collect(d.root, wanted)
	s.Objects = append(s.Objects, d.objects...)
	s.Lists = append(s.Lists, d.lists...)
}

// Everything returns the objects of every kind, as they were before any edit.
// It parses only the documents that Read passed over.
func (s *Stream) Everything() ([]*Object, error) {
	var all []*Object
	for _, d := range s.documents {
		whole := &document{file: d.file, body: d.body, line: d.line, root: d.root}
		if d.root == nil {
			if err := whole.parse(s.reader); err != nil {
				return nil, err
			}
		}
		whole.collect(whole.root, AnyKind)
		all = append(all, whole.objects...)
	}
	return all, nil
}

// IsList reports whether objects of this kind hold other objects as items.
func IsList(kind string) bool { return strings.HasSuffix(kind, "List") }

// Bytes returns the stream with the edits made so far. If a document cannot be
// written so that it means exactly that, Bytes returns an error and the
// document refuses edits from then on: after Revert, they can be made again
// without it.
func (s *Stream) Bytes() ([]byte, error) {
	if !slices.ContainsFunc(slices.Concat(s.Objects, s.Lists), (*Object).edited) || s.Text == nil {
		return s.Text, nil
	}
	var errs []error
	pieces := make([][]byte, 0, 2*len(s.documents))
	for _, d := range s.documents {
		body, err := d.write()
		if err != nil {
			d.locked = true
			errs = append(errs, d.errorAt(1, err))
		}
		pieces = append(pieces, d.marker, body)
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return bytes.Join(pieces, nil), nil
}

// Revert undoes every edit.
func (s *Stream) Revert() {
	for _, o := range slices.Concat(s.Objects, s.Lists) {
		o.setRoot(o.parsed)
	}
}

// Join makes one stream of several, adding only the markers that keep their
// documents apart.
func Join(texts ...[]byte) []byte {
	if len(texts) == 1 {
		return texts[0]
	}
	var out []byte
	for _, text := range texts {
		if len(out) > 0 && len(text) > 0 {
			if out[len(out)-1] != '\n' {
				out = append(out, '\n')
			}
			if !hasMarker(text, startMarker) {
				out = append(out, startMarker+"\n"...)
			}
		}
		out = append(out, text...)
	}
	return out
}
