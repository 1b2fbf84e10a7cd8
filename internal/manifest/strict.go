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

// ExpectFields returns an error if v is set and is anything but a map with
// some of these keys.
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
	nearest, least := "", 0
	for _, candidate := range slices.Sorted(slices.Values(candidates)) {
		a, b := strings.ToLower(name), strings.ToLower(candidate)
		distance := levenshtein.ComputeDistance(a, b)
		near := 2*distance <= max(utf8.RuneCountInString(a), utf8.RuneCountInString(b)) || strings.Contains(a, b) ||
			len(a) > 2 && strings.Contains(b, a)
		if near && (nearest == "" || distance < least) {
			nearest, least = candidate, distance
		}
	}
	return nearest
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
		if n.Kind == yaml.MappingNode && i%2 == 0 && !isMerge(inner) {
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

// Spell returns the one candidate that name is near, and whether it is so near
// that nothing else can be meant: other letter case, or a letter or two off.
func Spell(name string, candidates []string) (meant string, certain bool) {
	plain := strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(name, "-", ""), "_", ""))
	least, tied := 0, false
	for _, candidate := range candidates {
		distance := levenshtein.ComputeDistance(plain, strings.ToLower(candidate))
		switch {
		case distance > max(len(plain), len(candidate))/3+1 || distance >= len(candidate)/2+1:
		case meant == "" || distance < least:
			meant, least, tied = candidate, distance, false
		case distance == least:
			tied = true
		}
	}
	return meant, meant != "" && !tied && least <= min(len(meant)/5, 2)
}
