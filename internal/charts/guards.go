package charts

import (
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/sizing"
)

// A guard is a call of fail or required, with which a template stops the render.
type guard struct {
	// messagePart is the longest fixed text in the guard's message. It matches an error from Helm to the guard.
	messagePart string
	// testedValues are the values that decide whether the guard stops the render.
	testedValues []manifest.Path
	// hasUnknownInputs is set if something other than values decides that too, such as a helper's output.
	hasUnknownInputs bool
}

var formatVerb = lazy.Regexp(`%[-+# .\d]*\w`)

func (r *reader) recordGuard(function string, arguments []term, s scope) {
	isGuard := function == "fail" || function == "required"
	if !isGuard || len(arguments) == 0 {
		return
	}
	var g guard
	arguments[0].each(func(t term) {
		text, _ := t.literal.(string)
		for _, part := range formatVerb().Split(text, -1) {
			if part = strings.Join(strings.Fields(part), " "); len(part) > len(g.messagePart) {
				g.messagePart = part
			}
		}
	})
	for _, condition := range slices.Concat(s.conditions, arguments[1:]) {
		g.testedValues = append(g.testedValues, condition.valuePaths()...)
		condition.each(func(t term) { g.hasUnknownInputs = g.hasUnknownInputs || t.isUnknown() })
	}
	g.hasUnknownInputs = g.hasUnknownInputs || len(g.testedValues) == 0
	r.summary.guards = append(r.summary.guards, g)
}

// isUnknown reports whether the term's result cannot be traced to particular values or literals.
func (t term) isUnknown() bool {
	if t.function != "" {
		return t.function == "include" || t.function == "tpl"
	}
	if t.isValue {
		return t.isTop
	}
	return t.literal == nil
}

// A refusal is the error with which one of the chart's guards stops the render of a variant.
type refusal struct {
	message string
	// values are the values that the guard tests, apart from the variant's own switches.
	values []manifest.Path
	// forbidsSwitch is set if the guard tests only those switches, so that no user can turn them on.
	forbidsSwitch bool
}

var (
	guardError = lazy.Regexp(`(?s)execution error at \([^)]*\): (.*)`)
	dottedName = lazy.Regexp(`\w[\w-]*(\.[\w-]+)*`)
)

