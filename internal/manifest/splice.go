package manifest

import (
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// A splicer turns the difference between a parsed tree and its edited copy
// into changes to the text. It may get unusual YAML wrong, so whatever it
// writes is verified.
type splicer struct {
	source
	encoder
	// unterminated is set if the input has no final newline, so that one was added to the text.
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
	oldIndex   int        // its index among the parsed members, or -1 if it is new
}

func members(n *yaml.Node) []member {
	var all []member
	for i := 0; i < len(n.Content); i++ {
		m := member{oldIndex: len(all)}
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

// pair returns the members of both nodes, and sets the oldIndex of the edited ones by their position.
// ok is false if the nodes have no member in common.
func pair(parsed, edited *yaml.Node) (before, after []member, ok bool) {
	if parsed.Kind != edited.Kind {
		return nil, nil, false
	}
	type position struct{ line, column int }
	before = members(parsed)
	after = members(edited)
	index := make(map[position]int, len(before)) // It counts from 1, so that a new member gets -1 below.
	for i, m := range before {
		index[position{m.first().Line, m.first().Column}] = i + 1
	}
	for i, m := range after {
		after[i].oldIndex = index[position{m.first().Line, m.first().Column}] - 1
		ok = ok || after[i].oldIndex >= 0
	}
	return before, after, ok
}

// patchMembers rewrites a collection member by member, if that is possible.
func (s splicer) patchMembers(parsed, edited *yaml.Node) (patch, bool) {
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
		p, ok := s.patchMembers(before.value, after.value)
		if !ok {
			p = replace()
		}
		patches = append(patches, p)
	}
	return patches
}

// flowMembers rewrites what stands between a flow collection's brackets.
func (s splicer) flowMembers(before, after []member) patch {
	from := s.start(before[0].first())
	to := s.end(before[len(before)-1].value)
	separator := ", "
	if s.startsLine(from) {
		separator = "," + s.newline + s.slice(s.lineStart(from), from)
	}
	var b strings.Builder
	for i, m := range after {
		switch {
		case i > 0 && m.oldIndex > 0: // Keep the separator that stood before this member.
			b.WriteString(s.slice(s.end(before[m.oldIndex-1].value), s.start(before[m.oldIndex].first())))
		case i > 0:
			b.WriteString(separator)
		}
		if m.oldIndex < 0 {
			b.WriteString(s.inlineMember(m))
			continue
		}
		old := before[m.oldIndex]
		start := s.start(old.value)
		end := s.end(old.value)
		patches := s.memberPatches(old, m, func() patch {
			if start == end && old.key != nil { // The key had no value, and perhaps no colon.
				return patch{s.end(old.key), end, ": " + s.inline(m.value)}
			}
			return patch{start, end, s.inline(m.value)}
		})
		b.WriteString(s.patched(s.start(old.first()), end, patches...))
	}
	return patch{from, to, b.String()}
}
