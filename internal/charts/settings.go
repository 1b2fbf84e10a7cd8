package charts

import (
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/lazy"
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
				if len(own) > 0 {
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

// keysFor returns the values that may hold a field, the likeliest first.
func (s *search) keysFor(f compare.Field) []guarded[use] {
	o := s.before[f.Object]
	var written, named, lists, inMaps []guarded[use]
	for _, u := range usesIn(s.readings, o.Source()) {
		switch path := u.it.path; {
		case u.it.key == f.Name():
			written = append(written, u)
		case !isScaler(o):
		case isNamedAfter(path, f):
			named = append(named, u)
		case isMetricList(f) && mayHoldMetrics(path, s.merged.at(path)):
			lists = append(lists, u)
		case isSpecField(f) && s.mayHoldSpec(path):
			u.it.path = child(path, f.Name())
			inMaps = append(inMaps, u)
		}
	}
	groups := [][]guarded[use]{written, named, s.unreadKeysFor(f), lists, inMaps}
	for _, uses := range groups {
		sortByKinship(uses, o)
	}
	return slices.Concat(groups...)
}

// unreadKeysFor finds the values that a template reaches in a way that its text does not show: a map that equals
// the field, and a setting of that name among a chart's autoscaling values.
func (s *search) unreadKeysFor(f compare.Field) (uses []guarded[use]) {
	rendered, _ := s.before.At(f).Any().(map[string]any)
	isSetting := isScaler(s.before[f.Object]) && isSpecField(f)
	for _, path := range s.merged.paths() {
		value, _ := s.merged.at(path).(map[string]any)
		isCopied := len(rendered) > 0 && len(value) == len(rendered)
		if isCopied {
			isCopied = manifest.Inline(value) == manifest.Inline(rendered)
		}
		isNamed := isNamedAfter(path, f) && aboutScaling().MatchString(path.String())
		if isCopied || isSetting && isNamed {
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

var aboutMetrics = lazy.Regexp(`(?i)scal|hpa|keda|metric|trigger`)

// mayHoldMetrics is true of a list, or of a value that is left empty, among those for autoscaling.
func mayHoldMetrics(path manifest.Path, value any) bool {
	if !aboutMetrics().MatchString(path.String()) {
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

// mayHoldSpec is true of a map that a template may write into an autoscaler whole.
func (s *search) mayHoldSpec(path manifest.Path) bool {
	_, isMap := s.merged.at(path).(map[string]any)
	return isMap && aboutScaling().MatchString(last(path))
}

// sortByKinship puts first the values whose steps an object has in its name, since a template in a loop reads the
// values of all its workloads.
func sortByKinship(uses []guarded[use], o *manifest.Object) {
	name := o.Source() + " " + o.Get("metadata", "name").Text()
	slices.SortStableFunc(uses, func(a, b guarded[use]) int { return kinship(b.it.path, name) - kinship(a.it.path, name) })
}

// kinship counts the steps of a path that a name holds.
func kinship(path manifest.Path, name string) (count int) {
	plain := func(text string) string { return strings.ToLower(strings.ReplaceAll(text, "-", "")) }
	for _, step := range path {
		count += strings.Count(plain(name), plain(step))
	}
	return count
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
		isSure := u.it.key == f.Name() && isSpecField(f)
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