// refusalIn returns the refusal in an error from Helm, if a guard caused the error.
func (l *linter) refusalIn(err error, v variant) (r refusal, isRefusal bool) {
	found := guardError().FindStringSubmatch(oneLine(err))
	if found == nil {
		return r, false
	}
	r.message = shortError(err)
	guards := l.guardsWithMessage(found[1])
	for _, g := range guards {
		r.values = append(r.values, g.testedValues...)
	}
	isTraced := len(guards) > 0 && !slices.ContainsFunc(guards, func(g guard) bool { return g.hasUnknownInputs })
	if !isTraced {
		r.values = append(r.values, l.valuesNamedIn(found[1])...)
	}
	r.values = slices.DeleteFunc(r.values, func(path manifest.Path) bool { return l.definesVariant(path, v) })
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

// guardsWithMessage returns the guards with the longest messagePart that occurs in a message.
func (l *linter) guardsWithMessage(message string) (guards []guard) {
	longest := 1
	for _, summary := range l.summaries {
		for _, g := range summary.guards {
			if len(g.messagePart) < longest || !strings.Contains(message, g.messagePart) {
				continue
			}
			if len(g.messagePart) > longest {
				guards = nil
				longest = len(g.messagePart)
			}
			guards = append(guards, g)
		}
	}
	return guards
}

// definesVariant reports whether a value is an autoscaling switch that can be on, a value that lint sets for the
// variant, or a map above a value that lint sets.
func (l *linter) definesVariant(path manifest.Path, v variant) bool {
	canBeOn := isEnableKey(path) || l.defaults.at(path) == true
	if canBeOn && isSwitch(path) {
		return true
	}
	return slices.ContainsFunc(v.madeUp, func(s setting) bool { return s.path.Within(path) })
}

// refusesValues reports whether a guard that stops the variant tests one of the paths, or forbids its switches.
func (l *linter) refusesValues(result variantResult, paths []manifest.Path) bool {
	return result.refuses(func(checked manifest.Path) bool {
		return slices.ContainsFunc(paths, func(path manifest.Path) bool {
			if checked.Within(path) {
				return true
			}
			// A map above the path counts only if it is required. One with defaults merely encloses the guard,
			// as in `with .Values.web`.
			return l.isRequired(checked) && path.Within(checked)
		})
	})
}

// refuses reports whether a guard that stops the variant tests a matching value, or forbids the variant's switches.
func (vr variantResult) refuses(matches func(manifest.Path) bool) bool {
	return slices.ContainsFunc(vr.refusals, func(r refusal) bool {
		return r.forbidsSwitch || slices.ContainsFunc(r.values, matches)
	})
}

// isRequired reports whether a path is at or below a value that is empty by default and that a guard tests.
func (l *linter) isRequired(path manifest.Path) bool {
	return slices.ContainsFunc(l.requiredValues, path.Within)
}

func findRequiredValues(summaries []templateSummary, defaults values) (paths []manifest.Path) {
	for _, summary := range summaries {
		for _, g := range summary.guards {
			for _, path := range g.testedValues {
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
	quotedPattern = `"(?:[^"\\]|\\.)*"|` + "`[^`]*`"
	// parenthesesPattern matches an expression in parentheses, which may be nested two deep.
	parenthesesPattern   = `\((?:` + quotedPattern + `|[^()"]|\((?:` + quotedPattern + `|[^()"])*\))*\)`
	argumentPattern      = quotedPattern + `|[$.][$.\w]*|` + parenthesesPattern + `(?:\.\w+)*`
	pipelineStartPattern = `\{\{-?|[(=]|\b(?:if|with|range)\b`
	callStartPattern     = `((?:\||` + pipelineStartPattern + `)\s*)`
	requiredPattern      = `required\s+(?:` + argumentPattern + `)`
)

var (
	templateAction = lazy.Regexp(`(?s)\{\{.*?\}\}`)
	requiredCall   = lazy.Regexp(callStartPattern + requiredPattern)
	// These two also capture the value that is required.
	requiresArgument = lazy.Regexp(callStartPattern + requiredPattern + `\s+(` + argumentPattern + `)`)
	requiresPiped    = lazy.Regexp(
		`((?:` + pipelineStartPattern + `)\s*)(` + argumentPattern + `)\s*\|\s*` + requiredPattern)
	failCall = lazy.Regexp(callStartPattern + `fail\b`)
)

// These placeholders replace a required value. Each is valid both as a number and as a name. A fault that appears with
// only one of them comes from the placeholder, not from the chart.
const (
	placeholder      = "1"
	otherPlaceholder = "1000"
)

// withoutRequired rewrites each call of required in a template, so that it yields value instead of failing.
func withoutRequired(template []byte, value string) []byte {
	// Use backquotes, since the action may be inside a quoted YAML string.
	value = "`" + value + "`"
	// required lets false and 0 through. default does not, so it is used only at the end of a longer pipeline.
	unlessSet := []byte("${1}ternary " + value + " ${2} (has ${2} (list nil ``))")
	return templateAction().ReplaceAllFunc(template, func(text []byte) []byte {
		text = requiresArgument().ReplaceAll(text, unlessSet)
		text = requiresPiped().ReplaceAll(text, unlessSet)
		return requiredCall().ReplaceAll(text, []byte("${1}default "+value))
	})
}

// withoutGuards is like withoutRequired, and also makes each call of fail print nothing.
func withoutGuards(template []byte, value string) []byte {
	return templateAction().ReplaceAllFunc(withoutRequired(template, value), func(text []byte) []byte {
		return failCall().ReplaceAll(text, []byte("${1}printf `%.0s`"))
	})
}
