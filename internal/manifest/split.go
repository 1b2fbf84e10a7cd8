package manifest

import (
	"bytes"
	"encoding/json"
	"iter"
)

const (
	startMarker = "---"
	endMarker   = "..."
	whitespace  = " \t\r\n"
)

// Split cuts text into documents. Joined, the pieces are the text again.
func Split(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := text; len(rest) > 0; {
			var piece []byte
			piece, rest = cutDocument(rest)
			for len(piece) > 0 {
				var first []byte
				first, piece = cutJSON(piece)
				if !yield(first) {
					return
				}
			}
		}
	}
}

func cutDocument(text []byte) (document, rest []byte) {
	end := 0
	for line := range bytes.Lines(text) {
		if end > 0 && hasMarker(line, startMarker) {
			break
		}
		end += len(line)
		if hasMarker(line, endMarker) {
			break
		}
	}
	return text[:end], text[end:]
}

// hasMarker reports whether line starts with marker. Like kubectl, it allows a comment directly after the marker.
func hasMarker(line []byte, marker string) bool {
	rest, ok := bytes.CutPrefix(line, []byte(marker))
	if !ok {
		return false
	}
	return len(rest) == 0 || bytes.IndexByte([]byte(whitespace+"#"), rest[0]) >= 0
}

// cutJSON separates JSON objects that follow one another with no marker, as jq
// prints them and kubectl reads them.
func cutJSON(piece []byte) (first, rest []byte) {
	if !opensObject(piece) {
		return piece, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(piece))
	if err := decoder.Decode(new(json.RawMessage)); err != nil {
		return piece, nil
	}
	rest = bytes.TrimLeft(piece[decoder.InputOffset():], whitespace)
	if !opensObject(rest) {
		return piece, nil
	}
	return piece[:len(piece)-len(rest)], rest
}

func opensObject(text []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(text, whitespace), []byte("{"))
}

// markerLength is how much of a piece comes before what Kubernetes hands to
// its parser: the marker, the rest of its line unless the document starts
// there, and a byte order mark left by joining files.
func markerLength(piece []byte) int {
	if !hasMarker(piece, startMarker) {
		return 0
	}
	body := bytes.TrimLeft(piece[len(startMarker):], " \t")
	if len(body) > 0 && bytes.ContainsAny(body[:1], "#\r\n") {
		if end := bytes.IndexAny(body, "\r\n"); end >= 0 {
			body = bytes.TrimPrefix(body[end:], []byte("\r"))
			body = bytes.TrimPrefix(body, []byte("\n"))
		}
	}
	return len(piece) - len(bytes.TrimPrefix(body, []byte("\ufeff")))
}
