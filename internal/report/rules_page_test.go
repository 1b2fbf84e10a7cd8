package report

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/hpafix/hpafix/fixes"
	. "github.com/hpafix/hpafix/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite docs/rules.md")

func TestRulesPageIsCurrent(t *testing.T) {
	page := filepath.Join(Root(), "docs", "rules.md")
	if *update {
		Must(t, os.WriteFile(page, rulesPage(t), 0o600))
	}
	if !bytes.Equal(Read(t, page), rulesPage(t)) {
		t.Error("docs/rules.md is stale: go test ./internal/report -update")
	}
}

// rulesPage generates docs/rules.md.
func rulesPage(t *testing.T) []byte {
	var b strings.Builder
	b.WriteString(
		"<!-- Generated from fixes/ and testdata/rules/ by `go test ./internal/report -update`. -->\n\n# Rules\n\n" +
			"The rules run in this order, each on what the ones before it left. An *autoscaler* is an HPA of any API " +
			"version, or one of KEDA's ScaledObjects and HTTPScaledObjects. " +
			"`hpafix explain RULE` also says when a rule does not act.\n\n")
	for _, rule := range fixes.All() {
		fmt.Fprintf(&b, "[`%s`](#%[1]s)\n", rule.Name)
	}
	for _, rule := range fixes.All() {
		fmt.Fprintf(&b, "\n## %s\n\n%s", rule.Name, example(t, rule.Name))
		for _, s := range sections(rule)[:3] {
			if s.title != "Repair" || rule.Repair != "" {
				fmt.Fprintf(&b, "\n**%s.** %s\n", s.title, s.text)
			}
		}
	}
	return []byte(b.String())
}

// example gives the finding and the change that a rule's script has checked.
func example(t *testing.T, rule string) string {
	script := txtar.Parse(Read(t, filepath.Join(Root(), "testdata", "rules", rule+".txtar")))
	files := map[string]string{}
	for _, file := range script.Files {
		files[file.Name] = string(file.Data)
	}
	line, change, _ := strings.Cut(files["example.txt"], "\n")
	_, message, found := strings.Cut(line, "] ")
	if !found {
		t.Fatalf("the script of %s has no example", rule)
	}
	lead := "hpafix makes this change"
	if flags := regexp.MustCompile(`example.yaml --only \S+ (.+)`).FindSubmatch(script.Comment); flags != nil {
		lead = fmt.Sprintf("With `%s`, %s", flags[1], lead)
	}
	if fixed, byHand := files["mended.yaml"]; byHand {
		diff, err := udiff.ToUnified("", "", files["example.yaml"], udiff.Lines(files["example.yaml"], fixed), 1)
		Must(t, err)
		lead, change = "You would make a change such as this", diff
	}
	change = regexp.MustCompile(`(?m)^(--- |\+\+\+ | ---)\n|^@@.*\n`).ReplaceAllString(change, "")
	return fmt.Sprintf("> %s\n\n%s:\n\n```diff\n%s```\n", message, lead, change)
}
