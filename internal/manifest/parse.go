package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

func (d *document) parse(budget *budget) error {
	if err := budget.admit(d.body); err != nil {
		return d.errorAt(1, err)
	}
	if at := bytes.IndexByte(d.body, 0); at >= 0 {
		return d.errorAt(d.lineOf(at), errors.New("NUL bytes: this is not text, or is UTF-16 without a byte order mark"))
	}
	decoder := yaml.NewDecoder(bytes.NewReader(d.body))
	var parsed, next yaml.Node
	if err := decoder.Decode(&parsed); err != nil {
		if errors.Is(err, io.EOF) {
			return nil
		}
		return d.syntaxError(err)
	}
	switch err := decoder.Decode(&next); {
	case err == nil:
		return d.errorAt(next.Line, errors.New("a second document that Kubernetes would not see: lines must end in LF or CRLF"))
	case !errors.Is(err, io.EOF):
		return d.syntaxError(err)
	}
	root := parsed.Content[0]
	if line, err := checkLimits(root, budget); err != nil {
		return d.errorAt(line, err)
	}
	d.root = root
	return nil
}

// syntaxError restates a parser's error with the line in the file, and without
// any of the document's text, which may be a secret.
func (d *document) syntaxError(err error) error {
	line, cause := cutLine(err)
	if strings.Contains(cause, "exceeded max depth") {
		return d.errorAt(line, errTooDeep)
	}
	if anchor, ok := strings.CutPrefix(cause, "unknown anchor '"); ok {
		anchor, _, _ = strings.Cut(anchor, "'")
		at := max(bytes.Index(d.body, []byte("*"+anchor)), 0)
		return d.errorAt(d.lineOf(at), errors.New("invalid YAML: an alias without an anchor; quote a value that starts with *"))
	}
	if at := firstUnprintable(d.body); at >= 0 {
		return d.errorAt(d.lineOf(at), errors.New("invalid YAML: a control character, or text that is not UTF-8; save the file as UTF-8"))
	}
	// Kubernetes' parser names the line of the problem, where ours names the
	// start of the enclosing block.
	if _, err := decodeAsKubernetes(d.body); err != nil {
		if problemLine, problem := cutLine(err); problemLine > 0 {
			line, cause = problemLine, problem
		}
	}
	if strings.HasPrefix(cause, "did not find expected") && !strings.Contains(cause, " or line break") {
		line++ // both count these from 0
	}
	lines := bytes.Split(bytes.TrimRight(d.body, whitespace), []byte("\n"))
	line = min(max(line, 1), len(lines))
	if bytes.HasPrefix(bytes.TrimLeft(lines[line-1], " "), []byte("\t")) {
		cause = "a tab in the indentation; use spaces"
	}
	return d.errorAt(line, fmt.Errorf("invalid YAML: %s", cause))
}

// cutLine takes apart "yaml: line 3: cause".
func cutLine(err error) (line int, cause string) {
	cause = strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(cause, "line "); ok {
		number, rest, _ := strings.Cut(rest, ": ")
		if line, err := strconv.Atoi(number); err == nil {
			return line, rest
		}
	}
	return 0, cause
}

func firstUnprintable(text []byte) int {
	return bytes.IndexFunc(text, func(r rune) bool {
		return r == '\ufffd' || r == 0x7f || r < ' ' && !strings.ContainsRune(whitespace, r)
	})
}

func (d *document) lineOf(offset int) int { return 1 + bytes.Count(d.body[:offset], []byte("\n")) }
