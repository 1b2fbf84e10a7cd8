package report

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpafix/hpafix/fixes"
	. "github.com/hpafix/hpafix/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite docs/rules.md")

func TestRulesPageIsCurrent(t *testing.T) {
	page := filepath.Join(Root(), "docs", "rules.md")
	if *update {
		Must(t, os.WriteFile(page, rulesPage(), 0o600))
	}
	if !bytes.Equal(Read(t, page), rulesPage()) {
		t.Error("docs/rules.md is stale: go test ./internal/report -update")
	}
}

// rulesPage generates docs/rules.md.
func rulesPage() []byte {
	var b strings.Builder
	b.WriteString("<!-- Generated from fixes/ by `go test ./internal/report -update`. -->\n\n# Rules\n\n" +
		"The rules run in this order, each on what the ones before it left. An *autoscaler* is an HPA of any API version or a KEDA ScaledObject.\n\n" +
		"| Rule | |\n|---|---|\n")
	for _, rule := range fixes.All() {
		fmt.Fprintf(&b, "| [`%s`](#%[1]s) | %s |\n", rule.Name, rule.Summary)
	}
	for _, rule := range fixes.All() {
		fmt.Fprintf(&b, "\n## %s\n", rule.Name)
		for _, s := range sections(rule) {
			fmt.Fprintf(&b, "\n**%s.** %s\n", s.title, s.text)
		}
	}
	return []byte(b.String())
}
