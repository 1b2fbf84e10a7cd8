package postrender_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// endComment closes every YAML document that spell writes. Encoding a document
// afresh, which is the splicer's last resort, loses it.
const endComment = "# the end"

// spell writes objects in one of YAML's many ways.
func spell(t *rapid.T, objects []any) []byte {
	if rapid.IntRange(0, 4).Draw(t, "list") == 0 {
		objects = []any{map[string]any{"apiVersion": "v1", "kind": "List", "items": objects}}
	}
	var b strings.Builder
	for _, object := range objects {
		s := speller{t: t, step: rapid.IntRange(1, 4).Draw(t, "indent"), anchors: map[string]string{}}
		b.WriteString(rapid.SampledFrom([]string{"---\n", "--- # next\n", "---\n# Source: c/templates/é.yaml\n"}).
			Draw(t, "marker"))
		switch rapid.IntRange(0, 5).Draw(t, "style") {
		case 0:
			text, _ := json.MarshalIndent(object, "", "  ")
			b.WriteString(string(text) + "\n")
		case 1:
			b.WriteString(s.flow(object) + "\n")
		default:
			b.WriteString(s.block(object, 0))
		}
		b.WriteString(endComment + "\n")
	}
	if rapid.Bool().Draw(t, "CRLF") {
		return []byte(strings.ReplaceAll(b.String(), "\n", "\r\n"))
	}
	return []byte(b.String())
}

type speller struct {
	t       *rapid.T
	step    int
	anchors map[string]string // by the JSON of their value
}

func (s speller) oneIn(n int) bool { return rapid.IntRange(1, n).Draw(s.t, "chance") == n }

func toJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// anchored may write an alias in place of the value, or give the value an anchor.
func (s speller) anchored(value any, write func() string) string {
	if name, ok := s.anchors[toJSON(value)]; ok && !s.oneIn(3) {
		if _, isMap := value.(map[string]any); isMap && s.oneIn(2) {
			return " {<<: *" + name + " }"
		}
		return " *" + name
	}
	text := write()
	if !s.oneIn(4) {
		return text
	}
	name := fmt.Sprint("a", len(s.anchors))
	s.anchors[name], s.anchors[toJSON(value)] = "", name
	return " &" + name + text
}

type pair struct {
	key   string
	value any
}

// pairs may put some keys behind a merge, and a decoy before a key.
func (s speller) pairs(m map[string]any) []pair {
	var pairs []pair
	merged := map[string]any{}
	for _, key := range rapid.Permutation(slices.Sorted(maps.Keys(m))).Draw(s.t, "keys") {
		switch rapid.IntRange(1, 15).Draw(s.t, "oddity") {
		case 15:
			merged[key] = m[key]
		case 14:
			pairs = append(pairs, pair{key, "decoy"}, pair{key, m[key]})
		default:
			pairs = append(pairs, pair{key, m[key]})
		}
	}
	if len(merged) > 0 {
		pairs = slices.Insert(pairs, 0, pair{"<<", merged})
	}
	return pairs
}

var plainWord = regexp.MustCompile(`^([a-zA-Z]{3}[\w./-]*|\d+[a-zA-Z%]+)$`)

func (s speller) flow(value any) string {
	var parts []string
	inner := func(value any) string { return s.anchored(value, func() string { return " " + s.flow(value) }) + " " }
	switch value := value.(type) {
	case map[string]any:
		for _, p := range s.pairs(value) {
			parts = append(parts, p.key+":"+inner(p.value))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case []any:
		for _, item := range value {
			parts = append(parts, inner(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case string:
		if plainWord.MatchString(value) && !s.oneIn(4) {
			return value
		} else if !strings.Contains(value, "\n") && s.oneIn(2) {
			return "'" + strings.ReplaceAll(value, "'", "''") + "'"
		}
	}
	return toJSON(value)
}

func (s speller) block(value any, column int) string {
	var b strings.Builder
	indent := strings.Repeat(" ", column)
	line := func(lead string, value any, column int) {
		if s.oneIn(10) {
			b.WriteString(indent + "# a note\n")
		}
		text := s.anchored(value, func() string { return s.below(value, column) })
		if rest, ok := strings.CutPrefix(text, "\n"+indent+"  "); ok && lead == "-" && rest[0] != '#' && !s.oneIn(5) {
			text = " " + rest
		}
		b.WriteString(indent + lead + text)
		if !strings.HasSuffix(text, "\n") {
			b.WriteString(rapid.SampledFrom([]string{"\n", "\n", "  # why\n", "\n\n"}).Draw(s.t, "end"))
		}
	}
	list, _ := value.([]any)
	for _, item := range list {
		line("-", item, column+2)
	}
	m, _ := value.(map[string]any)
	for _, p := range s.pairs(m) {
		if _, isList := p.value.([]any); isList && s.oneIn(2) {
			line(p.key+":", p.value, column)
		} else {
			line(p.key+":", p.value, column+s.step)
		}
	}
	return b.String()
}

// below writes what follows a colon or a dash.
func (s speller) below(value any, column int) string {
	text, _ := value.(string)
	switch kind := toJSON(value); {
	case value == nil && s.oneIn(2):
		return ""
	case strings.HasSuffix(text, "\n") && s.oneIn(2):
		indent := strings.Repeat(" ", column+1)
		return map[bool]string{false: " |\n", true: " |+\n"}[strings.HasSuffix(text, "\n\n")] + indent +
			strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+indent) + "\n"
	case len(kind) > 2 && (kind[0] == '{' || kind[0] == '[') && !s.oneIn(6):
		return "\n" + s.block(value, column)
	}
	return " " + s.flow(value)
}
