// Package manifest turns a YAML stream into objects on kyaml's nodes, and edited
// objects back into the same stream. It reads YAML as Kubernetes does, keeps
// every byte that no edit concerns, and checks what it writes with the parser
// that Kubernetes uses. It knows little else of Kubernetes and Helm: that objects have
// a kind and come in Lists, that Secrets are private, and how Helm names a template.
package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// A Stream is one file of YAML or JSON documents.
type Stream struct {
	Name string
	// Text is the file as UTF-8, before any edit.
	Text []byte
	// ByteOrderMark is what stood before Text in a UTF-8 file.
	ByteOrderMark []byte
	// Objects holds the parsed documents in order, with each List replaced by its items.
	Objects []*Object
	// Lists holds the Lists themselves.
	Lists []*Object

	documents []*document
	reader    *Reader
}

func (s *Stream) collect(d *document, wanted func(kind string) bool) {
	d.collect(d.root, nil, wanted)
	s.Objects = append(s.Objects, d.objects...)
	s.Lists = append(s.Lists, d.lists...)
}

// HasObject reports whether the stream holds an object of any kind.
func (s *Stream) HasObject() bool {
	return slices.ContainsFunc(s.documents, func(d *document) bool { return d.hasObject })
}

// FirstLine returns a null value on the first line, as the place for a message about the whole file.
func (s *Stream) FirstLine() Value {
	null := build(nil)
	d := &document{file: s.Name, body: []byte{}, line: 1, root: null}
	o := &Object{document: d, parsed: null, root: null}
	return o.Root()
}

// AllObjects returns the objects of every kind, as they were before any edit.
// It parses only the documents that Read left unparsed.
func (s *Stream) AllObjects() ([]*Object, error) {
	var all []*Object
	for _, d := range s.documents {
		whole := &document{file: d.file, body: d.body, line: d.line, root: d.root}
		if d.root == nil {
			p := &parse{document: whole, err: whole.admit(s.reader)}
			p.decode()
			if err := p.finish(s.reader); err != nil {
				return nil, err
			}
		}
		whole.collect(whole.root, nil, AnyKind)
		all = append(all, whole.objects...)
	}
	return all, nil
}

// IsList reports whether objects of this kind hold other objects as items.
func IsList(kind string) bool { return strings.HasSuffix(kind, "List") }

// Pieces returns the stream with the edits made so far, in pieces so that what
// is untouched is not copied. If a rewritten document fails verification, Pieces
// returns an error and that document refuses all further edits. The caller can
// then Revert, and make the edits of the other documents again.
func (s *Stream) Pieces() ([][]byte, error) {
	if s.Text == nil {
		return nil, nil
	}
	type rewrite struct {
		*document
		start int
		tree  *yaml.Node
		text  []byte
		err   error
	}
	var rewrites []*rewrite
	offset := 0
	for _, d := range s.documents {
		if edited := d.edited(); edited != d.root {
			rewrites = append(rewrites, &rewrite{document: d, start: offset + len(d.marker), tree: edited})
		}
		offset += len(d.marker) + len(d.body)
	}
	inParallel(rewrites, func(r *rewrite) { r.text, r.err = r.write(r.tree) })

	var errs []error
	var pieces [][]byte
	copied := 0
	for _, r := range rewrites {
		if r.err != nil {
			r.locked = true
			errs = append(errs, r.errorAt(1, r.err))
		}
		pieces = append(pieces, s.Text[copied:r.start], r.text)
		copied = r.start + len(r.body)
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return append(pieces, s.Text[copied:]), nil
}

// Bytes is Pieces, joined.
func (s *Stream) Bytes() ([]byte, error) {
	pieces, err := s.Pieces()
	return slices.Concat(pieces...), err
}

// Revert undoes every edit.
func (s *Stream) Revert() {
	for _, o := range slices.Concat(s.Objects, s.Lists) {
		o.checkpoint = nil
		o.setRoot(o.parsed)
	}
}

// Checkpoint marks the objects as they are now, for Rollback.
func (s *Stream) Checkpoint() {
	for _, o := range s.Objects {
		o.checkpoint = o.root
	}
}

// Rollback undoes the objects' edits since the last Checkpoint, or all edits if there was none.
func (s *Stream) Rollback() {
	for _, o := range s.Objects {
		o.setRoot(cmp.Or(o.checkpoint, o.parsed))
	}
}

// Join makes one stream of several, each in pieces. It adds only the markers
// that keep their documents apart.
func Join(streams ...[][]byte) (joined [][]byte) {
	for _, pieces := range streams {
		pieces = slices.DeleteFunc(slices.Clone(pieces), func(piece []byte) bool { return len(piece) == 0 })
		if len(joined) > 0 && len(pieces) > 0 {
			if !bytes.HasSuffix(joined[len(joined)-1], []byte("\n")) {
				joined = append(joined, []byte("\n"))
			}
			if !hasMarker(pieces[0], startMarker) {
				joined = append(joined, []byte(startMarker+"\n"))
			}
		}
		joined = append(joined, pieces...)
	}
	return joined
}

// JoinTexts is Join for whole streams.
func JoinTexts(texts ...[]byte) []byte {
	streams := make([][][]byte, len(texts))
	for i, text := range texts {
		streams[i] = [][]byte{text}
	}
	return slices.Concat(Join(streams...)...)
}
