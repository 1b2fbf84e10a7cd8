package manifest

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// A memberSpan is the whole lines of one member of a block collection.
type memberSpan struct {
	from, to  int // with the comments above a list item, which move with it
	start     int // of the key or the dash
	indicator int // just after the colon or the dash
}

func (s splicer) memberSpans(parsed *yaml.Node, before []member) []memberSpan {
	spans := make([]memberSpan, len(before))
	// The search for a dash starts at next, and the search for the comments above it goes back as far as limit.
	next, limit := s.content(parsed)
	if limit == next { // The collection has no anchor or tag.
		limit = 0
	}
	for i, m := range before {
		at := memberSpan{to: s.nextLine(s.end(m.value))}
		if m.key != nil {
			at.start = s.start(m.key)
			at.indicator = s.skipSpace(s.end(m.key)) + 1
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
		spans[i] = at
		next = at.to
		limit = at.to
	}
	return spans
}

// blockMembers rewrites the lines of a block collection. The blank lines and
// comments between members stay where they are.
func (s splicer) blockMembers(parsed *yaml.Node, before, after []member) patch {
	spans := s.memberSpans(parsed, before)
	column := s.column(spans[0].start)
	indent := strings.Repeat(" ", column)
	// The first member may share its line with a dash. It is given a line of
	// its own here, and whichever comes out first is put back behind the dash.
	behindDash := !s.startsLine(spans[0].start)

	lacksLineEnd := s.unterminated && spans[len(spans)-1].to == len(s.text)
	isMap := parsed.Kind == yaml.MappingNode
	endsInOpenScalar := lacksLineEnd && endsInBlockScalar(parsed)
	if isMap && endsInOpenScalar {
		// A key after that scalar would need a newline, which would become part of the scalar's value.
		after = moveToEnd(after, len(before)-1)
	}
	kept := make([]bool, len(before))
	for _, m := range after {
		if m.oldIndex >= 0 {
			kept[m.oldIndex] = true
		}
	}
	var b strings.Builder
	slot := 0
	// copyGaps copies the blank lines and comments between the old members, up to the next member that is kept.
	copyGaps := func() {
		for found := false; !found && slot < len(spans); slot++ {
			if slot > 0 {
				b.WriteString(s.slice(spans[slot-1].to, spans[slot].from))
			}
			found = kept[slot]
		}
	}
	for _, m := range after {
		if m.oldIndex < 0 {
			b.WriteString(s.blockMember(m, column))
			continue
		}
		copyGaps()
		if m.oldIndex == 0 && behindDash {
			b.WriteString(indent)
		}
		old := before[m.oldIndex]
		at := spans[m.oldIndex]
		patches := s.memberPatches(old, m, func() patch { return s.replaceValue(old, m, at, column) })
		b.WriteString(s.patched(at.from, at.to, patches...))
	}
	copyGaps()

	text := b.String()
	if behindDash {
		text = s.putBehindDash(text, indent)
	}
	return patch{spans[0].from, spans[len(spans)-1].to, text}
}

// moveToEnd returns the members with the one that had oldIndex in the last place, if it is still among them.
func moveToEnd(all []member, oldIndex int) []member {
	i := slices.IndexFunc(all, func(m member) bool { return m.oldIndex == oldIndex })
	if i < 0 {
		return all
	}
	return slices.Concat(all[:i], all[i+1:], all[i:i+1])
}

// putBehindDash makes indented lines fit after a dash. The first joins the dash's line if it has exactly that indent.
func (s splicer) putBehindDash(lines, indent string) string {
	if rest, ok := strings.CutPrefix(lines, indent); ok && !strings.ContainsAny(rest[:1], whitespace) {
		return rest
	}
	return s.newline + lines
}

func endsInBlockScalar(n *yaml.Node) bool {
	if isBlockScalar(n) {
		return true
	}
	return isBlock(n) && endsInBlockScalar(n.Content[len(n.Content)-1])
}

// replaceValue writes a whole value, keeping the comment on the old one's line.
func (s splicer) replaceValue(old, m member, at memberSpan, column int) patch {
	start := s.start(old.value)
	end := s.end(old.value)
	head, lines := s.blockValue(m, column)
	oneLine := !isBlock(old.value) && !isBlockScalar(old.value)
	staysOneLine := oneLine && lines == ""
	if staysOneLine && start < end {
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
	isCollectionItem := m.key == nil && head == ""
	if isCollectionItem && strings.TrimSpace(between) == "" { // With no comment in the way, it starts behind the dash.
		return patch{at.indicator, at.to, lines[column+1:]}
	}
	if strings.HasSuffix(head, "|") {
		between = s.newline
	}
	return patch{at.indicator, at.to, head + between + lines}
}
