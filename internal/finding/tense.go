package finding

import (
	"cmp"
	"strings"
)

// irregular has the past tense of the irregular verbs with which a repair's advice may start.
var irregular = map[string]string{"Make": "Made", "Put": "Put", "Set": "Set", "Take": "Took", "Write": "Wrote"}

// AsDone returns a copy of a repaired finding whose advice reads as done, and any other finding as it is.
func (f *Finding) AsDone() *Finding {
	verb, rest, _ := strings.Cut(f.Fix.Advice.format, " ")
	startsWithVerb := verb != "" && !strings.Contains(verb, "%")
	if !f.Fixed || !startsWithVerb {
		return f
	}
	done := *f
	done.Fix.Advice.format = cmp.Or(irregular[verb], strings.TrimSuffix(verb, "e")+"ed") + " " + rest
	return &done
}
