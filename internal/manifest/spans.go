package manifest

import "unicode/utf8"

// A Span is the bytes of a stream's Text from Start up to End.
type Span struct{ Start, End int }

// PrivateSpans returns, in order, the parts of Text that a diff must not show as context.
// These are the documents without an edit, since any of them may be a Secret,
// and the Secrets in an edited List.
func (s *Stream) PrivateSpans() (spans []Span) {
	offset := 0
	for _, d := range s.documents {
		start := offset + len(d.marker)
		offset = start + len(d.body)
		if d.edited() == d.root {
			spans = append(spans, Span{start, offset})
			continue
		}
		if len(d.secrets) == 0 {
			continue
		}
		text := newSource(d.body)
		var runes, at int
		// byteOffset turns an offset in the body's runes into one in the stream's bytes. It can only move forward.
		byteOffset := func(to int) int {
			for ; runes < to && at < len(d.body); runes++ {
				_, size := utf8.DecodeRune(d.body[at:])
				at += size
			}
			return start + at
		}
		for _, secret := range d.secrets {
			spans = append(spans, Span{byteOffset(text.start(secret)), byteOffset(text.end(secret))})
		}
	}
	return spans
}
