package charts

import (
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
)

// keysFor returns the values that may hold a field, the likeliest first.
func (s *search) keysFor(f compare.Field) []guarded[use] {
	o := s.before[f.Object]
	var written, named, lists []guarded[use]
	for _, u := range usesIn(s.readings, o.Source()) {
		if u.it.key == f.Name() {
			written = append(written, u)
			continue
		}
		// A workload's template reads too many values to go by their names.
		if !isScaler(o) {
			continue
		}
		if isNamedAfter(u.it.path, f) {
			named = append(named, u)
		} else if isMetricList(f) && mayHoldMetrics(u.it.path, s.merged.at(u.it.path)) {
			lists = append(lists, u)
		}
	}
	groups := [][]guarded[use]{written, named, s.indirectKeysFor(f), lists}
	for _, uses := range groups {
		sortByKinship(uses, o)
	}
	return slices.Concat(groups...)
}

// indirectKeysFor finds the maps that equal a field, which a template may reach in a way that its text does not show.
func (s *search) indirectKeysFor(f compare.Field) (uses []guarded[use]) {
	rendered, _ := s.before.At(f).Any().(map[string]any)
	if len(rendered) == 0 {
		return nil
	}
	for _, path := range s.merged.paths() {
		value, _ := s.merged.at(path).(map[string]any)
		if len(value) == len(rendered) && manifest.Inline(value) == manifest.Inline(rendered) {
			uses = append(uses, guarded[use]{it: use{path: path}})
		}
	}
	return uses
}

func isNamedAfter(path manifest.Path, f compare.Field) bool {
	return strings.EqualFold(strings.Replace(last(path), "iour", "ior", 1), f.Name())
}

func isSpecField(f compare.Field) bool { return len(f.Steps()) == 2 && f.Steps()[0] == "spec" }

func isMetricList(f compare.Field) bool {
	return isSpecField(f) && slices.Contains([]string{"metrics", "triggers"}, f.Name())
}

var aboutMetrics = lazy.Regexp(`(?i)scal|metric|trigger`)

// mayHoldMetrics is true of a list, or of a value that is left empty, among those for autoscaling.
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

// sortByKinship puts first the values whose steps an object has in its name, since a template in a loop reads the
// values of all its workloads.
func sortByKinship(uses []guarded[use], o *manifest.Object) {
	name := o.Source() + " " + o.Get("metadata", "name").Text()
	slices.SortStableFunc(uses, func(a, b guarded[use]) int {
		return kinship(b.it.path, name) - kinship(a.it.path, name)
	})
}

// kinship counts the steps of a path that a name holds.
func kinship(path manifest.Path, name string) (count int) {
	plain := func(text string) string { return strings.ToLower(strings.ReplaceAll(text, "-", "")) }
	for _, step := range path {
		count += strings.Count(plain(name), plain(step))
	}
	return count
}
