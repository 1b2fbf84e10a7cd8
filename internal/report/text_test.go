package report

import "testing"

func TestParagraphKeepsACommandWhole(t *testing.T) {
	for text, want := range map[string]string{
		"Now run `helm upgrade shop`.":        "- Now run\n  `helm upgrade shop`.\n",
		"`a command that no line could hold`": "- `a command that no line could hold`\n",
	} {
		if got := Paragraph("- ", text, 22); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
