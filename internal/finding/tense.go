package finding

import (
	"cmp"
	"strings"
)

// irregular has the verbs that start a repair's advice, and whose past does not end in -ed.
var irregular = map[string]string{"Make": "Made", "Put": "Put", "Set": "Set", "Take": "Took", "Write": "Wrote"}

// AsDone returns a copy of a repaired finding whose advice reads as done, and any other finding as it is.
func (f *Finding) AsDone() *Finding {
	verb, rest, _ := strings.Cut(f.Fix.Advice.format, " ")
	if !f.Fixed || verb == "" || strings.Contains(verb, "%") {
		return f
	}
	done := *f
	done.Fix.Advice.format = cmp.Or(irregular[verb], strings.TrimSuffix(verb, "e")+"ed") + " " + rest
	return &done
}
