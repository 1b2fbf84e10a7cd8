package report

import (
	"fmt"
	"strings"

	"github.com/hpafix/hpafix/internal/engine"
)

// tally returns the last lines of the text. The faults that the table does not show come after the count of
// autoscalers, so that a report with such faults does not end in "healthy".
func (r Run) tally() (lines []string) {
	if len(r.Statuses) > 0 {
		lines = append(lines, r.countStatuses())
	}
	if rest := r.lintTally(); rest != "" {
		lines = append(lines, rest)
	}
	switch {
	case len(lines) > 0 || len(r.OtherScalers()) > 0:
		return lines
	case r.Live:
		return []string{"No autoscalers."}
	}
	return []string{"No autoscalers in the input."}
}

func (r Run) countStatuses() string {
	counts := map[engine.Status]int{}
	for _, a := range r.Statuses {
		counts[a.Status]++
	}
	var parts []string
	for _, status := range []engine.Status{
		engine.Healthy, engine.Repaired, engine.AtRisk, engine.Paused, engine.Broken, engine.NotJudged,
	} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], r.status(status)))
		}
	}
	return counted(len(r.Statuses), "autoscaler", "autoscalers") + ": " + strings.Join(parts, ", ") + "."
}

// lintTally counts lint's broken switches, and what it could not render.
func (r Run) lintTally() string {
	var sentences, unchecked []string
	if count := r.Lint.BrokenSwitches; count > 0 {
		sentences = append(sentences, counted(count, "switch is", "switches are")+" broken.")
	}
	if count := r.Lint.UncheckedTemplates; count > 0 {
		unchecked = append(unchecked, counted(count, "template", "templates"))
	}
	if count := r.Lint.UncheckedVariants; count > 0 {
		unchecked = append(unchecked, counted(count, "set of values", "sets of values"))
	}
	if len(unchecked) > 0 {
		sentences = append(sentences, "Not checked: "+strings.Join(unchecked, ", ")+".")
	}
	return strings.Join(sentences, " ")
}

func counted(count int, one, many string) string {
	if count == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", count, many)
}
