package manifest

import "unicode/utf8"

// A Span is the bytes of a stream's Text from Start up to End.
type Span struct{ Start, End int }

// Private returns, in order, the parts of Text that must not be shown beside the
// edits: every document without an edit, since no one has looked at what it is,
// and the Secrets in a List that has one.
func (s *Stream) Private() (spans []Span) {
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
		text, runes, at := newSource(d.body), 0, 0
		advance := func(to int) int {
			for ; runes < to && at < len(d.body); runes++ {
				_, size := utf8.DecodeRune(d.body[at:])
				at += size
			}
			return start + at
		}
		for _, secret := range d.secrets {
			spans = append(spans, Span{advance(text.start(secret)), advance(text.end(secret))})
		}
	}
	return spans
}
