package charts

import (
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
)

// keysFor returns the values that may hold a field, the likeliest first.
func (s *search) keysFor(f compare.Field) []use {
	o := s.before[f.Object]
	var written, named, lists []use
	for _, u := range usesIn(s.summaries, o.Source()) {
		if u.key == f.Name() {
			written = append(written, u)
			continue
		}
		// A workload's template reads too many values to go by their names.
		if !isScaler(o) {
			continue
		}
		if isNamedAfter(u.path, f) {
			named = append(named, u)
		} else if isMetricList(f) && mayHoldMetrics(u.path, s.merged.at(u.path)) {
			lists = append(lists, u)
		}
	}
	groups := [][]use{written, named, s.indirectKeysFor(f), lists}
	for _, uses := range groups {
		sortByNameMatches(uses, o)
	}
	return slices.Concat(groups...)
}

// indirectKeysFor finds the maps that equal a field, which a template may reach in a way that its text does not show.
func (s *search) indirectKeysFor(f compare.Field) (uses []use) {
	rendered, _ := s.before.At(f).Any().(map[string]any)
	if len(rendered) == 0 {
		return nil
	}
	for _, path := range s.merged.paths() {
		value, _ := s.merged.at(path).(map[string]any)
		if len(value) == len(rendered) && manifest.Inline(value) == manifest.Inline(rendered) {
			uses = append(uses, use{path: path})
		}
	}
	return uses
}

// isNamedAfter reports whether a value has the name of a field. It accepts behaviour for behavior.
func isNamedAfter(path manifest.Path, f compare.Field) bool {
	return strings.EqualFold(strings.Replace(last(path), "iour", "ior", 1), f.Name())
}

func isSpecField(f compare.Field) bool { return len(f.Steps()) == 2 && f.Steps()[0] == "spec" }

func isMetricList(f compare.Field) bool {
	return isSpecField(f) && slices.Contains([]string{"metrics", "triggers"}, f.Name())
}

var aboutMetrics = lazy.Regexp(`(?i)scal|metric|trigger`)

// mayHoldMetrics reports whether a value's name is about autoscaling or metrics, and the value is a list or is empty.
func mayHoldMetrics(path manifest.Path, value any) bool {
	if !isAboutScaling(path) && !aboutMetrics().MatchString(path.String()) {
		return false
	}
	switch value.(type) {
	case []any:
		return true
	case nil, string, map[string]any:
		return !isTrue(value)
	}
	return false
}

// sortByNameMatches puts first the values whose keys occur in the name of an object or of its template. A template
// with a range reads the values of all its workloads, and the names show which belong to this one.
func sortByNameMatches(uses []use, o *manifest.Object) {
	name := o.Source() + " " + o.Get("metadata", "name").Text()
	slices.SortStableFunc(uses, func(a, b use) int {
		return nameMatches(b.path, name) - nameMatches(a.path, name)
	})
}

// nameMatches counts how often the keys of a path occur in a name, ignoring case and hyphens.
func nameMatches(path manifest.Path, name string) (count int) {
	plain := func(text string) string { return strings.ToLower(strings.ReplaceAll(text, "-", "")) }
	for _, step := range path {
		count += strings.Count(plain(name), plain(step))
	}
	return count
}
