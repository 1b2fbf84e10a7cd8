package charts

import (
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/manifest"
)

// settingProposals returns those for the repairs other than amounts. A map or a list comes before its parts, so
// the parts are tried only if the chart has no key for the whole.
func (s *search) settingProposals() []proposal {
	var proposals []proposal
	var groups siblings
	seen := map[compare.Field]bool{}
	for _, wanted := range s.wantedFields() {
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
				if len(own) > 0 && u.it.key == f.Name() {
					groups.add(s.groupOf(f), u.it.path, own[0])
				}
			}
			proposals = append(proposals, s.metricSwitches(f)...)
		}
	}
	return distinct(append(proposals, groups.proposals()...))
}

// partsToSet returns the fields whose value, set whole, would repair one. Of a workload it takes only the nearest
// map, since a list such as the containers may hold the user's secrets.
func (s *search) partsToSet(f compare.Field) []compare.Field {
	if isScaler(s.before[f.Object]) {
		return lineage(f)
	}
	if len(f.Steps()) > 2 && s.repaired.At(f.Parent()).Kind() == manifest.Map {
		return []compare.Field{f.Parent()}
	}
	return nil
}

// proposalsFor returns the ways in which one value may give a field its repair.
func (s *search) proposalsFor(f compare.Field, u guarded[use]) (proposals []proposal) {
	path := u.it.path
	for _, c := range s.changesAt(path, f) {
		if len(c) == 0 {
			continue
		}
		for _, need := range u.needs {
			if _, isSwitch := need.value.(bool); isSwitch && !path.Within(need.path) {
				c = c.with(need)
			}
		}
		// A key such as name or type stands in many places of a template, and a field of the spec in one.
		isPlain := isSpecField(f) || s.isSetByFlag(path)
		isSure := isPlain && u.it.key == f.Name()
		proposals = append(proposals, proposal{change: c, aims: s.wantedWithin(f), isSure: isSure})
	}
	return proposals
}

func (s *search) changesAt(path manifest.Path, f compare.Field) (changes []change) {
	now := s.merged.at(path)
	before := s.before.At(f).Any()
	goal := s.repaired.At(f).Any()
	switch goal := goal.(type) {
	case map[string]any:
		// The value may be one that is not in force, with defaults that the render does not show.
		if isScaler(s.before[f.Object]) && len(f.Steps()) > 1 {
			changes = append(changes, patch(path, now, goal))
		}
		changes = append(changes, patch(path, before, goal))
	case []any:
		changes = append(changes, patch(path, now, goal), patch(path, now, s.extraItems(f, now)))
	case nil:
		return emptying(path, now)
	default:
		if maySupply(now, before) {
			return []change{patch(path, now, goal)}
		}
		return nil
	}
	// A chart may take a block of YAML as text, to pass it through tpl.
	if _, isText := now.(string); isText && isSpecField(f) {
		changes = append(changes, change{{path, string(manifest.Marshal(goal))}})
	}
	return changes
}

// maySupply reports whether a value may be the source of a scalar, or become it.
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

// extraItems returns a repaired list less the items that the template writes itself, beside those of a value.
func (s *search) extraItems(f compare.Field, value any) []any {
	given := map[string]manifest.Value{}
	if items, isList := value.([]any); isList {
		given = compare.Children(manifest.FromValues("", map[string]any{"items": items}).Objects[0].Get("items"))
	}
	own := compare.Children(s.before.At(f))
	repaired := s.repaired.At(f)
	isOwn := map[string]bool{}
	for name, item := range compare.Children(repaired) {
		isOwn[item.Key()] = own[name].Exists() && !given[name].Exists()
	}
	extra := []any{}
	for _, item := range repaired.Items() {
		if !isOwn[item.Key()] {
			extra = append(extra, item.Any())
		}
	}
	return extra
}

// metricSwitches proposes, for a cpu or memory metric that is to go, to empty each value that is named after it.
func (s *search) metricSwitches(f compare.Field) (proposals []proposal) {
	if !isMetricList(f.Parent()) || s.repaired.At(f).Exists() {
		return nil
	}
	word := map[string]string{"cpu": "cpu", "memory": "mem"}[f.Name()]
	if word == "" {
		return nil
	}
	o := s.before[f.Object]
	uses := usesIn(s.readings, o.Source())
	sortByKinship(uses, o)
	for _, u := range uses {
		name := strings.ToLower(u.it.path.String())
		now := s.merged.at(u.it.path)
		isAboutIt := strings.Contains(name, word) && !strings.Contains(name, "resources")
		if !isAboutIt {
			continue
		}
		for _, c := range emptying(u.it.path, now) {
			proposals = append(proposals, proposal{change: c, aims: s.wantedWithin(f)})
		}
	}
	return proposals
}

// emptying returns the ways to turn a value off. Helm 3 may keep a subchart's default in spite of a null, and a
// schema may refuse one.
func emptying(path manifest.Path, now any) []change {
	switch {
	case now == true:
		return []change{{{path, false}}}
	case isTrue(now):
		return []change{{{path, nil}}, {{path, ""}}}
	}
	return nil
}

// groupOf returns the field whose parts may be valid only together, as a target's type and its value are.
func (s *search) groupOf(f compare.Field) compare.Field {
	if item, isInList := s.itemOf(f); isInList {
		return item
	}
	return f.Parent()
}

// siblings gathers the proposals for the parts of one field whose keys are in one map.
type siblings []siblingGroup

type siblingGroup struct {
	field   compare.Field
	parent  manifest.Path
	members []proposal
}

func (groups *siblings) add(f compare.Field, path manifest.Path, p proposal) {
	parent := path[:len(path)-1]
	for i := range *groups {
		g := &(*groups)[i]
		if g.field != f || !slices.Equal(g.parent, parent) {
			continue
		}
		if len(without(p.aims, joined(g.members).aims)) > 0 {
			g.members = append(g.members, p)
		}
		return
	}
	*groups = append(*groups, siblingGroup{f, parent, []proposal{p}})
}

func (groups *siblings) proposals() (proposals []proposal) {
	for _, g := range *groups {
		if len(g.members) > 1 {
			proposals = append(proposals, joined(g.members))
		}
	}
	return proposals
}

// distinct keeps the first of the proposals with the same values, and gives it the aims of all.
func distinct(proposals []proposal) (kept []proposal) {
	places := map[string]int{}
	for _, p := range proposals {
		file := string(p.file())
		if i, isKnown := places[file]; isKnown {
			kept[i].aims = slices.Concat(kept[i].aims, without(p.aims, kept[i].aims))
			continue
		}
		places[file] = len(kept)
		kept = append(kept, p)
	}
	return kept
}
