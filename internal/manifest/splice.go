package manifest

import (
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// A splicer turns the difference between a parsed tree and its edited copy
// into changes to the text. It does its best with any spelling and is trusted
// with none: what it writes is verified.
type splicer struct {
	source
	encoder
	// unterminated is set if the text's final newline was added to the input.
	unterminated bool
}

// A patch replaces the text between two offsets.
type patch struct {
	from, to int
	text     string
}

// patched returns the text between two offsets with patches, in order, applied.
func (s splicer) patched(from, to int, patches ...patch) string {
	var b strings.Builder
	for _, p := range patches {
		b.WriteString(s.slice(from, p.from))
		b.WriteString(p.text)
		from = p.to
	}
	b.WriteString(s.slice(from, to))
	return b.String()
}

// A member is a map's entry or a list's item.
type member struct {
	key, value *yaml.Node // key is nil in a list
	was        int        // its index among the parsed members, or -1 if it is new
}

func members(n *yaml.Node) []member {
	var all []member
	for i := 0; i < len(n.Content); i++ {
		m := member{was: len(all)}
		if n.Kind == yaml.MappingNode {
			m.key = n.Content[i]
			i++
		}
		m.value = n.Content[i]
		all = append(all, m)
	}
	return all
}

func (m member) first() *yaml.Node {
	if m.key != nil {
		return m.key
	}
	return m.value
}

// pair returns the members of both nodes, the edited ones traced to the parsed.
// ok is false if none is left to build on.
func pair(parsed, edited *yaml.Node) (before, after []member, ok bool) {
	if parsed.Kind != edited.Kind {
		return nil, nil, false
	}
	type position struct{ line, column int }
	before, after = members(parsed), members(edited)
	index := make(map[position]int, len(before))
	for i, m := range before {
		index[position{m.first().Line, m.first().Column}] = i + 1
	}
	for i, m := range after {
		after[i].was = index[position{m.first().Line, m.first().Column}] - 1
		ok = ok || after[i].was >= 0
	}
	return before, after, ok
}

// within rewrites a collection member by member, if that is possible.
func (s splicer) within(parsed, edited *yaml.Node) (patch, bool) {
	before, after, ok := pair(parsed, edited)
	switch {
	case !ok:
		return patch{}, false
	case isBlock(parsed):
		return s.blockMembers(parsed, before, after), true
	}
	return s.flowMembers(before, after), true
}

// memberPatches rewrites one member. replace writes a value that has nothing
// in common with the parsed one.
func (s splicer) memberPatches(before, after member, replace func() patch) []patch {
	var patches []patch
	if before.key != after.key {
		patches = append(patches, patch{s.start(before.key), s.end(before.key), s.inline(after.key)})
	}
	if before.value != after.value {
		p, ok := s.within(before.value, after.value)
		if !ok {
			p = replace()
		}
		patches = append(patches, p)
	}
	return patches
}

// flowMembers rewrites what stands between a flow collection's brackets.
func (s splicer) flowMembers(before, after []member) patch {
	from, to := s.start(before[0].first()), s.end(before[len(before)-1].value)
	separator := ", "
	if s.startsLine(from) {
		separator = "," + s.newline + s.slice(s.lineStart(from), from)
	}
	var b strings.Builder
	for i, m := range after {
		switch {
		case i > 0 && m.was > 0:
			b.WriteString(s.slice(s.end(before[m.was-1].value), s.start(before[m.was].first())))
		case i > 0:
			b.WriteString(separator)
		}
		if m.was < 0 {
			b.WriteString(s.inlineMember(m))
			continue
		}
		old := before[m.was]
		start, end := s.start(old.value), s.end(old.value)
		b.WriteString(s.patched(s.start(old.first()), end, s.memberPatches(old, m, func() patch {
			if start == end && old.key != nil {
				return patch{s.end(old.key), end, ": " + s.inline(m.value)}
			}
			return patch{start, end, s.inline(m.value)}
		})...))
	}
	return patch{from, to, b.String()}
}
