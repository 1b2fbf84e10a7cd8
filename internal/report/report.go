// Package report writes the views of one result: text, JSON, SARIF, GitHub
// annotations, a diff, Flux patches and KRM results. Whatever came from the
// input stays text in each of them.
package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/hpafix/hpafix/postrender"
)

// Stdin is the file name that stands for standard input.
const Stdin = "stdin"

// A Run is what a report is about.
type Run struct {
	// Result is empty if Err is set.
	*postrender.Result
	Err error
	// Checking is set if the repairs were only tried, not handed on.
	Checking bool
	Version  string
}

// Printable escapes what could move a terminal's cursor or start a new line.
func Printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// place prefers the chart's template, where the fault can be mended for good.
func place(f postrender.Finding) string {
	return cmp.Or(f.Source, fmt.Sprintf("%s:%d", f.File, f.Line))
}

// Line returns a finding as one line of a log.
func Line(f postrender.Finding) string {
	state := string(f.Severity)
	if f.Fixed {
		state = "repaired"
	}
	return Printable(fmt.Sprintf("%s [%s] %s (%s)", state, f.Rule, f.Message(), place(f)))
}

// annotation returns a finding's message for a view with no field for Fixed.
func (r Run) annotation(f postrender.Finding) string {
	switch {
	case !f.Fixed:
		return f.Message()
	case r.Checking:
		return f.Message() + " The hpafix filter does this."
	}
	return f.Message() + " hpafix has done this."
}

// severity returns how much a finding still matters.
func (r Run) severity(f postrender.Finding) postrender.Severity {
	if f.Fixed && !r.Checking {
		return postrender.Info
	}
	return f.Severity
}

// fileAndLine returns the place for tools that open files. A line of the
// rendered stream means nothing in a template, so there it is 0.
func fileAndLine(f postrender.Finding) (string, int) {
	if f.File == Stdin && f.Source != "" {
		return f.Source, 0
	}
	return f.File, f.Line
}
