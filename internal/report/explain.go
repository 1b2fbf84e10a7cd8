package report

import (
	"fmt"
	"strings"

	"github.com/hpafix/hpafix/postrender"
)

type section struct{ title, text string }

func sections(rule postrender.Rule) []section {
	repair := rule.Repair
	if repair == "" {
		repair = "None: this rule only reports."
	}
	return []section{{"Symptom", rule.Symptom}, {"Cause", rule.Cause}, {"Repair", repair}, {"Holds back", rule.HoldsBack}}
}

// Explain describes one rule.
func Explain(rule postrender.Rule, style Style) []byte {
	p := &page{Style: style}
	fmt.Fprintf(&p.Builder, "%s: %s\n", p.paint(bold, rule.Name), rule.Summary)
	for _, s := range sections(rule) {
		p.WriteString("\n" + p.paint(bold, s.title) + "\n")
		p.paragraph("  ", s.text)
	}
	return []byte(p.String())
}

// ListRules gives a line to each rule.
func ListRules(style Style) []byte {
	p := &page{Style: style}
	for _, rule := range postrender.Rules() {
		p.paragraph(fmt.Sprintf("%-22s", rule.Name), rule.Summary)
	}
	p.WriteString("\nThey run in this order. For more on one: hpafix explain RULE\n")
	return []byte(p.String())
}

// RulesPage is docs/rules.md.
func RulesPage() []byte {
	var b strings.Builder
	b.WriteString("<!-- Generated from fixes/ by `go test ./internal/report -update`. -->\n\n# Rules\n\n" +
		"The rules run in this order, each on what the ones before it left. An *autoscaler* is an HPA of any API version or a KEDA ScaledObject.\n\n" +
		"| Rule | |\n|---|---|\n")
	for _, rule := range postrender.Rules() {
		fmt.Fprintf(&b, "| [`%s`](#%[1]s) | %s |\n", rule.Name, rule.Summary)
	}
	for _, rule := range postrender.Rules() {
		fmt.Fprintf(&b, "\n## %s\n", rule.Name)
		for _, s := range sections(rule) {
			fmt.Fprintf(&b, "\n**%s.** %s\n", s.title, s.text)
		}
	}
	return []byte(b.String())
}
