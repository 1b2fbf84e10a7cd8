package report

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/hpafix/hpafix/postrender"
)

// A Style adapts text to a terminal. The zero value is for a file.
type Style struct {
	Colour bool
	Width  int // to wrap at, or 0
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
	string(postrender.Error): red, string(postrender.Warning): yellow, string(postrender.Info): cyan,
	string(postrender.Broken): red, string(postrender.AtRisk): yellow, string(postrender.NotJudged): cyan,
	string(postrender.Repaired): green, string(postrender.Healthy): green,
}

type page struct {
	strings.Builder
	Style
}

func (p *page) paint(attribute, text string) string {
	if text = Printable(text); p.Colour {
		return "\x1b[" + attribute + "m" + text + "\x1b[0m"
	}
	return text
}

// paragraph indents the lines after the first as deep as its lead.
func (p *page) paragraph(lead, text string) {
	p.WriteString(lead)
	indent := utf8.RuneCountInString(lead)
	column := indent
	for i, word := range strings.Split(Printable(text), " ") {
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

// Text is the report for people: each autoscaler with its findings, then a tally.
func (r Run) Text(style Style) []byte {
	if r.Err != nil {
		return []byte("hpafix: " + Printable(r.Err.Error()) + "\n")
	}
	p := &page{Style: style}
	shown := make([]bool, len(r.Findings))
	for _, a := range r.Autoscalers {
		r.writeAutoscaler(p, a)
		for _, i := range a.Findings {
			r.writeFinding(p, r.Findings[i])
			shown[i] = true
		}
		p.WriteByte('\n')
	}
	var others []postrender.Finding
	for i, f := range r.Findings {
		if !shown[i] {
			others = append(others, f)
		}
	}
	if len(others) > 0 {
		p.WriteString(p.paint(bold, "Apart from autoscalers") + "\n")
		for _, f := range others {
			r.writeFinding(p, f)
		}
		p.WriteByte('\n')
	}
	p.WriteString(r.tally() + "\n")
	return []byte(p.String())
}

func (r Run) writeAutoscaler(p *page, a postrender.Autoscaler) {
	name := a.Object.Name
	if a.Object.Namespace != "" {
		name = a.Object.Namespace + "/" + name
	}
	fmt.Fprintf(&p.Builder, "%s: %s\n", p.paint(bold, a.Object.Kind+" "+name), p.paint(colours[string(a.Status)], r.status(a.Status)))
	p.paragraph("  ", fmt.Sprintf("%s, %d to %d pods", cmp.Or(strings.TrimSpace(a.Target.String()), "no target"), a.MinReplicas, a.MaxReplicas))
	for _, metric := range a.Metrics {
		p.paragraph("  ", metric)
	}
}

func (r Run) writeFinding(p *page, f postrender.Finding) {
	fmt.Fprintf(&p.Builder, "\n  %s %s  %s\n", p.paint(colours[string(f.Severity)], string(f.Severity)), p.paint(bold, f.Rule), p.paint(faint, place(f)))
	p.paragraph("    ", strings.TrimSuffix(f.Message(), " "+f.Remedy))
	lead := "    To do: "
	if f.Fixed {
		lead = "    Repair: "
	}
	p.paragraph(lead, f.Remedy)
}

func (r Run) status(status postrender.Status) string {
	if status == postrender.Repaired && r.Checking {
		return "repaired by the filter"
	}
	return string(status)
}

func (r Run) tally() string {
	if len(r.Autoscalers) == 0 {
		return "No autoscalers in the input."
	}
	counts := map[postrender.Status]int{}
	for _, a := range r.Autoscalers {
		counts[a.Status]++
	}
	var parts []string
	for _, status := range []postrender.Status{postrender.Healthy, postrender.Repaired, postrender.AtRisk, postrender.Broken, postrender.NotJudged} {
		if status != postrender.AtRisk || counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], r.status(status)))
		}
	}
	noun := "autoscalers"
	if len(r.Autoscalers) == 1 {
		noun = "autoscaler"
	}
	return fmt.Sprintf("%d %s: %s.", len(r.Autoscalers), noun, strings.Join(parts, ", "))
}
