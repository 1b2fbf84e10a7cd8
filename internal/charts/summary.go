package charts

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template/parse"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/sizing"
)

// A templateSummary is what a template's text shows without a render. It only suggests values, which a render then
// tests.
type templateSummary struct {
	// source is Helm's name for the template.
	source string
	kinds  []writtenKind
	uses   []use
	guards []guard
	// isTruncated is set if the template calls too many helpers to be read to the end.
	isTruncated bool
}

// A writtenKind is a place where a template writes the kind of an object.
type writtenKind struct {
	kind string
	// needs holds the values that make the template reach this place.
	needs change
	// isInEmptyLoop is set within a range over a value that has no items by default.
	isInEmptyLoop bool
}

// A use is a place where a template reads a value.
type use struct {
	// key is the YAML key after which the value is written, such as resources, or "".
	key  string
	path manifest.Path
	// isWritten is false if the value is only tested, or kept in a variable.
	isWritten bool
	// line is the base name of the file and the line number, as in "_helpers.tpl:7".
	line string
	// needs holds the values that make the template reach this place.
	needs change
	// skips holds, for each enclosing condition, the values that make the template skip this place.
	skips []change
}

// usesIn returns the uses in some templates.
func usesIn(summaries []templateSummary, sources ...string) (uses []use) {
	for _, summary := range summaries {
		if slices.Contains(sources, summary.source) {
			uses = append(uses, summary.uses...)
		}
	}
	return uses
}

// placesWriting returns the places where the template writes one of some kinds.
func (t templateSummary) placesWriting(kinds *regexp.Regexp) (places []writtenKind) {
	return slices.DeleteFunc(slices.Clone(t.kinds), func(k writtenKind) bool { return !kinds.MatchString(k.kind) })
}

// An entryPoint is a template that Helm renders, with the scope at its start.
type entryPoint struct {
	source string
	start  scope
}

// readTemplates summarizes the templates of a chart and its subcharts, given the values in force.
func readTemplates(top *chart.Chart, v values) (summaries []templateSummary) {
	r := &reader{values: v, defined: map[string]*parse.Tree{}, files: map[string][]byte{}}
	for _, entry := range r.addChart(top, top.Name(), nil, nil) {
		r.summary = &templateSummary{source: entry.source}
		r.key = ""
		r.visits = 0
		r.call(entry.source, entry.start.dot, entry.start)
		summaries = append(summaries, *r.summary)
	}
	return summaries
}

// addChart parses the templates of a chart and its subcharts, and returns those that Helm renders. prefix is the path
// of the chart's values, and needs holds the values that turn the chart on.
func (r *reader) addChart(c *chart.Chart, name string, prefix manifest.Path, needs change) (entries []entryPoint) {
	subcharts := sizing.Subcharts(c)
	for _, key := range slices.Sorted(maps.Keys(subcharts)) {
		subchartNeeds := slices.Concat(needs, r.subchartCondition(c, key, prefix))
		inSubchart := r.addChart(subcharts[key], name+"/charts/"+key, child(prefix, key), subchartNeeds)
		entries = append(entries, inSubchart...)
	}
	for _, f := range c.Files {
		r.files[name+"/"+f.Name] = f.Data
	}
	for _, t := range c.Templates {
		source := name + "/" + t.Name
		r.define(source, t.Data)
		if isRendered(t.Name) && c.Metadata.Type != "library" {
			root := term{fields: map[string]term{"Values": {path: prefix, isValue: true, isTop: true}}}
			entries = append(entries, entryPoint{source, scope{dot: root, needs: needs}})
		}
	}
	return entries
}

func isRendered(name string) bool {
	return !strings.Contains(name, "/_") && !strings.HasSuffix(name, "NOTES.txt")
}

// subchartCondition returns the value that turns a subchart on, going by the condition and tags in its parent's
// Chart.yaml. It returns nil if the subchart is on already.
func (r *reader) subchartCondition(parent *chart.Chart, key string, prefix manifest.Path) change {
	for _, d := range parent.Metadata.Dependencies {
		if key != cmp.Or(d.Alias, d.Name) {
			continue
		}
		var paths []manifest.Path
		for condition := range strings.SplitSeq(d.Condition, ",") {
			paths = append(paths, child(prefix, strings.Split(strings.TrimSpace(condition), ".")...))
		}
		for _, tag := range d.Tags {
			paths = append(paths, manifest.Path{"tags", tag})
		}
		// Helm uses the first of these values that is set.
		for _, path := range paths {
			switch r.values.at(path) {
			case true:
				return nil
			case false:
				return change{{path, true}}
			}
		}
	}
	return nil
}
