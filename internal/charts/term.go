package charts

import (
	"maps"
	"slices"
	"strings"
	gotemplate "text/template"
	"text/template/parse"

	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
)

// A term is an expression of a template: a value, a literal, a dict or a call. The zero value is unknown.
type term struct {
	path manifest.Path
	// isTop is set for a chart's .Values itself.
	isValue, isTop bool
	literal        any
	fields         map[string]term
	function       string
	arguments      []term
}

func (t term) argument(i int) term {
	if i < 0 || i >= len(t.arguments) {
		return term{}
	}
	return t.arguments[i]
}

func (t term) field(names ...string) term {
	for _, name := range names {
		switch {
		case t.isTop && name == "global":
			t = term{path: manifest.Path{name}, isValue: true}
		case t.isValue:
			t = term{path: child(t.path, name), isValue: true}
		case t.function == "default": // any may be the one in force
			var inner []term
			for _, argument := range t.arguments {
				inner = append(inner, argument.field(name))
			}
			t = term{function: "default", arguments: inner}
		default:
			t = t.fields[name]
		}
	}
	return t
}

// alternatives returns the values that a term may stand for as they are.
func (t term) alternatives() (all []term) {
	if t.isValue {
		return []term{t}
	}
	if t.function == "default" {
		for _, argument := range t.arguments {
			all = append(all, argument.alternatives()...)
		}
	}
	return all
}

// either returns a term that stands for any of the values of some others.
func either(terms ...term) term {
	var all []term
	for _, t := range terms {
		for _, value := range t.alternatives() {
			if !slices.ContainsFunc(all, func(known term) bool { return slices.Equal(known.path, value.path) }) {
				all = append(all, value)
			}
		}
	}
	switch len(all) {
	case 0:
		return term{}
	case 1:
		return all[0]
	}
	return term{function: "default", arguments: all}
}

// each visits a term and all that it is made of.
func (t term) each(visit func(term)) {
	visit(t)
	for _, inner := range t.arguments {
		inner.each(visit)
	}
	for _, name := range slices.Sorted(maps.Keys(t.fields)) {
		t.fields[name].each(visit)
	}
}

// sources returns the values that a term is made of.
func (t term) sources() (paths []manifest.Path) {
	t.each(func(inner term) {
		if inner.isValue && !inner.isTop {
			paths = append(paths, inner.path)
		}
	})
	return paths
}

func (r *reader) evaluate(node parse.Node, s scope) (t term) {
	switch n := node.(type) {
	case *parse.PipeNode:
		for i := 0; n != nil && i < len(n.Cmds); i++ {
			name, isCall := n.Cmds[i].Args[0].(*parse.IdentifierNode)
			if !isCall {
				t = r.operand(n.Cmds[i].Args, s)
				continue
			}
			var arguments []term
			for _, argument := range n.Cmds[i].Args[1:] {
				arguments = append(arguments, r.evaluate(argument, s))
			}
			if i > 0 {
				arguments = append(arguments, t)
			}
			r.noteGuard(name.Ident, arguments, s)
			t = apply(term{function: name.Ident, arguments: arguments})
		}
	case *parse.DotNode:
		return s.dot
	case *parse.FieldNode:
		return s.dot.field(n.Ident...)
	case *parse.VariableNode:
		return s.variables[n.Ident[0]].field(n.Ident[1:]...)
	case *parse.ChainNode:
		return r.evaluate(n.Node, s).field(n.Field...)
	case *parse.StringNode:
		t.literal = n.Text
	case *parse.BoolNode:
		t.literal = n.True
	case *parse.NumberNode:
		t.literal = n.Float64
	}
	return t
}

// operand evaluates a command that is no function's call.
func (r *reader) operand(words []parse.Node, s scope) term {
	name, isText := words[len(words)-1].(*parse.StringNode)
	if isText && strings.HasSuffix(words[0].String(), ".Files.Get") {
		return r.includeFile(name.Text, s)
	}
	return r.evaluate(words[0], s)
}

var mergers = []string{"merge", "mergeOverwrite", "mustMerge", "mustMergeOverwrite"}

