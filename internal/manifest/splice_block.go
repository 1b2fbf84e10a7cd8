package manifest

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// A span is the whole lines of one member of a block collection.
type span struct {
	from, to  int // with the comments above a list item, which move with it
	start     int // of the key or the dash
	indicator int // just after the colon or the dash
}

func (s splicer) spans(parsed *yaml.Node, before []member) []span {
	spans := make([]span, len(before))
	next, limit := s.content(parsed)
	if limit == next {
		limit = 0
	}
	for i, m := range before {
		at := span{to: s.nextLine(s.end(m.value))}
		if m.key != nil {
			at.start, at.indicator = s.start(m.key), s.skipSpace(s.end(m.key))+1
		} else {
			at.start = s.skipSpace(next)
			at.indicator = at.start + 1
		}
		switch {
		case !s.startsLine(at.start):
			at.from = at.start
		case m.key != nil:
			at.from = s.lineStart(at.start)
		default:
			at.from = s.commentsAbove(s.lineStart(at.start), limit)
		}
		spans[i], next, limit = at, at.to, at.to
	}
	return spans
}

// blockMembers rewrites the lines of a block collection. The blank lines and
// comments between members stay where they are.
func (s splicer) blockMembers(parsed *yaml.Node, before, after []member) patch {
	spans := s.spans(parsed, before)
	column := s.column(spans[0].start)
	indent := strings.Repeat(" ", column)
	// The first member may share its line with a dash. It is given a line of
	// its own here, and whichever comes out first is put back behind the dash.
	behindDash := !s.startsLine(spans[0].start)

	lacksLineEnd := s.unterminated && spans[len(spans)-1].to == len(s.text)
	if lacksLineEnd && endsInBlockScalar(parsed) && parsed.Kind == yaml.MappingNode {
		// The newline that a further key needs would join that scalar's value.
		if i := slices.IndexFunc(after, func(m member) bool { return m.was == len(before)-1 }); i >= 0 {
			after = slices.Concat(after[:i], after[i+1:], after[i:i+1])
		}
	}
	kept := make([]bool, len(before))
	for _, m := range after {
		if m.was >= 0 {
			kept[m.was] = true
		}
	}
	var b strings.Builder
	slot := 0
	gapsUpToKept := func() {
		for found := false; !found && slot < len(spans); slot++ {
			if slot > 0 {
				b.WriteString(s.slice(spans[slot-1].to, spans[slot].from))
			}
			found = kept[slot]
		}
	}
	for _, m := range after {
		if m.was < 0 {
			b.WriteString(s.blockMember(m, column))
			continue
		}
		gapsUpToKept()
		if m.was == 0 && behindDash {
			b.WriteString(indent)
		}
		old, at := before[m.was], spans[m.was]
		b.WriteString(s.patched(at.from, at.to, s.memberPatches(old, m, func() patch {
			return s.replaceValue(old, m, at, column)
		})...))
	}
	gapsUpToKept()

	text := b.String()
	if behindDash {
		if rest, ok := strings.CutPrefix(text, indent); ok && !strings.ContainsAny(rest[:1], whitespace) {
			text = rest
		} else {
			text = s.newline + text
		}
	}
	return patch{spans[0].from, spans[len(spans)-1].to, text}
}

func endsInBlockScalar(n *yaml.Node) bool {
	return isBlockScalar(n) || isBlock(n) && endsInBlockScalar(n.Content[len(n.Content)-1])
}

// replaceValue writes a whole value, keeping the comment on the old one's line.
func (s splicer) replaceValue(old, m member, at span, column int) patch {
	start, end := s.start(old.value), s.end(old.value)
	head, lines := s.blockValue(m, column)
	oneLine := !isBlock(old.value) && !isBlockScalar(old.value)
	if lines == "" && oneLine && start < end {
		return patch{start, end, strings.TrimPrefix(head, " ")}
	}
	// What stands between the key and a value on a later line stays.
	between := s.newline
	switch {
	case start >= s.nextLine(at.indicator):
		between = s.slice(at.indicator, s.lineStart(start))
	case oneLine:
		between = s.slice(end, at.to)
	}
	if m.key == nil && head == "" && strings.TrimSpace(between) == "" {
		return patch{at.indicator, at.to, lines[column+1:]}
	}
	if strings.HasSuffix(head, "|") {
		between = s.newline
	}
	return patch{at.indicator, at.to, head + between + lines}
}
