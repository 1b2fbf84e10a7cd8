package charts

import (
	"strings"
	gotemplate "text/template"

	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
)

// solve returns the values to set so that a condition evaluates to truth. needs is empty if the condition is that way
// already. ok is false if no such values are known.
func (r *reader) solve(t term, truth bool) (needs change, ok bool) {
	switch t.function {
	case "not", "empty":
		return r.solve(t.argument(0), !truth)
	case "and":
		if truth {
			return r.solveAll(t.arguments, truth)
		}
		return r.solveAny(t.arguments, truth)
	case "or", "default":
		if truth {
			return r.solveAny(t.arguments, truth)
		}
		return r.solveAll(t.arguments, truth)
	case "eq":
		return r.solveEqual(t.argument(0), t.argument(1), truth)
	case "ne":
		return r.solveEqual(t.argument(0), t.argument(1), !truth)
	}
	if !t.isBelowTop() {
		return nil, false
	}
	return r.solveValue(t.path, truth)
}

// solveValue solves a condition that is a single value. It makes up content for a value that must not be empty.
func (r *reader) solveValue(path manifest.Path, truth bool) (needs change, ok bool) {
	current := r.values.at(path)
	switch {
	case isTrue(current) == truth:
		return nil, true
	case current == true, current == false:
		return change{{path, truth}}, true
	case !truth:
		return change{{path, nil}}, true
	case last(path) == "resources" && r.values.canHoldMap(path):
		return change{{child(path, "requests", "cpu"), "100m"}, {child(path, "requests", "memory"), "128Mi"}}, true
	case last(path) == "metrics" && isAboutScaling(path):
		target := map[string]any{"type": "Utilization", "averageUtilization": 80}
		metric := map[string]any{"type": "Resource", "resource": map[string]any{"name": "cpu", "target": target}}
		return change{{path, []any{metric}}}, true
	case current == nil && r.values.canHoldMap(parent(path)):
		return guessTrue(path)
	}
	return nil, false
}

// solveAll solves every term. If it cannot solve one, it still returns the values for the others.
func (r *reader) solveAll(terms []term, truth bool) (needs change, ok bool) {
	ok = true
	for _, t := range terms {
		more, isSolved := r.solve(t, truth)
		needs = append(needs, more...)
		ok = ok && isSolved
	}
	return needs, ok
}

// solveAny solves one of the terms. It prefers a term that needs no change, and then one that needs a value named like
// an autoscaling switch.
func (r *reader) solveAny(terms []term, truth bool) (best change, ok bool) {
	for _, t := range terms {
		needs, isSolved := r.solve(t, truth)
		switch {
		case !isSolved:
			continue
		case len(needs) == 0:
			return nil, true
		case best == nil:
			best = needs
		case !isSwitch(best[0].path) && isSwitch(needs[0].path):
			best = needs
		}
	}
	return best, best != nil
}

// solveEqual solves the comparison of a value with a literal.
func (r *reader) solveEqual(a, b term, truth bool) (change, bool) {
	if a.literal != nil {
		a, b = b, a
	}
	// A template may compare a boolean value as text, as in `eq (toString .Values.enabled) "true"`.
	isQuotedBool := b.literal == "true" || b.literal == "false"
	if isQuotedBool && a.isValue {
		if _, isText := r.values.at(a.path).(string); !isText {
			b.literal = b.literal == "true"
		}
	}
	if literal, isBool := b.literal.(bool); isBool {
		return r.solve(a, literal == truth)
	}
	switch {
	case !a.isBelowTop() || b.literal == nil:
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

var numberName = lazy.Regexp(`(?i)(max|min)_?replica|utilization|percent`)

// guessTrue makes up a true value for a key that values.yaml leaves out. It guesses the type from the key's name, and
// returns false if it cannot.
func guessTrue(path manifest.Path) (change, bool) {
	switch {
	case numberName().MatchString(last(path)):
		return change{{path, 10}}, true
	case isEnableKey(path) || strings.HasSuffix(last(path), "nabled"):
		return change{{path, true}}, true
	}
	return nil, false
}
