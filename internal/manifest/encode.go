package manifest

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// An encoder writes new nodes in a document's style. The YAML library's own
// encoder is not used, because it changes some values: a folded scalar with an
// indented line gains a newline on every trip.
type encoder struct {
	newline    string
	indent     int  // of a map inside a map
	listIndent int  // of a list inside a map
	json       bool // quote every string
}

func newEncoder(body []byte, root *yaml.Node) encoder {
	e := encoder{newline: "\n", indent: 2}
	if i := bytes.IndexByte(body, '\n'); i > 0 && body[i-1] == '\r' {
		e.newline = "\r\n"
	}
	isFlow := len(root.Content) > 0 && !isBlock(root)
	e.json = isFlow && root.Content[0].Style == yaml.DoubleQuotedStyle
	if step, ok := firstIndent(root, yaml.MappingNode); ok {
		e.indent = max(step, 1)
	}
	e.listIndent, _ = firstIndent(root, yaml.SequenceNode)
	return e
}

// firstIndent finds the first block collection of a kind that is a map's value, and returns how far it is indented
// from its key.
func firstIndent(n *yaml.Node, kind yaml.Kind) (int, bool) {
	for i, inner := range n.Content {
		isValue := n.Kind == yaml.MappingNode && i%2 == 1
		isBelowKey := isValue && inner.Line > n.Content[i-1].Line
		isWanted := inner.Kind == kind && isBlock(inner)
		if isBelowKey && isWanted {
			return max(inner.Column-n.Content[i-1].Column, 0), true
		}
		if step, ok := firstIndent(inner, kind); ok {
			return step, true
		}
	}
	return 0, false
}

// Marshal writes a value, in the types of Value.Any, as a YAML document.
func Marshal(value any) []byte {
	return []byte(encoder{newline: "\n", indent: 2, listIndent: 2}.block(build(value), 0))
}

// block writes a collection's members as lines.
func (e encoder) block(n *yaml.Node, column int) string {
	var b strings.Builder
	for _, m := range members(n) {
		b.WriteString(e.blockMember(m, column))
	}
	return b.String()
}

func (e encoder) blockMember(m member, column int) string {
	indent := strings.Repeat(" ", column)
	head, lines := e.blockValue(m, column)
	switch {
	case m.key != nil:
		return indent + e.inline(m.key) + ":" + head + e.newline + lines
	case head == "":
		return indent + "-" + lines[column+1:]
	}
	return indent + "-" + head + e.newline + lines
}

// blockValue returns what follows a member's colon or dash, and the lines below.
func (e encoder) blockValue(m member, column int) (head, lines string) {
	n := resolve(m.value)
	switch {
	case isString(n) && fitsLiteral(n.Value):
		var b strings.Builder
		for line := range strings.Lines(n.Value) {
			b.WriteString(strings.Repeat(" ", column+e.indent) + strings.TrimSuffix(line, "\n") + e.newline)
		}
		return " |", b.String()
	case len(n.Content) == 0:
		return " " + e.inline(n), ""
	case m.key == nil:
		return "", e.block(n, column+2)
	case n.Kind == yaml.SequenceNode:
		return "", e.block(n, column+e.listIndent)
	default:
		return "", e.block(n, column+e.indent)
	}
}

// fitsLiteral reports whether text can be written after a bare "|", with no indicator and no escapes.
func fitsLiteral(text string) bool {
	if !strings.HasSuffix(text, "\n") || strings.Contains(text, "\n\n") {
		return false
	}
	needsEscape := func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }
	return !unicode.IsSpace(rune(text[0])) && !strings.ContainsFunc(text, needsEscape)
}

// inline writes a node on one line.
func (e encoder) inline(n *yaml.Node) string {
	n = resolve(n)
	if n.Kind == yaml.ScalarNode {
		return e.scalar(n)
	}
	var parts []string
	for _, m := range members(n) {
		parts = append(parts, e.inlineMember(m))
	}
	if n.Kind == yaml.MappingNode {
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func (e encoder) inlineMember(m member) string {
	if m.key == nil {
		return e.inline(m.value)
	}
	return e.inline(m.key) + ": " + e.inline(m.value)
}

func (e encoder) scalar(n *yaml.Node) string {
	if isMerge(n) {
		return n.Value
	}
	switch value := decodeScalar(n).(type) {
	case nil:
		return "null"
	case string:
		if e.json || !fitsPlain(value) {
			return quote(value)
		}
		return value
	default:
		return fmt.Sprint(value)
	}
}

// fitsPlain reports whether text needs no quotes: it is a name or a quantity, and every
// version of YAML reads it as a string.
func fitsPlain(text string) bool {
	if _, isBool := yaml11Bool(text); isBool || !isJoinedWords(text) {
		return false
	}
	plain := yaml.Node{Kind: yaml.ScalarNode, Value: text}
	return plain.ShortTag() == "!!str"
}

// isJoinedWords reports whether text is words of letters and digits, with one of "-_./" between each two.
func isJoinedWords(text string) bool {
	word, rest := cutWord([]byte(text))
	for len(word) > 0 && len(rest) > 0 {
		if !strings.ContainsRune("-_./", rune(rest[0])) {
			return false
		}
		word, rest = cutWord(rest[1:])
	}
	return len(word) > 0
}

// quote writes a string that YAML and JSON read alike.
func quote(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			b.WriteString(`\` + string(r))
		case r == '\n':
			b.WriteString(`\n`)
		case r <= 0xffff && !unicode.IsPrint(r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return `"` + b.String() + `"`
}

// Inline writes a value, in the types of Value.Any, as one line of YAML.
func Inline(value any) string { return encoder{}.inline(build(value)) }
