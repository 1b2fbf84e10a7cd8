package report

import (
	"fmt"

	"github.com/hpafix/hpafix/fixes"
)

type section struct{ title, text string }

func sections(rule fixes.Rule) []section {
	repair := rule.Repair
	if repair == "" {
		repair = "None: this rule only reports."
	}
	return []section{{"Symptom", rule.Symptom}, {"Cause", rule.Cause}, {"Repair", repair}, {"Skipped when", rule.Skips}}
}

// Explain describes one rule.
func Explain(rule fixes.Rule, style Style) []byte {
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
	for _, rule := range fixes.All() {
		p.paragraph(fmt.Sprintf("%-22s", rule.Name), rule.Summary)
	}
	p.WriteString("\nThey run in this order. For more on one: hpafix explain RULE\n")
	return []byte(p.String())
}
