package postrender

import (
	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/config"
)

// Options are the keys of the config file, as fields: Requests, RequestsFrom,
// Overlays, Chart, Values, Set, With, Container, Namespace, KubeVersion, Skip,
// Only and Autoscalers. Files can hold the content of any file that they name.
// The zero value runs every rule, and has no source of requests.
type Options = config.Options

// AutoscalerOptions apply to the autoscalers whose Name matches a glob.
type AutoscalerOptions = config.AutoscalerOptions

// A Rule documents one kind of fault, in Markdown.
type Rule struct {
	Name, Summary, Symptom, Cause string
	// Repair is empty if the rule only reports.
	Repair, HoldsBack string
}

// Rules returns the rules in the order they run.
func Rules() []Rule {
	var rules []Rule
	for _, r := range fixes.All() {
		rules = append(rules, Rule{r.Name, r.Summary, r.Symptom, r.Cause, r.Repair, r.HoldsBack})
	}
	return rules
}
