package charts

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
)

// A guard is a call of fail or required.
type guard struct {
	// words is a part of its message, by which Helm's error is traced to it.
	words string
	// tests has the values that decide whether it stops the render.
	tests []manifest.Path
	// isPartial is set if something else decides that too, such as a helper's output.
	isPartial bool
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
		condition.each(func(t term) { g.isPartial = g.isPartial || t.isUnknown() })
	}
	g.isPartial = g.isPartial || len(g.tests) == 0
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
	// subject says what the user must change: the values that the guard tests besides the variant's switches, and
	// its message if those do not tell it all. It is "" if nothing but turning the switches off satisfies the guard.
	subject string
}

var guardError = lazy.Regexp(`(?s)execution error at \([^)]*\): (.*)`)

// refusalIn returns the refusal that an error of Helm's holds, if it holds one.
func (l *linter) refusalIn(err error, v variant) (r refusal, isRefusal bool) {
	found := guardError().FindStringSubmatch(oneLine(err))
	if found == nil {
		return r, false
	}
	r.message = cause(err)
	guards := l.guardsSaying(found[1])
	var parts []string
	if len(guards) == 0 || slices.ContainsFunc(guards, func(g guard) bool { return g.isPartial }) {
		parts = append(parts, "said: "+found[1])
	}
	for _, g := range guards {
		for _, path := range g.tests {
			if !l.isTurnedOn(path, v) {
				parts = append(parts, path.String())
			}
		}
	}
	r.subject = strings.Join(parts, " ")
	return r, true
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
	isBool := isEnabler(path) || l.defaults.at(path) == true
	if isBool && isSwitch(path) {
		return true
	}
	return slices.ContainsFunc(v.madeUp, func(s setting) bool { return s.path.Within(path) })
}

// isAbout reports whether a user who satisfies the guard may be rid of a fault that has some words for its subject.
func (r refusal) isAbout(words *regexp.Regexp) bool {
	return r.subject == "" || words.MatchString(r.subject)
}

// emptyMaps returns an empty map for each that a guard demands and a template then reads from.
func (l *linter) emptyMaps() values {
	maps := values{}
	for _, r := range l.readings {
		for _, u := range r.uses {
			parent := u.it.path[:len(u.it.path)-1]
			if len(parent) == 0 || maps.at(parent) != nil {
				continue
			}
			isLeftOut := l.defaults.at(parent) == nil && l.defaults.takesMap(parent)
			if isLeftOut && l.isDemanded(parent) {
				maps.set(parent, map[string]any{})
			}
		}
	}
	return maps
}

// isDemanded reports whether a path lies at or below a value that is empty by default, and that a guard tests.
func (l *linter) isDemanded(path manifest.Path) bool {
	return slices.ContainsFunc(l.demanded, path.Within)
}

func demandedValues(readings []reading, defaults values) (paths []manifest.Path) {
	for _, r := range readings {
		for _, g := range r.guards {
			for _, path := range g.tests {
				if value := defaults.at(path); value != false && !isTrue(value) {
					paths = append(paths, path)
				}
			}
		}
	}
	return sortedPaths(paths)
}

const (
	quoted   = `"(?:[^"\\]|\\.)*"|` + "`[^`]*`"
	argument = quoted + `|[$.][$.\w]*|\((?:` + quoted + `|[^()"]|\((?:` + quoted + `|[^()"])*\))*\)`
	call     = `((?:\{\{-?|[(|=]|\b(?:if|with|range)\b)\s*)`
)

var (
	action      = lazy.Regexp(`(?s)\{\{.*?\}\}`)
	requirement = lazy.Regexp(call + `required\s+(?:` + argument + `)`)
	failure     = lazy.Regexp(call + `fail\b`)
)

// The stand-ins for a required value. Each passes for a number and for a name. A fault that only one of them shows
// is not the chart's.
const (
	standIn      = "1"
	otherStandIn = "1000"
)

// withoutRequired lets a template get past the values that it demands. Backquotes end no YAML string.
func withoutRequired(template []byte, value string) []byte {
	return action().ReplaceAllFunc(template, func(text []byte) []byte {
		return requirement().ReplaceAll(text, []byte("${1}default `"+value+"`"))
	})
}

// disarm also lets it get past fail.
func disarm(template []byte, value string) []byte {
	return action().ReplaceAllFunc(withoutRequired(template, value), func(text []byte) []byte {
		return failure().ReplaceAll(text, []byte("${1}printf `%.0s`"))
	})
}
