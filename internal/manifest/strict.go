package manifest

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// Manifests are read leniently, because they are other people's. This file is
// for what users write for hpafix itself, where a typo must not pass silently.

// Expect returns an error if v is set and of another kind.
func (v Value) Expect(kind Kind) error {
	if v.IsSet() && v.Kind() != kind {
		return v.Errorf("is %s, not %s", v.Kind(), kind)
	}
	return nil
}

// ExpectFields returns an error if v is set and is not a map, or has a key that
// is not among the known ones.
func (v Value) ExpectFields(known ...string) error {
	for name, field := range v.Fields() {
		if !slices.Contains(known, name) {
			return field.Errorf("%w", Unknown("key", name, known))
		}
	}
	return v.Expect(Map)
}

// Unknown returns the error for a name that is not among the known ones.
func Unknown(what, name string, known []string) error {
	if nearest := Nearest(name, known); nearest != "" {
		return fmt.Errorf("unknown %s %q; did you mean %q?", what, name, nearest)
	}
	return fmt.Errorf("unknown %s %q; expected one of: %s", what, name, strings.Join(known, ", "))
}

// Nearest returns the candidate that name is most likely a typo for, or "" if
// none is close.
func Nearest(name string, candidates []string) string {
	var nearest string
	var least int
	lowerName := strings.ToLower(name)
	for _, candidate := range slices.Sorted(slices.Values(candidates)) {
		lowerCandidate := strings.ToLower(candidate)
		distance := levenshtein.ComputeDistance(lowerName, lowerCandidate)
		isBest := nearest == "" || distance < least
		if isBest && isNear(lowerName, lowerCandidate, distance) {
			nearest = candidate
			least = distance
		}
	}
	return nearest
}

// isNear reports whether at most half of the letters differ, or one word contains the other.
func isNear(name, candidate string, distance int) bool {
	longest := max(utf8.RuneCountInString(name), utf8.RuneCountInString(candidate))
	if 2*distance <= longest || strings.Contains(name, candidate) {
		return true
	}
	return len(name) > 2 && strings.Contains(candidate, name)
}

// CheckUniqueKeys returns an error for the first key that a map in the object
// states twice.
func (o *Object) CheckUniqueKeys() error {
	if key := duplicateKey(o.root); key != nil {
		return o.document.errorAt(key.Line, fmt.Errorf("duplicate key %q", key.Value))
	}
	return nil
}

func duplicateKey(n *yaml.Node) *yaml.Node {
	seen := map[string]bool{}
	for i, inner := range n.Content {
		atKey := n.Kind == yaml.MappingNode && i%2 == 0
		if atKey && !isMerge(inner) {
			if seen[inner.Value] {
				return inner
			}
			seen[inner.Value] = true
		}
		if key := duplicateKey(inner); key != nil {
			return key
		}
	}
	return nil
}

// LikelyMeant returns the candidate that name most likely misspells, or "". It is certain if no other candidate
// is as near, and name differs only in letter case, dashes, underscores, or a letter or two.
func LikelyMeant(name string, candidates []string) (meant string, certain bool) {
	plain := strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(name, "-", ""), "_", ""))
	var least int
	var tied bool
	for _, candidate := range candidates {
		distance := levenshtein.ComputeDistance(plain, strings.ToLower(candidate))
		isTooFar := distance > max(len(plain), len(candidate))/3+1 || distance >= len(candidate)/2+1
		if isTooFar {
			continue
		}
		switch {
		case meant == "" || distance < least:
			meant = candidate
			least = distance
			tied = false
		case distance == least:
			tied = true
		}
	}
	if meant == "" || tied {
		return meant, false
	}
	return meant, least <= min(len(meant)/5, 2)
}
