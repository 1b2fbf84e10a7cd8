package charts

import (
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"github.com/hpafix/hpafix/internal/lazy"
)

// A reader walks the parse trees of templates. It evaluates their actions to terms instead of real values.
type reader struct {
	values  values
	defined map[string]*parse.Tree
	// files holds the files outside the templates folder, by Helm's names. tpl can make a template of any of them.
	files map[string][]byte

	// summary is the result so far for the current template.
	summary *templateSummary
	// key is the YAML key whose value the template is about to write, or "".
	key string
	// visits counts the nodes walked. It is capped, since helpers call each other many times over.
	visits int
}

// A scope is what the reader knows at one place in a template.
type scope struct {
	dot       term
	variables map[string]term
	// needs and skips mean the same as in a use.
	needs change
	skips []change
	// conditions holds the condition of each enclosing if, with and range.
	conditions []term
	// calls is the stack of helpers that leads to this place.
	calls []string
	// file is the name of the file that contains this place.
	file          string
	isInEmptyLoop bool
}

// define parses a template file. It ignores a syntax error, which the render reports.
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
	folder := r.summary.source[:strings.LastIndex(r.summary.source, "/templates/")]
	name = folder + "/" + name
	if r.defined[name] == nil {
		r.define(name, r.files[name])
	}
	return term{function: "include", arguments: []term{{literal: name}, s.dot}}
}

var (
	// kindLine matches an object's own kind, and not the kind in a reference such as scaleTargetRef.
	kindLine = lazy.Regexp(`(?m)(?:^ {0,1}|^\{apiVersion: [^,]*, |^apiVersion: .*\n +)kind: *["']?(\w+)`)
	// openKey matches a YAML key at the end of a text, whose value is still to come.
	openKey = lazy.Regexp(`(\w+)"?:[\s"']*$`)
)

func (r *reader) walk(node parse.Node, s scope) {
	const maxVisits = 200_000
	r.visits++
	if r.visits > maxVisits {
		r.summary.isTruncated = true
		return
	}
	switch n := node.(type) {
	case *parse.ListNode:
		if n == nil {
			return
		}
		for _, inner := range n.Nodes {
			r.walk(inner, s)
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
		place := writtenKind{kind: found[1], needs: s.needs, isInEmptyLoop: s.isInEmptyLoop}
		r.summary.kinds = append(r.summary.kinds, place)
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
		r.recordUses(written, use{}, pipe, s)
		return
	}
	r.recordUses(written, use{key: r.key, isWritten: true}, pipe, s)
	written.each(func(t term) {
		if name, isText := t.argument(0).literal.(string); t.function == "include" && isText {
			r.call(name, t.argument(1), s)
		}
	})
}

// recordUses records the use of each value that a term is made of.
func (r *reader) recordUses(t term, u use, pipe *parse.PipeNode, s scope) {
	u.line = filepath.Base(s.file) + ":" + strconv.Itoa(pipe.Line)
	u.needs = s.needs
	u.skips = s.skips
	for _, path := range t.valuePaths() {
		u.path = path
		r.summary.uses = append(r.summary.uses, u)
	}
}

// mergesInto returns the variable that an action changes in place, as `mergeOverwrite $settings .Values.hpa` does.
func mergesInto(pipe *parse.PipeNode) (name string, isMerged bool) {
	words := pipe.Cmds[0].Args
	if len(words) < 3 || !slices.Contains(mergeFunctions, words[0].String()) {
		return "", false
	}
	variable, isVariable := words[1].(*parse.VariableNode)
	if !isVariable || len(variable.Ident) > 1 {
		return "", false
	}
	return variable.Ident[0], len(pipe.Cmds) == 1
}

// call reads a named template with the given dot. It skips a recursive call.
func (r *reader) call(name string, dot term, s scope) {
	if tree := r.defined[name]; tree != nil && !slices.Contains(s.calls, name) {
		s.dot = dot
		s.variables = map[string]term{"$": dot}
		s.calls = append(slices.Clip(s.calls), name)
		s.file = tree.ParseName
		r.walk(tree.Root, s)
	}
}

// branch reads an if, a with or a range. It reads the body once for each term that dot may be, and then the else.
func (r *reader) branch(n *parse.BranchNode, s scope, dots func(condition term) []term) {
	condition := r.evaluate(n.Pipe, s)
	key := r.key
	tested := use{}
	if n.NodeType == parse.NodeRange { // The body of a range writes the items.
		tested = use{key: key, isWritten: true}
	}
	r.recordUses(condition, tested, n.Pipe, s)
	for _, dot := range dots(condition) {
		inner := r.scopeWhere(s, condition, true)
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
		inner := r.scopeWhere(s, condition, false)
		r.walk(n.ElseList, inner)
		s.keepAssignments(inner, nil)
	}
}

// scopeWhere returns the scope of the branch in which a condition evaluates to truth.
func (r *reader) scopeWhere(s scope, condition term, truth bool) scope {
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

// keepAssignments makes a variable that a branch has assigned stand for either its old value or its new one.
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

// items returns what a range visits: the maps within a map of the values, or the items of a list that the template
// builds. For anything else it returns one unknown term.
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