// apply resolves the functions that only pick or pass on a value.
func apply(call term) term {
	last := len(call.arguments) - 1
	pick := func(from term, keys []term) term {
		for _, key := range keys {
			name, isText := key.literal.(string)
			if !isText {
				return term{}
			}
			from = from.field(name)
		}
		return from
	}
	if slices.Contains(mergers, call.function) {
		return merged(call.arguments)
	}
	switch call.function {
	case "index", "get":
		return pick(call.argument(0), call.arguments[min(1, last+1):])
	case "dig":
		return pick(call.argument(last), call.arguments[:max(last-1, 0)])
	case "deepCopy", "toString", "lower", "required", "int":
		return call.argument(last)
	case "default":
		if !call.argument(0).isValue && call.argument(1).isValue {
			return call.argument(1)
		}
	case "dict":
		dict := term{fields: map[string]term{}}
		for i := 0; i < last; i += 2 {
			name, _ := call.arguments[i].literal.(string)
			dict.fields[name] = call.arguments[i+1]
		}
		return dict
	}
	return call
}

// merged joins dicts. If there is none, the result may stand for any of the values.
func merged(terms []term) term {
	fields := map[string]term{}
	for _, t := range terms {
		maps.Copy(fields, t.fields)
	}
	if len(fields) > 0 {
		return term{fields: fields}
	}
	return either(terms...)
}

// solve returns the values that give a condition some truth. They are none if it has that truth already.
func (r *reader) solve(t term, truth bool) (needs change, ok bool) {
	switch t.function {
	case "not", "empty":
		return r.solve(t.argument(0), !truth)
	case "and", "or", "default":
		if (t.function == "and") != truth {
			return r.solveAny(t.arguments, truth)
		}
		ok = true
		for _, argument := range t.arguments {
			own, isSolved := r.solve(argument, truth)
			needs, ok = append(needs, own...), ok && isSolved
		}
		return needs, ok
	case "eq", "ne":
		return r.solveEqual(t.argument(0), t.argument(1), (t.function == "eq") == truth)
	}
	if !t.isValue || t.isTop {
		return nil, false
	}
	switch now := r.values.at(t.path); {
	case isTrue(now) == truth:
		return nil, true
	case now == true, now == false:
		return change{{t.path, truth}}, true
	case !truth:
		return change{{t.path, nil}}, true
	case last(t.path) == "resources" && r.values.takesMap(t.path):
		return change{{child(t.path, "requests", "cpu"), "100m"}, {child(t.path, "requests", "memory"), "128Mi"}}, true
	case last(t.path) == "metrics" && isAboutScaling(t.path):
		target := map[string]any{"type": "Utilization", "averageUtilization": 80}
		metric := map[string]any{"type": "Resource", "resource": map[string]any{"name": "cpu", "target": target}}
		return change{{t.path, []any{metric}}}, true
	case now == nil && r.values.takesMap(t.path[:len(t.path)-1]):
		return guessTrue(t.path)
	}
	return nil, false
}

// solveAny prefers what needs no change, and then a value that is named like a switch for autoscaling.
func (r *reader) solveAny(terms []term, truth bool) (best change, ok bool) {
	for _, t := range terms {
		needs, isSolved := r.solve(t, truth)
		switch {
		case isSolved && len(needs) == 0:
			return nil, true
		case isSolved && (!ok || !isSwitch(best[0].path) && isSwitch(needs[0].path)):
			best, ok = needs, true
		}
	}
	return best, ok
}

func (r *reader) solveEqual(a, b term, truth bool) (change, bool) {
	if a.literal != nil {
		a, b = b, a
	}
	if text, isText := b.literal.(string); isText && (text == "true" || text == "false") && a.isValue {
		if _, isText := r.values.at(a.path).(string); !isText {
			b.literal = text == "true"
		}
	}
	if literal, isBool := b.literal.(bool); isBool {
		return r.solve(a, literal == truth)
	}
	switch {
	case !a.isValue || a.isTop || b.literal == nil:
		return nil, false
	case (r.values.at(a.path) == b.literal) == truth:
		return nil, true
	case truth:
		return change{{a.path, b.literal}}, true
	}
	return nil, false
}

func isTrue(value any) bool {
	truth, _ := gotemplate.IsTrue(value)
	return truth
}

var namesNumber = lazy.Regexp(`(?i)(max|min)_?replica|utilization|percent`)

// guessTrue gives a value that values.yaml leaves out a type by its name, or gives up.
func guessTrue(path manifest.Path) (change, bool) {
	switch {
	case namesNumber().MatchString(last(path)):
		return change{{path, 10}}, true
	case isEnabler(path) || strings.HasSuffix(last(path), "nabled"):
		return change{{path, true}}, true
	}
	return nil, false
}
