package charts

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/manifest"
)

// settingProposals returns the proposals for the repairs other than amounts. A map or a list comes before its parts,
// so the parts are tried only if the chart has no key for the whole.
func (s *search) settingProposals() []proposal {
	var proposals []proposal
	// The fields of a metric or a policy are valid only together, so keys that share a map are also tried as one.
	together := map[string]proposal{}
	seen := map[compare.Field]bool{}
	for _, wanted := range sortedFields(s.wanted) {
		if wanted.IsAmount() || s.before[wanted.Object] == nil {
			continue
		}
		for _, f := range s.partsToSet(wanted) {
			if seen[f] {
				continue
			}
			seen[f] = true
			for _, u := range s.keysFor(f) {
				own := s.proposalsFor(f, u)
				proposals = append(proposals, own...)
				group := fmt.Sprint(s.metricOrPolicyOf(f), parent(u.path))
				isWrittenThere := len(own) > 0 && u.key == f.Name()
				if isWrittenThere && len(without(own[0].targetFields, together[group].targetFields)) > 0 {
					together[group] = joinProposals([]proposal{together[group], own[0]})
				}
			}
		}
	}
	for _, group := range slices.Sorted(maps.Keys(together)) {
		proposals = append(proposals, together[group])
	}
	return distinctProposals(proposals)
}

// lifecycleSettings are the fields of a workload that an overlay sets, and that charts expose whole or in parts.
var lifecycleSettings = []string{"lifecycle", "terminationGracePeriodSeconds", "strategy"}

// partsToSet returns the fields at or above f that a value could set whole to repair f. In a workload it returns only
// the lifecycleSettings or the nearest map, since a list such as the containers may hold the user's secrets.
func (s *search) partsToSet(f compare.Field) []compare.Field {
	if isScaler(s.before[f.Object]) {
		return fieldsDownTo(f)
	}
	isLifecycleSetting := func(part compare.Field) bool { return slices.Contains(lifecycleSettings, part.Name()) }
	if i := slices.IndexFunc(fieldsDownTo(f), isLifecycleSetting); i >= 0 {
		return fieldsDownTo(f)[i:]
	}
	if len(f.Steps()) > 2 && s.repaired.At(f.Parent()).Kind() == manifest.Map {
		return []compare.Field{f.Parent()}
	}
	return nil
}

// proposalsFor returns the ways in which one value may give a field its repair.
func (s *search) proposalsFor(f compare.Field, u use) (proposals []proposal) {
	path := u.path
	for _, c := range s.changesAt(path, f) {
		if len(c) == 0 {
			continue
		}
		c = c.with(u.needs.switchesFor(path)...)
		// Report a failure only for a direct field of spec. Keys such as name match too many places.
		isKnown := isSpecField(f) && u.key == f.Name()
		proposals = append(proposals, proposal{change: c, targetFields: s.wantedWithin(f), reportIfRefused: isKnown})
	}
	return proposals
}

// changesAt returns the changes to the value at a path that may repair a field.
func (s *search) changesAt(path manifest.Path, f compare.Field) (changes []change) {
	now := s.merged.at(path)
	before := s.before.At(f).Any()
	goal := s.repaired.At(f).Any()
	switch goal := goal.(type) {
	case map[string]any:
		// The chart may ignore this map today, so also patch from its defaults.
		if isScaler(s.before[f.Object]) && len(f.Steps()) > 1 {
			changes = append(changes, patch(path, now, goal))
		}
		changes = append(changes, patch(path, before, goal))
	case []any:
		changes = append(changes, patch(path, now, goal), patch(path, now, s.extraItems(f, now)))
	case nil:
		return waysToUnset(path, now)
	default:
		if maySupply(now, before) {
			return []change{patch(path, now, goal)}
		}
		return nil
	}
	return changes
}

// maySupply reports whether a rendered field may come from a scalar value: one of the two is empty, or they are equal.
func maySupply(value, rendered any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return false
	}
	if !isTrue(value) || rendered == nil {
		return true
	}
	return strings.Trim(manifest.Inline(value), `"`) == strings.Trim(manifest.Inline(rendered), `"`)
}

// extraItems returns a repaired list without the items that the template hard-codes.
func (s *search) extraItems(f compare.Field, value any) []any {
	given := map[string]manifest.Value{}
	if items, isList := value.([]any); isList {
		given = compare.Children(manifest.FromValues("", map[string]any{"items": items}).Objects[0].Get("items"))
	}
	rendered := compare.Children(s.before.At(f))
	repaired := s.repaired.At(f)
	isHardCoded := map[string]bool{}
	for name, item := range compare.Children(repaired) {
		isHardCoded[item.Key()] = rendered[name].Exists() && !given[name].Exists()
	}
	extra := []any{}
	for _, item := range repaired.Items() {
		if !isHardCoded[item.Key()] {
			extra = append(extra, item.Any())
		}
	}
	return extra
}

// waysToUnset returns the changes that may turn a value off. It offers "" as well as null, since Helm 3 may keep a
// subchart's default in spite of a null, and a schema may refuse a null.
func waysToUnset(path manifest.Path, now any) []change {
	switch {
	case now == true:
		return []change{{{path, false}}}
	case isTrue(now):
		return []change{{{path, nil}}, {{path, ""}}}
	}
	return nil
}

// distinctProposals keeps the first of the proposals with the same values, and gives it the target fields of all.
func distinctProposals(proposals []proposal) (kept []proposal) {
	places := map[string]int{}
	for _, p := range proposals {
		file := string(p.file())
		if i, isKnown := places[file]; isKnown {
			more := without(p.targetFields, kept[i].targetFields)
			kept[i].targetFields = slices.Concat(kept[i].targetFields, more)
			continue
		}
		places[file] = len(kept)
		kept = append(kept, p)
	}
	return kept
}
