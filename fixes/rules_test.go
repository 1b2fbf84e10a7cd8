package fixes

import (
	"slices"
	"testing"

	"github.com/hpafix/hpafix/internal/finding"
)

func TestRulesStandInTheOrderOfTheirPhasesAndNeeds(t *testing.T) {
	var earlier []string
	phase := finding.Normalise
	for _, rule := range All() {
		if rule.phase < phase {
			t.Errorf("%s has no phase, or stands after a rule of a later one", rule.Name)
		}
		if (rule.phase == finding.Diagnose) != (rule.Repair == "") {
			t.Errorf("%s: the rules of Diagnose, and only they, repair nothing", rule.Name)
		}
		for _, name := range rule.needs {
			if !slices.Contains(earlier, name) {
				t.Errorf("%s needs %s, which does not run before it", rule.Name, name)
			}
		}
		earlier, phase = append(earlier, rule.Name), rule.phase
	}
}
