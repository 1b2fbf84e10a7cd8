package charts

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/sizing"
)

// A reading is what a template's text tells, without a render. It only proposes values, which a render then tests.
type reading struct {
	// source is Helm's name for the template.
	source string
	// kinds has each that it writes, with the values that lead there.
	kinds []guarded[string]
	uses  []guarded[use]
	// guards has its calls of fail and required.
	guards []guard
	// isTruncated is set if it calls too many helpers to be read to the end.
	isTruncated bool
}

// A use is a value that a template reads.
type use struct {
	// key is the one after which the value is written, such as resources, or "".
	key  string
	path manifest.Path
	// isWritten is false if the value is only tested, or kept in a variable.
	isWritten bool
	// line is the name of the file that reads it, without its folders, and the line's number: "_helpers.tpl:7".
	line string
}

// usesIn returns the uses in some templates.
func usesIn(readings []reading, sources ...string) (uses []guarded[use]) {
	for _, r := range readings {
		if slices.Contains(sources, r.source) {
			uses = append(uses, r.uses...)
		}
	}
	return uses
}

type guarded[T any] struct {
	it    T
	needs change
	// skips has, for each condition on the way, the values under which it is left out.
	skips []change
	// isInEmptyLoop is set within a range over a value that has no items by default.
	isInEmptyLoop bool
}

// A reader follows the actions of templates, with terms in the place of values.
type reader struct {
	values  values
	defined map[string]*parse.Tree
	// files has those outside of templates, by Helm's name. tpl can make a template of each.
	files map[string][]byte

	reading *reading
	// key is the last one that the text has opened.
	key string
	// visits bounds the work, since helpers call each other many times over.
	visits int
}

// A scope is a place in a template.
type scope struct {
	dot       term
	variables map[string]term
	needs     change
	skips     []change
	// conditions has those on the way there.
	conditions []term
	// calls has the helpers on the way there, and file is the one that holds the place.
	calls         []string
	file          string
	isInEmptyLoop bool
}

// readTemplates reads those of a chart and its subcharts, under some values.
func readTemplates(top *chart.Chart, v values) (readings []reading) {
	r := &reader{values: v, defined: map[string]*parse.Tree{}, files: map[string][]byte{}}
	type file struct {
		source string
		start  scope
	}
	var files []file
	var add func(c *chart.Chart, name string, prefix manifest.Path, needs change)
	add = func(c *chart.Chart, name string, prefix manifest.Path, needs change) {
		subcharts := sizing.Subcharts(c)
		for _, key := range slices.Sorted(maps.Keys(subcharts)) {
			add(subcharts[key], name+"/charts/"+key, child(prefix, key),
				slices.Concat(needs, r.conditionOf(c, key, prefix)))
		}
		for _, f := range c.Files {
			r.files[name+"/"+f.Name] = f.Data
		}
		for _, t := range c.Templates {
			source := name + "/" + t.Name
			r.define(source, t.Data)
			if isRendered(t.Name) && c.Metadata.Type != "library" {
				root := term{fields: map[string]term{"Values": {path: prefix, isValue: true, isTop: true}}}
				files = append(files, file{source, scope{dot: root, needs: needs}})
			}
		}
	}
	add(top, top.Name(), nil, nil)
	for _, f := range files {
		r.reading = &reading{source: f.source}
		r.key = ""
		r.visits = 0
		r.call(f.source, f.start.dot, f.start)
		readings = append(readings, *r.reading)
	}
	return readings
}

// define parses a file. It passes over one that does not parse, which the render reports.
func (r *reader) define(name string, text []byte) {
	tree := parse.New(name)
	tree.Mode = parse.SkipFuncCheck
	trees := map[string]*parse.Tree{}
	if _, err := tree.Parse(string(text), "", "", trees); err == nil {
		maps.Copy(r.defined, trees)
	}
}

// includeFile returns the term for `.Files.Get NAME`, which is read as if it were a helper.
func (r *reader) includeFile(name string, s scope) term {
	folder := r.reading.source[:strings.LastIndex(r.reading.source, "/templates/")]
	if name = folder + "/" + name; r.defined[name] == nil {
		r.define(name, r.files[name])
	}
	return term{function: "include", arguments: []term{{literal: name}, s.dot}}
}

