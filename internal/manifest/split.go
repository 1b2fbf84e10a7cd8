package manifest

import (
	"bytes"
	"encoding/json"
)

const (
	startMarker = "---"
	endMarker   = "..."
	whitespace  = " \t\r\n"
)

// Split cuts text into documents. Joined, the pieces are the text again.
func Split(text []byte) [][]byte {
	var pieces [][]byte
	start, offset := 0, 0
	cut := func() {
		if offset > start {
			pieces = append(pieces, splitJSON(text[start:offset])...)
		}
		start = offset
	}
	for line := range bytes.Lines(text) {
		if hasMarker(line, startMarker) {
			cut()
		}
		offset += len(line)
		if hasMarker(line, endMarker) {
			cut()
		}
	}
	cut()
	return pieces
}

// hasMarker follows kubectl, which lets a comment touch the marker.
func hasMarker(line []byte, marker string) bool {
	rest, ok := bytes.CutPrefix(line, []byte(marker))
	return ok && (len(rest) == 0 || bytes.IndexByte([]byte(whitespace+"#"), rest[0]) >= 0)
}

// splitJSON separates JSON objects that follow one another with no marker, as
// jq prints them and kubectl reads them.
func splitJSON(piece []byte) [][]byte {
	var pieces [][]byte
	for opensObject(piece) {
		decoder := json.NewDecoder(bytes.NewReader(piece))
		if decoder.Decode(new(json.RawMessage)) != nil {
			break
		}
		rest := bytes.TrimLeft(piece[decoder.InputOffset():], whitespace)
		if !opensObject(rest) {
			break
		}
		pieces = append(pieces, piece[:len(piece)-len(rest)])
		piece = rest
	}
	return append(pieces, piece)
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
	if len(body) > 0 && (body[0] == '#' || body[0] == '\r' || body[0] == '\n') {
		if end := bytes.IndexAny(body, "\r\n"); end >= 0 {
			body = bytes.TrimPrefix(body[end:], []byte("\r"))
			body = bytes.TrimPrefix(body, []byte("\n"))
		}
	}
	return len(piece) - len(bytes.TrimPrefix(body, []byte("\ufeff")))
}
