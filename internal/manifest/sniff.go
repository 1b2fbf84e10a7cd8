package manifest

import "bytes"

// sniff checks a document by its unindented lines, without parsing it: most of
// a release's bytes are CRDs and ConfigMaps that no rule reads.
//
// unwanted means that the document is empty, or states its kind and none of the
// kinds it states is wanted. certain means that every such line was plain
// enough to rule out a kind spelled some other way. empty means that the document
// has only comments, directives and blank lines.
func sniff(body []byte, wanted func(kind string) bool) (unwanted, certain, empty bool) {
	empty = true
	certain = true
	for line := range bytes.Lines(body) {
		if !empty && line[0] == ' ' {
			continue
		}
		text := bytes.Trim(line, whitespace)
		switch {
		case bytes.IndexByte(text, '\r') >= 0:
			return false, false, false
		case len(text) == 0 || text[0] == '#':
			continue
		case empty && line[0] == '%': // a directive, such as %YAML
			continue
		case hasMarker(line, endMarker):
			continue
		}
		empty = false

		key, rest := cutWord(line)
		value, isEntry := bytes.CutPrefix(rest, []byte(":"))
		switch {
		case isEntry && string(key) == "kind":
			kind, rest := cutWord(bytes.Trim(value, whitespace+`"'`))
			isOneWord := len(kind) > 0 && len(rest) == 0
			if !isOneWord || wanted(string(kind)) {
				return false, false, false
			}
			unwanted = true
		case isEntry && len(key) > 0: // some other plain key
		case bytes.HasPrefix(line, []byte("- ")): // an item of an unindented list
		default:
			certain = false
		}
	}
	return unwanted || empty, certain, empty
}

// cutWord cuts text after its leading ASCII letters and digits.
func cutWord(text []byte) (word, rest []byte) {
	for i, c := range text {
		lower := c | 0x20
		isLetter := lower >= 'a' && lower <= 'z'
		isDigit := c >= '0' && c <= '9'
		if !isLetter && !isDigit {
			return text[:i], text[i:]
		}
	}
	return text, nil
}
