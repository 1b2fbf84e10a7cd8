package charts

import (
	"maps"
	"slices"
	"strings"
	"text/template/parse"

	"github.com/hpafix/hpafix/internal/manifest"
)

// A term is an expression of a template: a value, a literal, a dict or a call. The zero term is an unknown expression.
type term struct {
	// isValue is set for a Helm value, which is at path. isTop is also set if that is a chart's .Values itself.
	isValue, isTop bool
	path           manifest.Path

	literal any
	// fields holds the entries of a dict.
	fields map[string]term

	// function and arguments describe a call. A call of default also stands for a choice among its arguments.
	function  string
	arguments []term
}

// isBelowTop reports whether the term is a Helm value other than .Values itself.
func (t term) isBelowTop() bool { return t.isValue && !t.isTop }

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
		case t.function == "default": // Any of the arguments may be the result.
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

// alternatives returns the Helm values that a term may evaluate to unchanged.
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

// valuePaths returns the values that a term is made of.
func (t term) valuePaths() (paths []manifest.Path) {
	t.each(func(inner term) {
		if inner.isBelowTop() {
			paths = append(paths, inner.path)
		}
	})
	return paths
}

// evaluate returns the term for a node of a template, and records the guards in it.
func (r *reader) evaluate(node parse.Node, s scope) term {
	switch n := node.(type) {
	case *parse.PipeNode:
		return r.evaluatePipeline(n, s)
	case *parse.DotNode:
		return s.dot
	case *parse.FieldNode:
		return s.dot.field(n.Ident...)
	case *parse.VariableNode:
		return s.variables[n.Ident[0]].field(n.Ident[1:]...)
	case *parse.ChainNode:
		return r.evaluate(n.Node, s).field(n.Field...)
	case *parse.StringNode:
		return term{literal: n.Text}
	case *parse.BoolNode:
		return term{literal: n.True}
	case *parse.NumberNode:
		return term{literal: n.Float64}
	}
	return term{}
}

func (r *reader) evaluatePipeline(pipe *parse.PipeNode, s scope) (result term) {
	if pipe == nil {
		return term{}
	}
	for i, command := range pipe.Cmds {
		name, isCall := command.Args[0].(*parse.IdentifierNode)
		if !isCall {
			result = r.operand(command.Args, s)
			continue
		}
		var arguments []term
		for _, argument := range command.Args[1:] {
			arguments = append(arguments, r.evaluate(argument, s))
		}
		if i > 0 {
			arguments = append(arguments, result)
		}
		r.recordGuard(name.Ident, arguments, s)
		result = apply(term{function: name.Ident, arguments: arguments})
	}
	return result
}

// operand evaluates a command that does not call a function.
func (r *reader) operand(words []parse.Node, s scope) term {
	name, isText := words[len(words)-1].(*parse.StringNode)
	if isText && strings.HasSuffix(words[0].String(), ".Files.Get") {
		return r.includeFile(name.Text, s)
	}
	return r.evaluate(words[0], s)
}

var mergeFunctions = []string{"merge", "mergeOverwrite", "mustMerge", "mustMergeOverwrite"}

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
	if slices.Contains(mergeFunctions, call.function) {
		return mergeTerms(call.arguments)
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

// mergeTerms merges the dicts among some terms. If there are none, the result may stand for any of the values.
func mergeTerms(terms []term) term {
	fields := map[string]term{}
	for _, t := range terms {
		maps.Copy(fields, t.fields)
	}
	if len(fields) > 0 {
		return term{fields: fields}
	}
	return either(terms...)
}
