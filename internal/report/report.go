// Package report writes the views of one outcome: text, JSON, SARIF, GitHub
// annotations and a diff. Whatever came from the input stays text in each of them.
package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
)

// Stdin is the file name that stands for standard input.
const Stdin = "stdin"

// A Run is what a report is about.
type Run struct {
	// Report is empty if Err is set.
	engine.Report
	Err error
	// Host words the options and commands that a fix names.
	Host finding.Host
	// Checking is set if the repairs were only tried, not handed on.
	Checking bool
	// Live is set if the objects were read from a cluster.
	Live    bool
	Version string
	// Locate returns the file in the user's repository that stands for an object, or "". It may be nil.
	Locate func(*manifest.Object) string
}

// Printable escapes what could move a terminal's cursor or start a new line.
func Printable(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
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

// place says where a fault is, or returns "". It prefers the chart's template, where a fix lasts.
func place(f *finding.Finding) string {
	if t := f.Template; t.File != "" {
		return strings.TrimSuffix(fmt.Sprintf("%s:%d", t.File, t.Line), ":0")
	}
	if f.Origin.HelmRelease != "" {
		return strings.TrimSuffix(f.Origin.String()+", "+f.At.Object().Source(), ", ")
	}
	if source := f.At.Object().Source(); source != "" {
		return source
	}
	if !f.At.Object().HasText() {
		return ""
	}
	return fmt.Sprintf("%s:%d", f.At.Object().File(), f.At.Line())
}

// Line returns a finding as one line of a log.
func Line(f *finding.Finding, host finding.Host) string {
	state := string(f.Severity)
	if f.Fixed {
		state = "repaired"
	}
	line := fmt.Sprintf("%s [%s] %s", state, f.Rule, f.AsDone().Message(host))
	if at := place(f); at != "" {
		line += " (" + at + ")"
	}
	return Printable(line)
}

// Annotation returns a finding's message for a view with no field for Fixed.
func (r Run) Annotation(f *finding.Finding) string {
	message := r.inTense(f).Message(r.Host)
	if origin := f.Origin.String(); origin != "" {
		message = origin + ": " + message
	}
	if f.Fixed && r.Checking {
		return message + " hpafix can repair this."
	}
	return message
}

// inTense words a repair as done, unless the run only checks.
func (r Run) inTense(f *finding.Finding) *finding.Finding {
	if r.Checking {
		return f
	}
	return f.AsDone()
}

// Severity returns how much a finding still matters.
func (r Run) Severity(f *finding.Finding) finding.Severity {
	if f.Fixed && !r.Checking {
		return finding.Info
	}
	return f.Severity
}

// fileAndLine returns the place for tools that open files, or "" if there is no
// such file. A line of a rendered stream means nothing in another file, so there it is 0.
func (r Run) fileAndLine(f *finding.Finding) (string, int) {
	o := f.At.Object()
	if at := cmp.Or(f.Template, f.Origin.Place); at.File != "" {
		return at.File, at.Line
	}
	if r.Locate == nil {
		return "", 0
	}
	if file := r.Locate(o); file != o.File() {
		return file, 0
	}
	return o.File(), f.At.Line()
}

// Formats lists what Render can write.
var Formats = []string{"text", "json", "sarif", "github"}

// Render writes the report in one of the Formats, and otherwise as text.
func (r Run) Render(format string, style Style) ([]byte, error) {
	switch format {
	case "json":
		return r.JSON()
	case "sarif":
		return r.SARIF()
	case "github":
		return r.GitHub(), nil
	}
	return r.Text(style), nil
}
