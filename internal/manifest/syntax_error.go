package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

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
		return d.errorAt(d.lineOf(at),
			errors.New("invalid YAML: an alias without an anchor; quote a value that starts with *"))
	}
	if at := firstUnprintable(d.body); at >= 0 {
		return d.errorAt(d.lineOf(at),
			errors.New("invalid YAML: a control character, or text that is not UTF-8; save the file as UTF-8"))
	}
	// Kubernetes' parser names the line of the problem, where ours names the
	// start of the enclosing block.
	if _, err := decodeAsKubernetes(d.body); err != nil {
		if problemLine, problem := cutLine(err); problemLine > 0 {
			line = problemLine
			cause = problem
		}
	}
	if strings.HasPrefix(cause, "did not find expected") && !strings.Contains(cause, " or line break") {
		line++ // For these errors, both parsers count lines from 0.
	}
	lines := bytes.Split(bytes.TrimRight(d.body, whitespace), []byte("\n"))
	line = min(max(line, 1), len(lines))
	// A parser may notice a mistake only on the line after it.
	for at := max(line-1, 1); at <= line; at++ {
		if mistake := knownMistake(string(lines[at-1])); mistake != "" {
			line = at
			cause = mistake
		}
	}
	return d.errorAt(line, fmt.Errorf("invalid YAML: %s", cause))
}

// knownMistake names what editors and pasting leave in a line, which a parser
// reports only by its consequences.
func knownMistake(line string) string {
	text := strings.TrimLeft(line, " ")
	switch {
	case strings.HasPrefix(text, "\t"):
		return "a tab in the indentation; use spaces"
	case strings.Contains(text, "\u00a0"):
		return "a no-break space, as from a web page; use a plain one"
	case strings.HasPrefix(text, "```"):
		return "a Markdown fence; remove it"
	case strings.HasPrefix(text, "//"):
		return "a // comment, which neither YAML nor JSON has; use #"
	case isLogLine(line):
		return "a message from Helm or kubectl; do not send their standard error here with 2>&1"
	case strings.HasPrefix(text, "{{"):
		return "an unrendered template; run it through `helm template`"
	}
	return ""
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
		if r < ' ' {
			return !strings.ContainsRune(whitespace, r)
		}
		return r == '\ufffd' || r == 0x7f
	})
}

func (d *document) lineOf(offset int) int { return 1 + bytes.Count(d.body[:offset], []byte("\n")) }
