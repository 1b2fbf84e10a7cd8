package charts

import (
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/sizing"
)

// A guard is a call of fail or required.
type guard struct {
	// words is a part of its message, by which Helm's error is traced to it.
	words string
	// tests has the values that decide whether it stops the render.
	tests []manifest.Path
	// hasUnknownInputs is set if something else decides that too, such as a helper's output.
	hasUnknownInputs bool
}

var formatVerb = lazy.Regexp(`%[-+# .\d]*\w`)

func (r *reader) noteGuard(function string, arguments []term, s scope) {
	isGuard := function == "fail" || function == "required"
	if !isGuard || len(arguments) == 0 {
		return
	}
	var g guard
	arguments[0].each(func(t term) {
		text, _ := t.literal.(string)
		for _, part := range formatVerb().Split(text, -1) {
			if part = strings.Join(strings.Fields(part), " "); len(part) > len(g.words) {
				g.words = part
			}
		}
	})
	for _, condition := range slices.Concat(s.conditions, arguments[1:]) {
		g.tests = append(g.tests, condition.sources()...)
		condition.each(func(t term) { g.hasUnknownInputs = g.hasUnknownInputs || t.isUnknown() })
	}
	g.hasUnknownInputs = g.hasUnknownInputs || len(g.tests) == 0
	r.reading.guards = append(r.reading.guards, g)
}

func (t term) isUnknown() bool {
	if t.function != "" {
		return t.function == "include" || t.function == "tpl"
	}
	if t.isValue {
		return t.isTop
	}
	return t.literal == nil
}

// A refusal is what a chart's own guard says against a variant.
type refusal struct {
	message string
	// values has those that the guard checks, apart from the variant's own switches.
	values []manifest.Path
	// forbidsSwitch is set if the guard checks nothing else, so that no user can turn those switches on.
	forbidsSwitch bool
}

var (
	guardError = lazy.Regexp(`(?s)execution error at \([^)]*\): (.*)`)
	dottedName = lazy.Regexp(`\w[\w-]*(\.[\w-]+)*`)
)

// refusalIn returns the refusal that an error of Helm's holds, if it holds one.
func (l *linter) refusalIn(err error, v variant) (r refusal, isRefusal bool) {
	found := guardError().FindStringSubmatch(oneLine(err))
	if found == nil {
		return r, false
	}
	r.message = cause(err)
	guards := l.guardsSaying(found[1])
	for _, g := range guards {
		r.values = append(r.values, g.tests...)
	}
	isTraced := len(guards) > 0 && !slices.ContainsFunc(guards, func(g guard) bool { return g.hasUnknownInputs })
	if !isTraced {
		r.values = append(r.values, l.valuesNamedIn(found[1])...)
	}
	r.values = slices.DeleteFunc(r.values, func(path manifest.Path) bool { return l.isTurnedOn(path, v) })
	r.forbidsSwitch = isTraced && len(r.values) == 0
	return r, true
}

// valuesNamedIn returns the chart's values that a message names. A subchart's message leaves out the subchart's key.
func (l *linter) valuesNamedIn(message string) []manifest.Path {
	names := dottedName().FindAllString(strings.ReplaceAll(message, ".Values.", ""), -1)
	subcharts := sizing.Subcharts(l.loaded)
	return slices.DeleteFunc(l.knownPaths(), func(path manifest.Path) bool {
		if subcharts[path[0]] != nil && slices.Contains(names, path[1:].String()) {
			return false
		}
		return !slices.Contains(names, path.String())
	})
}

// guardsSaying returns the guards whose words make up most of a message.
func (l *linter) guardsSaying(message string) (guards []guard) {
	longest := 1
	for _, r := range l.readings {
		for _, g := range r.guards {
			if len(g.words) < longest || !strings.Contains(message, g.words) {
				continue
			}
			if len(g.words) > longest {
				guards = nil
				longest = len(g.words)
			}
			guards = append(guards, g)
		}
	}
	return guards
}

