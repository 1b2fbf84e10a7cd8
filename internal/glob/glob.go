// Package glob matches a name against many patterns without trying each.
package glob

import (
	"path"
	"slices"
	"strings"
)

// A Set holds patterns in the syntax of path.Match. Each is filed under its
// longest literal part, which any name that it matches must contain.
type Set struct {
	patterns []string
	// byLiteral maps a literal part to indexes of patterns.
	byLiteral map[string][]int
	// lengths are the distinct lengths of the keys of byLiteral.
	lengths []int
}

// longestLiteral returns the longest part of a pattern that has no wildcard.
func longestLiteral(pattern string) (literal string) {
	// What follows a character class or an escape is not worth parsing.
	if i := strings.IndexAny(pattern, `[\`); i >= 0 {
		pattern = pattern[:i]
	}
	for part := range strings.FieldsFuncSeq(pattern, func(r rune) bool { return r == '*' || r == '?' }) {
		if len(part) > len(literal) {
			literal = part
		}
	}
	return literal
}

// Add appends a pattern.
func (s *Set) Add(pattern string) {
	literal := longestLiteral(pattern)
	if s.byLiteral == nil {
		s.byLiteral = map[string][]int{}
	}
	if !slices.Contains(s.lengths, len(literal)) {
		s.lengths = append(s.lengths, len(literal))
	}
	s.byLiteral[literal] = append(s.byLiteral[literal], len(s.patterns))
	s.patterns = append(s.patterns, pattern)
}

// Matching returns the indexes of the patterns that match name, in order.
func (s *Set) Matching(name string) []int {
	candidates := slices.Clone(s.byLiteral[""])
	for _, length := range s.lengths {
		for start := 0; length > 0 && start+length <= len(name); start++ {
			candidates = append(candidates, s.byLiteral[name[start:start+length]]...)
		}
	}
	slices.Sort(candidates)
	return slices.DeleteFunc(slices.Compact(candidates), func(i int) bool {
		matches, _ := path.Match(s.patterns[i], name)
		return !matches
	})
}
