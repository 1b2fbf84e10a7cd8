package fixes

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
)

func modifiers(s *subject) manifest.Value { return s.Get("spec", "advanced", "scalingModifiers") }

func usesModifiers(s *subject) bool {
	return slices.ContainsFunc(modifiers(s).Children(), func(v manifest.Value) bool { return v.Text() != "" })
}

func checkModifiers(s *subject) {
	formula := modifiers(s).Get("formula")
	target := modifiers(s).Get("target")
	if formula.Text() == "" {
		if usesModifiers(s) || s.Get("spec", "fallback", "behavior").Str() == "scalingModifiers" {
			s.refuse(formula, "it uses scalingModifiers without a formula, so KEDA rejects it.").
				Advise("State %s.", formula.Path())
		}
		return
	}
	if number, err := strconv.ParseFloat(target.Text(), 64); err != nil || number <= 0 {
		s.refuse(target, "%s is %s, not a number above 0, so KEDA rejects it.", target.Path(), show(target)).
			Advise("State the formula's value at which to scale.")
	}
	var names []string
	for _, m := range s.Metrics() {
		if !m.IsCPUOrMemory() {
			names = append(names, m.Entry.Get("name").Text())
		}
	}
	if fault := formulaFault(formula.Text(), names); fault != "" {
		s.refuse(formula, "its formula %s, so KEDA rejects it.", fault).
			Advise("A formula may name any trigger but cpu and memory, by a name without dashes.")
	}
}

// formulaWords are the words of KEDA's expression language that are no trigger's name.
var formulaWords = strings.Fields("and or not in true false nil let if else contains matches startsWith endsWith")

// formulaTokens splits a formula into strings, numbers, words and single characters, and leaves out its comments.
func formulaTokens(formula string) []string {
	const (
		comment = `//.*|/\*(?s:.*?)\*/`
		text    = "\"[^\"]*\"|'[^']*'|`[^`]*`"
		number  = `\d(?:[eE][-+]|\.\d|\w)*`
		word    = `[\pL_$#][\pL\d_$]*`
	)
	tokens := regexp.MustCompile(comment+"|"+text+"|"+number+"|"+word+`|\S`).FindAllString(formula, -1)
	return slices.DeleteFunc(tokens, func(t string) bool {
		return strings.HasPrefix(t, "//") || strings.HasPrefix(t, "/*")
	})
}

// formulaFault returns a mistake that can be found without a parser, or "". Linking the parser of KEDA's expression
// language would slow every run, for a field that few charts have.
func formulaFault(formula string, names []string) string {
	isWord := regexp.MustCompile(`^[\pL_]`).MatchString
	// The empty strings give the first and the last token a neighbour.
	tokens := slices.Concat([]string{""}, formulaTokens(formula), []string{""})
	depth := 0
	for i := 1; i < len(tokens)-1 && depth >= 0; i++ {
		before := tokens[i-1]
		token := tokens[i]
		after := tokens[i+1]
		isOperator := len(token) == 1 && strings.ContainsAny(token, "+-*/%<>=&|?:,")
		isAlone := before == "" && after == ""
		switch {
		case token == "(":
			depth++
		case token == ")":
			depth--
		case before == "let":
			names = append(names, token)
		case after == "" && isOperator:
			return "ends in an operator"
		case isBadNumber(token):
			return "has " + token + ", which is no number"
		case isAlone && slices.Contains(formulaWords, token):
			return "gives no number"
		case !isWord(token) || !isVariablePosition(before, after):
		case !slices.Contains(names, token) && !slices.Contains(formulaWords, token):
			return "names " + token + ", which is no trigger that it can use"
		}
	}
	if depth != 0 {
		return "has brackets that do not match"
	}
	return ""
}

// isVariablePosition reports whether a word between two tokens is a variable, and not a field, a function or a map key.
func isVariablePosition(before, after string) bool {
	if before == "." || after == "(" {
		return false
	}
	startsMapEntry := before == "{" || before == ","
	return !startsMapEntry || after != ":"
}

func isBadNumber(token string) bool {
	if token[0] < '0' || token[0] > '9' {
		return false
	}
	_, notFloat := strconv.ParseFloat(strings.ReplaceAll(token, "_", ""), 64)
	_, notInteger := strconv.ParseInt(token, 0, 64)
	return notFloat != nil && notInteger != nil
}
