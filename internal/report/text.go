package report

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Style adapts text to a terminal. The zero value suits a file.
type Style struct {
	Colour bool
	Width  int // to wrap at, or 0
	// Verbose gives every finding in full.
	Verbose bool
}

// ANSI attributes.
const (
	bold   = "1"
	faint  = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

var colours = map[string]string{
	string(finding.Error): red, string(finding.Warning): yellow, string(finding.Info): cyan,
	string(engine.Broken): red, string(engine.AtRisk): yellow, string(engine.NotJudged): cyan,
	string(engine.Paused):   cyan,
	string(engine.Repaired): green, string(engine.Healthy): green,
}

type page struct {
	strings.Builder
	Style
}

func (p *page) paint(attribute, text string) string {
	text = Printable(text)
	if p.Colour {
		return "\x1b[" + attribute + "m" + text + "\x1b[0m"
	}
	return text
}

// paragraph indents the lines after the first as deep as its lead.
func (p *page) paragraph(lead, text string) {
	p.WriteString(lead)
	indent := utf8.RuneCountInString(lead)
	column := indent
	for i, word := range words(Printable(text)) {
		length := utf8.RuneCountInString(word)
		switch {
		case i == 0:
		case p.Width > 0 && column+1+length > p.Width:
			p.WriteString("\n" + strings.Repeat(" ", indent))
			column = indent
		default:
			p.WriteByte(' ')
			column++
		}
		p.WriteString(word)
		column += length
	}
	p.WriteByte('\n')
}

// words splits at spaces, but keeps a `command` whole, so that it can be copied. A terminal folds a long one by itself.
func words(text string) (all []string) {
	for text != "" {
		word, rest, _ := strings.Cut(text, " ")
		if end := strings.Index(text[1:], "`") + 1; text[0] == '`' && end > 0 {
			tail, after, _ := strings.Cut(text[end:], " ")
			word = text[:end] + tail
			rest = after
		}
		all = append(all, word)
		text = rest
	}
	return all
}

// Text is the report for people: a table of the autoscalers, what to do, and a tally.
func (r Run) Text(style Style) []byte {
	if r.Err != nil {
		return []byte("hpafix: " + Printable(r.Err.Error()) + "\n")
	}
	p := &page{Style: style}
	shortened := false
	if len(r.Statuses) > 0 {
		r.writeTable(p)
	}
	if style.Verbose {
		r.writeEverything(p)
	} else {
		r.writeExplanations(p)
		for _, group := range r.groupByFix() {
			shortened = r.writeFix(p, group) || shortened
		}
	}
	r.writePreviews(p)
	others := r.OtherScalers()
	if len(others) > 0 {
		p.paragraph("", "hpafix does not check "+nameSome(others)+".")
	}
	tally := r.tally()
	if shortened && len(tally) > 0 {
		tally[len(tally)-1] += " -v shows every finding."
	}
	for _, line := range tally {
		p.paragraph("", line)
	}
	return []byte(p.String())
}

// writePreviews gives, for each Helm release, the commands that preview its fixes.
func (r Run) writePreviews(p *page) {
	for _, preview := range finding.Previews(r.Findings, r.Host) {
		blanks := "its chart in the place of CHART"
		if strings.Contains(preview.Lines[len(preview.Lines)-1], "--version VERSION") {
			blanks = "its chart and version in the place of CHART and VERSION"
		}
		p.paragraph("", fmt.Sprintf("For %s, put %s, and preview with this. "+
			"To deploy, repeat the last line without diff.", preview.Owner, blanks))
		for _, line := range preview.Lines {
			p.WriteString("  " + Printable(line) + "\n") // A wrapped line could not be pasted.
		}
		p.WriteByte('\n')
	}
}

// writeExplanations explains the count of the only autoscaler, or of each that the user has named.
func (r Run) writeExplanations(p *page) {
	isAlone := len(r.Statuses) == 1
	if !isAlone && !r.ChosenByName {
		return
	}
	for _, a := range r.Statuses {
		explanation := a.Explanation()
		if explanation == "" {
			continue
		}
		if !isAlone {
			explanation = qualified(a) + ": " + explanation
		}
		p.paragraph("", explanation)
		p.WriteByte('\n')
	}
}

func nameSome(objects []*scaling.Object) string {
	var names []string
	for _, o := range objects {
		names = append(names, fmt.Sprintf("%s (%s)", o, o.Info.Group()))
	}
	return strings.Join(shorten(names), ", ")
}

// shorten keeps the first few names, and replaces the rest with their number.
func shorten(names []string) []string {
	const most = 4
	if len(names) > most+1 {
		return append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	return names
}

func (r Run) writeEverything(p *page) {
	shown := map[*finding.Finding]bool{}
	for _, a := range r.Statuses {
		r.writeAutoscaler(p, a)
		for _, f := range a.Findings {
			p.WriteByte('\n')
			r.writeFinding(p, f, "  ")
			shown[f] = true
		}
		p.WriteByte('\n')
	}
	var others []*finding.Finding
	for _, f := range r.Findings {
		if !shown[f] {
			others = append(others, f)
		}
	}
	if len(others) > 0 {
		p.WriteString(p.paint(bold, "Apart from autoscalers") + "\n")
		for _, f := range others {
			p.WriteByte('\n')
			r.writeFinding(p, f, "  ")
		}
		p.WriteByte('\n')
	}
}

func (r Run) writeAutoscaler(p *page, a engine.AutoscalerStatus) {
	fmt.Fprintf(&p.Builder, "%s: %s\n", p.paint(bold, a.Kind+" "+qualified(a)),
		p.paint(colours[string(a.Status)], r.status(a.Status)))
	least, most := bounds(a)
	pods := least + " to " + most + " pods"
	if most == missing {
		pods = "minimum " + least + ", maximum missing"
	}
	p.paragraph("  ", cmp.Or(a.Target().String(), "no target")+", "+pods)
	for _, metric := range a.Thresholds() {
		p.paragraph("  ", metric)
	}
	if explanation := a.Explanation(); explanation != "" {
		p.paragraph("  ", explanation)
	}
}

func (r Run) writeFinding(p *page, f *finding.Finding, indent string) {
	heading := fmt.Sprintf("%s%s %s", indent, p.paint(colours[string(f.Severity)], string(f.Severity)),
		p.paint(bold, f.Rule))
	if at := place(f); at != "" {
		heading += "  " + p.paint(faint, at)
	}
	p.WriteString(heading + "\n")
	p.paragraph(indent+"  ", f.Fault(r.Host))
	lead := "  To do: "
	if f.Fixed {
		lead = "  Repair: "
	}
	if toDo := r.inTense(f).ToDoApartFromCommand(r.Host); toDo != "" {
		p.paragraph(indent+lead, toDo)
	}
}

func (r Run) status(status engine.Status) string {
	if status == engine.Repaired && r.Checking {
		return "repairable"
	}
	return string(status)
}

// Paragraph wraps text at words, under a lead. A width of 0 leaves it on one line.
func Paragraph(lead, text string, width int) string {
	if width == 0 {
		return lead + Printable(text) + "\n"
	}
	p := &page{Style: Style{Width: width}}
	p.paragraph(lead, text)
	return p.String()
}
