package manifest

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Reader reads streams that count against the limits together. The zero value is ready.
type Reader struct {
	// Files holds content by name, which takes the place of a file of that name.
	Files map[string][]byte

	// These count what has been read so far.
	bytes, documents, indicators, lines, aliasNodes int
}

// ReadAll reads r to its end, or refuses it at the input limit. It makes room
// for the expected size at once, which costs nothing until it is filled.
func ReadAll(name string, r io.Reader, expected int64) ([]byte, error) {
	data := bytes.NewBuffer(make([]byte, 0, min(expected, maxBytes)+bytes.MinRead))
	_, err := data.ReadFrom(io.LimitReader(r, maxBytes+1))
	if err == nil && data.Len() > maxBytes {
		err = fmt.Errorf("%s: %w", name, errTooLarge)
	}
	return data.Bytes(), err
}

// ReadFile is ReadAll for a file.
func (r *Reader) ReadFile(name string) ([]byte, error) {
	if content, ok := r.Files[name]; ok {
		return content, nil
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	return ReadAll(name, f, info.Size())
}

// Open is ReadFile followed by Read.
func (r *Reader) Open(name string, wanted func(kind string) bool) (*Stream, error) {
	data, err := r.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return r.Read(name, data, wanted)
}

// Read is Reader.Read with a new Reader, so no other stream counts against the limits.
func Read(name string, data []byte, wanted func(kind string) bool) (*Stream, error) {
	return new(Reader).Read(name, data, wanted)
}

// Read parses the documents whose kind is wanted, and any whose kind only a
// parser can tell. The others are kept as text, even if they are broken.
// A List's items are read if the List's own kind is wanted.
func (r *Reader) Read(name string, data []byte, wanted func(kind string) bool) (*Stream, error) {
	r.bytes += len(data)
	if r.bytes > maxBytes {
		return nil, fmt.Errorf("%s: %w", name, errTooLarge)
	}
	s := &Stream{Name: name, Text: data, reader: r}
	if len(data) > 0 && data[0] >= utf8.RuneSelf { // Only such text can have a byte order mark, and decoding copies it.
		var err error
		if s.Text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if mark, ok := bytes.CutSuffix(data, s.Text); ok {
			s.ByteOrderMark = bytes.Clone(mark)
		}
	}
	if err := checkNotHelmsReport(s.Text); err != nil {
		return nil, fmt.Errorf("%s:1: %w", name, err)
	}
	// An error in an earlier document is reported before the limit on documents.
	pending, limitErr := r.split(s, wanted)
	inParallel(pending, (*parse).decode)
	for _, p := range pending {
		if err := p.finish(r); err != nil && !p.unwanted {
			return nil, err
		}
		s.collect(p.document, wanted)
	}
	if limitErr != nil {
		return nil, limitErr
	}
	return s, nil
}

// split gives a stream its documents, and returns those that must be parsed.
func (r *Reader) split(s *Stream, wanted func(kind string) bool) (pending []*parse, err error) {
	line := 1
	for piece := range Split(s.Text) {
		r.documents++
		if r.documents > maxDocuments {
			return pending, fmt.Errorf("%s:%d: %w", s.Name, line, errDocumentLimit)
		}
		d := newDocument(s.Name, piece, line)
		line += bytes.Count(piece, []byte("\n"))
		s.documents = append(s.documents, d)
		unwanted, certain, empty := sniff(d.body, wanted)
		d.hasObject = unwanted && !empty
		if !unwanted || !certain {
			pending = append(pending, &parse{document: d, unwanted: unwanted, err: d.admit(r)})
		}
	}
	return pending, nil
}

// AnyKind makes Read parse every document.
func AnyKind(string) bool { return true }