func isRendered(name string) bool {
	return !strings.Contains(name, "/_") && !strings.HasSuffix(name, "NOTES.txt")
}

// conditionOf returns what turns a subchart on, by its parent's Chart.yaml.
func (r *reader) conditionOf(parent *chart.Chart, key string, prefix manifest.Path) change {
	for _, d := range parent.Metadata.Dependencies {
		if key != d.Alias && (d.Alias != "" || key != d.Name) {
			continue
		}
		var paths []manifest.Path
		for condition := range strings.SplitSeq(d.Condition, ",") {
			paths = append(paths, child(prefix, strings.Split(strings.TrimSpace(condition), ".")...))
		}
		for _, tag := range d.Tags {
			paths = append(paths, manifest.Path{"tags", tag})
		}
		for _, path := range paths { // Helm goes by the first that is set
			if isOn, isSet := r.values.at(path).(bool); isSet && isOn {
				return nil
			} else if isSet {
				return change{{path, true}}
			}
		}
	}
	return nil
}

var (
	// kindLine is an object's own kind, and not that of a reference.
	kindLine = lazy.Regexp(`(?m)(?:^ {0,1}|^\{apiVersion: [^,]*, |^apiVersion: .*\n +)kind: *["']?(\w+)`)
	openKey  = lazy.Regexp(`(\w+)"?:[\s"']*$`)
)

func (r *reader) walk(node parse.Node, s scope) {
	const mostVisits = 200_000
	if r.visits++; r.visits > mostVisits {
		r.reading.isTruncated = true
		return
	}
	switch n := node.(type) {
	case *parse.ListNode:
		for i := 0; n != nil && i < len(n.Nodes); i++ {
			r.walk(n.Nodes[i], s)
		}
	case *parse.TextNode:
		r.readText(string(n.Text), s)
	case *parse.ActionNode:
		r.readAction(n.Pipe, s)
	case *parse.TemplateNode:
		r.call(n.Name, r.evaluate(n.Pipe, s), s)
	case *parse.IfNode:
		r.branch(&n.BranchNode, s, func(term) []term { return []term{s.dot} })
	case *parse.WithNode:
		r.branch(&n.BranchNode, s, func(condition term) []term { return []term{condition} })
	case *parse.RangeNode:
		r.branch(&n.BranchNode, s, r.items)
	}
}

func (r *reader) readText(text string, s scope) {
	for _, found := range kindLine().FindAllStringSubmatch(text, -1) {
		r.reading.kinds = append(r.reading.kinds, guarded[string]{found[1], s.needs, s.skips, s.isInEmptyLoop})
	}
	if found := openKey().FindStringSubmatch(text[max(len(text)-200, 0):]); found != nil {
		r.key = found[1]
	} else if strings.TrimSpace(text) != "" {
		r.key = ""
	}
}

func (r *reader) readAction(pipe *parse.PipeNode, s scope) {
	written := r.evaluate(pipe, s)
	if name, isMerged := mergesInto(pipe); isMerged {
		s.variables[name] = written
	}
	if len(pipe.Decl) > 0 {
		s.variables[pipe.Decl[0].Ident[0]] = written
		r.note(written, use{}, pipe, s)
		return
	}
	r.note(written, use{key: r.key, isWritten: true}, pipe, s)
	written.each(func(t term) {
		if name, isText := t.argument(0).literal.(string); t.function == "include" && isText {
			r.call(name, t.argument(1), s)
		}
	})
}

// note records the use of each value that a term is made of.
func (r *reader) note(t term, u use, pipe *parse.PipeNode, s scope) {
	u.line = filepath.Base(s.file) + ":" + strconv.Itoa(pipe.Line)
	for _, path := range t.sources() {
		u.path = path
		r.reading.uses = append(r.reading.uses, guarded[use]{it: u, needs: s.needs, skips: s.skips})
	}
}

