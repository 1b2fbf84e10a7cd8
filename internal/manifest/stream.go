// Package manifest turns a YAML stream into objects and edited objects back
// into the same stream. It reads YAML as Kubernetes does, keeps every byte
// that no edit concerns, and checks what it writes with the parser that
// Kubernetes uses. Of Kubernetes it knows only that objects have a kind and
// come in Lists.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Stream is one file of YAML or JSON documents.
type Stream struct {
	Name string
	// Text is the file as UTF-8, before any edit.
	Text []byte
	// Objects holds the parsed documents in order, a List's items in its place.
	Objects []*Object
	// Lists holds the Lists themselves. Edit a List or its items, not both.
	Lists []*Object

	documents []*document
}

// Read parses the documents whose kind is wanted, and any whose kind only a
// parser can tell. The others are carried along unread, even if broken.
// Lists are opened if their own kind is wanted.
func Read(name string, data []byte, wanted func(kind string) bool) (*Stream, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	s := &Stream{Name: name, Text: text}
	budget := budget{aliasNodes: maxAliasNodes, separators: maxSeparators}
	line := 1
	for piece := range Split(text) {
		if len(s.documents) == maxDocuments {
			return nil, fmt.Errorf("%s:%d: %w", name, line, errDocumentLimit)
		}
		d := newDocument(name, piece, line)
		line += bytes.Count(piece, []byte("\n"))
		s.documents = append(s.documents, d)

		unwanted, certain := sniff(d.body, wanted)
		if unwanted && certain {
			continue
		}
		if err := d.parse(&budget); err != nil {
			if unwanted {
				continue
			}
			return nil, err
		}
		d.collect(d.root, wanted)
		s.Objects = append(s.Objects, d.objects...)
		s.Lists = append(s.Lists, d.lists...)
	}
	return s, nil
}

// AnyKind makes Read parse every document.
func AnyKind(string) bool { return true }

// IsList reports whether objects of this kind hold other objects as items.
func IsList(kind string) bool { return strings.HasSuffix(kind, "List") }

// Bytes returns the stream with the edits made so far. If a document cannot be
// written so that it means exactly that, Bytes returns an error and the
// document refuses edits from then on: after Revert, they can be made again
// without it.
func (s *Stream) Bytes() ([]byte, error) {
	if !slices.ContainsFunc(slices.Concat(s.Objects, s.Lists), func(o *Object) bool { return o.root != o.parsed }) {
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
		o.root = o.parsed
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
