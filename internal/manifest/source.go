package manifest

import (
	"bytes"
	"strings"
	"unicode"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// A source finds parsed nodes in their document's text. The parser gives only
// where a node starts, in lines and characters. So the text is held as runes,
// and the end of a node is found by scanning.
type source struct {
	text  []rune
	lines []int // where each line starts, as the parser counts lines
}

// newSource needs a body that ends in a newline.
func newSource(body []byte) source {
	s := source{text: bytes.Runes(body), lines: make([]int, 1, bytes.Count(body, []byte("\n"))+1)}
	for i, r := range s.text {
		if isBreak(r) && !s.isCRLF(i) {
			s.lines = append(s.lines, i+1)
		}
	}
	return s
}

func isBreak(r rune) bool {
	switch r {
	case '\n', '\r', '\u0085', '\u2028', '\u2029':
		return true
	}
	return false
}

func (s source) isCRLF(i int) bool { return s.at(i) == '\r' && s.at(i+1) == '\n' }

func isBlank(r rune) bool { return r == ' ' || r == '\t' }

// at returns the character at i. Outside the text it returns a newline, which ends every scan.
func (s source) at(i int) rune {
	if i < 0 || i >= len(s.text) {
		return '\n'
	}
	return s.text[i]
}

// slice does not panic if the bounds cross. They come from a wrong scan, whose result then fails verification.
func (s source) slice(from, to int) string {
	to = min(to, len(s.text))
	return string(s.text[min(from, to):to])
}

// start returns where n begins, its anchor and tag included.
func (s source) start(n *yaml.Node) int {
	return min(s.lines[min(n.Line, len(s.lines))-1]+n.Column-1, len(s.text))
}

// content returns where n begins after its anchor and tag, and where those end.
func (s source) content(n *yaml.Node) (start, propertiesEnd int) {
	start = s.start(n)
	propertiesEnd = start
	for s.at(start) == '&' || s.at(start) == '!' {
		for !unicode.IsSpace(s.at(start)) && !strings.ContainsRune(",]}", s.at(start)) {
			start++
		}
		propertiesEnd = start
		start = s.skipSpace(start)
	}
	return start, propertiesEnd
}

// end returns the offset after n's last character.
func (s source) end(n *yaml.Node) int {
	if n.Kind == yaml.AliasNode {
		return s.start(n) + 1 + len(n.Value)
	}
	if isBlock(n) {
		return s.end(n.Content[len(n.Content)-1])
	}
	i, propertiesEnd := s.content(n)
	switch {
	case n.Kind != yaml.ScalarNode:
		return s.flowEnd(n, i)
	case n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		return s.quotedEnd(i)
	case isBlockScalar(n):
		return s.blockScalarEnd(n, i)
	case n.Value == "":
		return propertiesEnd
	}
	return s.skipWords(i, n.Value)
}

func isBlock(n *yaml.Node) bool { return len(n.Content) > 0 && n.Style&yaml.FlowStyle == 0 }

func isBlockScalar(n *yaml.Node) bool { return n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 }

func (s source) flowEnd(n *yaml.Node, open int) int {
	i := open + 1
	if len(n.Content) > 0 {
		i = s.end(n.Content[len(n.Content)-1])
		if s.at(open) != '{' && s.at(open) != '[' {
			return i // the one pair in [a: b]
		}
	}
	i = s.skipSpace(i)
	if s.at(i) == ',' {
		i = s.skipSpace(i + 1)
	}
	return i + 1
}

func (s source) quotedEnd(open int) int {
	quote := s.at(open)
	i := open + 1
	for ; i < len(s.text); i++ {
		r := s.text[i]
		isDoubledQuote := r == quote && s.at(i+1) == quote
		switch {
		case quote == '"' && r == '\\':
			i++
		case quote == '\'' && isDoubledQuote:
			i++
		case r == quote:
			return i + 1
		}
	}
	return i
}

// blockScalarEnd includes the trailing blank lines that are part of the value.
func (s source) blockScalarEnd(n *yaml.Node, header int) int {
	end := s.lineEnd(s.skipWords(s.lineEnd(header), n.Value))
	words := strings.TrimRightFunc(n.Value, unicode.IsSpace)
	blankLines := strings.Count(n.Value[len(words):], "\n")
	if words != "" {
		blankLines--
	}
	for range blankLines {
		end = s.lineEnd(s.nextLine(end))
	}
	return end
}

// skipWords skips the text that spells value, however it was folded or indented.
func (s source) skipWords(i int, value string) int {
	for _, r := range value {
		if unicode.IsSpace(r) {
			continue
		}
		for i < len(s.text) && unicode.IsSpace(s.text[i]) {
			i++
		}
		i++
	}
	return i
}

// skipSpace skips blanks, line breaks and comments.
func (s source) skipSpace(i int) int {
	for i < len(s.text) {
		switch r := s.text[i]; {
		case r == '#':
			i = s.lineEnd(i)
		case isBlank(r) || isBreak(r):
			i++
		default:
			return i
		}
	}
	return i
}

func (s source) lineEnd(i int) int {
	for !isBreak(s.at(i)) {
		i++
	}
	return i
}

func (s source) nextLine(i int) int {
	i = s.lineEnd(i)
	if s.isCRLF(i) {
		i++
	}
	return min(i+1, len(s.text))
}

func (s source) lineStart(i int) int {
	for !isBreak(s.at(i - 1)) {
		i--
	}
	return i
}

func (s source) column(i int) int { return i - s.lineStart(i) }

// startsLine reports whether only blanks stand before i on its line.
func (s source) startsLine(i int) bool {
	for isBlank(s.at(i - 1)) {
		i--
	}
	return isBreak(s.at(i - 1))
}

// commentsAbove returns the start of the comment lines directly above the line
// that starts at i, going no further back than limit.
func (s source) commentsAbove(i, limit int) int {
	for i > limit {
		end := i - 1
		if s.isCRLF(end - 1) {
			end--
		}
		above := s.lineStart(end)
		if above < limit || !strings.HasPrefix(strings.TrimSpace(s.slice(above, end)), "#") {
			break
		}
		i = above
	}
	return i
}
