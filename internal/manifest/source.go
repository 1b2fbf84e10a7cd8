package manifest

import (
	"bytes"
	"strings"
	"unicode"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// A source finds parsed nodes in their document's text. The parser gives only
// where a node starts, in lines and characters, so the text is held as runes
// and ends are scanned for.
type source struct {
	text  []rune
	lines []int // where each line starts, as the parser counts lines
}

// newSource needs a body that ends in a newline.
func newSource(body []byte) source {
	s := source{text: bytes.Runes(body), lines: make([]int, 1, bytes.Count(body, []byte("\n"))+1)}
	for i, r := range s.text {
		if isBreak(r) && (r != '\r' || s.at(i+1) != '\n') {
			s.lines = append(s.lines, i+1)
		}
	}
	return s
}

func isBreak(r rune) bool {
	return r == '\n' || r == '\r' || r == '\u0085' || r == '\u2028' || r == '\u2029'
}

func isBlank(r rune) bool { return r == ' ' || r == '\t' }

// at returns a newline outside the text, which ends every scan.
func (s source) at(i int) rune {
	if i < 0 || i >= len(s.text) {
		return '\n'
	}
	return s.text[i]
}

// slice tolerates crossed bounds: what a wrong guess writes fails verification.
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
		propertiesEnd, start = start, s.skipSpace(start)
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
	quote, i := s.at(open), open+1
	for ; i < len(s.text); i++ {
		switch r := s.text[i]; {
		case quote == '"' && r == '\\', quote == '\'' && r == quote && s.at(i+1) == quote:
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

// skipWords passes the text that spells value, however it was folded or indented.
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

// skipSpace passes blanks, line breaks and comments.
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
	if s.at(i) == '\r' && s.at(i+1) == '\n' {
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
		if s.at(end) == '\n' && s.at(end-1) == '\r' {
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