// isTurnedOn reports whether a value is one that makes the variant what it is, or a map that holds such a value.
func (l *linter) isTurnedOn(path manifest.Path, v variant) bool {
	canBeOn := isEnabler(path) || l.defaults.at(path) == true
	if canBeOn && isSwitch(path) {
		return true
	}
	return slices.ContainsFunc(v.madeUp, func(s setting) bool { return s.path.Within(path) })
}

// refusesValues reports whether a guard that stops the variant checks one of some values, or forbids the variant.
func (l *linter) refusesValues(c variantResult, paths []manifest.Path) bool {
	return c.refuses(func(checked manifest.Path) bool {
		return slices.ContainsFunc(paths, func(path manifest.Path) bool {
			if checked.Within(path) {
				return true
			}
			// A map that has its defaults is only on the way to the guard, as in `with .Values.web`.
			return l.isDemanded(checked) && path.Within(checked)
		})
	})
}

// refuses reports whether a guard that stops the variant checks a value that matches, or forbids the variant.
func (c variantResult) refuses(matches func(manifest.Path) bool) bool {
	return slices.ContainsFunc(c.refusals, func(r refusal) bool {
		return r.forbidsSwitch || slices.ContainsFunc(r.values, matches)
	})
}

// isDemanded reports whether a path lies at or below a value that is empty by default, and that a guard tests.
func (l *linter) isDemanded(path manifest.Path) bool {
	return slices.ContainsFunc(l.demanded, path.Within)
}

func demandedValues(readings []reading, defaults values) (paths []manifest.Path) {
	for _, r := range readings {
		for _, g := range r.guards {
			for _, path := range g.tests {
				if isEmpty(defaults.at(path)) {
					paths = append(paths, path)
				}
			}
		}
	}
	return sortedPaths(paths)
}

func isEmpty(value any) bool { return value != false && !isTrue(value) }

const (
	quoted   = `"(?:[^"\\]|\\.)*"|` + "`[^`]*`"
	argument = quoted + `|[$.][$.\w]*|\((?:` + quoted + `|[^()"]|\((?:` + quoted + `|[^()"])*\))*\)(?:\.\w+)*`
	start    = `\{\{-?|[(=]|\b(?:if|with|range)\b`
	call     = `((?:\||` + start + `)\s*)`
	required = `required\s+(?:` + argument + `)`
)

var (
	action      = lazy.Regexp(`(?s)\{\{.*?\}\}`)
	requirement = lazy.Regexp(call + required)
	// These two also find the value that is required.
	requiresArgument = lazy.Regexp(call + required + `\s+(` + argument + `)`)
	requiresPiped    = lazy.Regexp(`((?:` + start + `)\s*)(` + argument + `)\s*\|\s*` + required)
	failure          = lazy.Regexp(call + `fail\b`)
)

// The stand-ins for a required value. Each passes for a number and for a name. A fault that only one of them shows
// is not the chart's.
const (
	standIn      = "1"
	otherStandIn = "1000"
)

// withoutRequired lets a template get past the values that it demands.
func withoutRequired(template []byte, value string) []byte {
	// Use backquotes, since the action may be inside a quoted YAML string.
	value = "`" + value + "`"
	// required lets false and 0 through. default does not, so it is only for the end of a longer pipeline.
	unlessSet := []byte("${1}ternary " + value + " ${2} (has ${2} (list nil ``))")
	return action().ReplaceAllFunc(template, func(text []byte) []byte {
		text = requiresArgument().ReplaceAll(text, unlessSet)
		text = requiresPiped().ReplaceAll(text, unlessSet)
		return requirement().ReplaceAll(text, []byte("${1}default "+value))
	})
}

// disarm also lets it get past fail.
func disarm(template []byte, value string) []byte {
	return action().ReplaceAllFunc(withoutRequired(template, value), func(text []byte) []byte {
		return failure().ReplaceAll(text, []byte("${1}printf `%.0s`"))
	})
}