// mergesInto returns the variable that an action changes in place, as `mergeOverwrite $settings .Values.hpa` does.
func mergesInto(pipe *parse.PipeNode) (name string, isMerged bool) {
	words := pipe.Cmds[0].Args
	if len(words) < 3 || !slices.Contains(mergers, words[0].String()) {
		return "", false
	}
	variable, isVariable := words[1].(*parse.VariableNode)
	if !isVariable || len(variable.Ident) > 1 {
		return "", false
	}
	return variable.Ident[0], len(pipe.Cmds) == 1
}

func (r *reader) call(name string, dot term, s scope) {
	if tree := r.defined[name]; tree != nil && !slices.Contains(s.calls, name) {
		s.dot = dot
		s.variables = map[string]term{"$": dot}
		s.calls = append(slices.Clip(s.calls), name)
		s.file = tree.ParseName
		r.walk(tree.Root, s)
	}
}

// branch reads the body once for each dot, and then the else.
func (r *reader) branch(n *parse.BranchNode, s scope, dots func(condition term) []term) {
	condition := r.evaluate(n.Pipe, s)
	key := r.key
	tested := use{}
	if n.NodeType == parse.NodeRange { // whose body writes the items
		tested = use{key: key, isWritten: true}
	}
	r.note(condition, tested, n.Pipe, s)
	for _, dot := range dots(condition) {
		inner := r.under(s, condition, true)
		inner.dot = dot
		if n.NodeType == parse.NodeRange && condition.isValue {
			inner.isInEmptyLoop = s.isInEmptyLoop || !isTrue(r.values.at(condition.path))
		}
		declare(n, inner, condition)
		r.walk(n.List, inner)
		s.keepAssignments(inner, n.Pipe.Decl)
	}
	if n.ElseList != nil {
		r.key = key
		inner := r.under(s, condition, false)
		r.walk(n.ElseList, inner)
		s.keepAssignments(inner, nil)
	}
}

// under returns the scope in which a condition has some truth.
func (r *reader) under(s scope, condition term, truth bool) scope {
	s.variables = maps.Clone(s.variables)
	s.conditions = append(slices.Clip(s.conditions), condition)
	needs, _ := r.solve(condition, truth)
	s.needs = slices.Concat(s.needs, needs)
	if skip, _ := r.solve(condition, !truth); len(skip) > 0 {
		s.skips = append(slices.Clip(s.skips), skip)
	}
	return s
}

// declare sets the variables that an if, a with or a range gives its body.
func declare(n *parse.BranchNode, body scope, condition term) {
	variables := n.Pipe.Decl
	if len(variables) == 0 {
		return
	}
	value := body.dot
	if n.NodeType == parse.NodeIf {
		value = condition
	}
	body.variables[variables[len(variables)-1].Ident[0]] = value
	if len(variables) == 2 && len(value.path) > len(condition.path) {
		body.variables[variables[0].Ident[0]] = term{literal: last(value.path)}
	}
}

// keepAssignments lets a variable stand for either value, if a branch may have given it another.
func (s scope) keepAssignments(branch scope, declared []*parse.VariableNode) {
	for name, outer := range s.variables {
		isShadowed := slices.ContainsFunc(declared, func(v *parse.VariableNode) bool { return v.Ident[0] == name })
		inner := branch.variables[name]
		if isShadowed || len(outer.fields) > 0 {
			continue
		}
		if len(either(outer, inner).alternatives()) > len(outer.alternatives()) {
			s.variables[name] = either(outer, inner)
		}
	}
}

// items returns those of a map in the values or of a list in the template, or else one that is unknown.
func (r *reader) items(t term) (items []term) {
	if t.function == "list" || t.function == "tuple" {
		return t.arguments
	}
	entries, _ := r.values.at(t.path).(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if _, isMap := entries[key].(map[string]any); isMap && t.isValue {
			items = append(items, t.field(key))
		}
	}
	if items == nil {
		return []term{{}}
	}
	return items
}

// writes returns the places where the template writes one of some kinds.
func (r reading) writes(kinds *regexp.Regexp) (places []guarded[string]) {
	return slices.DeleteFunc(slices.Clone(r.kinds), func(k guarded[string]) bool { return !kinds.MatchString(k.it) })
}
