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
	formula, target := modifiers(s).Get("formula"), modifiers(s).Get("target")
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
		if !m.Measured() {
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

// formulaFault finds the mistakes that need no parser. To link that of the
// language would slow every run for a field that few have.
func formulaFault(formula string, names []string) string {
	const comment, text, word = `//.*|/\*(?s:.*?)\*/`, "\"[^\"]*\"|'[^']*'|`[^`]*`", `[\pL_$#][\pL\d_$]*`
	tokens := regexp.MustCompile(comment+"|"+text+`|\d(?:[eE][-+]|\.\d|\w)*|`+word+`|\S`).FindAllString(formula, -1)
	tokens = slices.DeleteFunc(tokens, func(t string) bool {
		return strings.HasPrefix(t, "//") || strings.HasPrefix(t, "/*")
	})
	isWord, depth := regexp.MustCompile(`^[\pL_]`).MatchString, 0
	tokens = slices.Concat([]string{""}, tokens, []string{""})
	for i := 1; i < len(tokens)-1 && depth >= 0; i++ {
		switch before, token, after := tokens[i-1], tokens[i], tokens[i+1]; {
		case token == "(":
			depth++
		case token == ")":
			depth--
		case before == "let":
			names = append(names, token)
		case after == "" && len(token) == 1 && strings.ContainsAny(token, "+-*/%<>=&|?:,"):
			return "ends in an operator"
		case isBadNumber(token):
			return "has " + token + ", which is no number"
		case before == "" && after == "" && slices.Contains(formulaWords, token):
			return "gives no number"
		case !isWord(token), before == ".", after == "(", after == ":" && (before == "{" || before == ","):
		case !slices.Contains(names, token) && !slices.Contains(formulaWords, token):
			return "names " + token + ", which is no trigger that it can use"
		}
	}
	if depth != 0 {
		return "has brackets that do not match"
	}
	return ""
}

func isBadNumber(token string) bool {
	_, notFloat := strconv.ParseFloat(strings.ReplaceAll(token, "_", ""), 64)
	_, notInteger := strconv.ParseInt(token, 0, 64)
	return token[0] >= '0' && token[0] <= '9' && notFloat != nil && notInteger != nil
}
