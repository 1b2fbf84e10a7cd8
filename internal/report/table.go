package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// writeTable gives a row to each autoscaler, the worst first.
func (r Run) writeTable(p *page) {
	statuses := slices.Clone(r.Statuses)
	slices.SortStableFunc(statuses, func(a, b engine.AutoscalerStatus) int {
		return slices.Index(engine.WorstFirst, a.Status) - slices.Index(engine.WorstFirst, b.Status)
	})
	rows, widths := [][4]string{{"STATUS", "AUTOSCALER", "PODS", "METRICS"}}, [3]int{}
	for _, v := range statuses {
		rows = append(rows, [4]string{
			string(v.Status), Printable(qualified(v)), podRange(v), Printable(strings.Join(v.Brief(), ", ")),
		})
	}
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
	}
	for i, row := range rows {
		metrics := []rune(row[3])
		if room := max(p.Width-widths[0]-widths[1]-widths[2]-6, 12); p.Width > 0 && len(metrics) > room {
			metrics = append(metrics[:room-1], '…')
		}
		status := p.paint(cmp.Or(colours[row[0]], bold), fmt.Sprintf("%-*s", widths[0], row[0]))
		p.WriteString(strings.TrimRight(fmt.Sprintf("%s  %-*s  %-*s  %s", status, widths[1], row[1], widths[2], row[2],
			string(metrics)), " "))
		if i > 0 && statuses[i-1].Origin.String() != "" {
			p.WriteString("  " + p.paint(faint, "("+statuses[i-1].Origin.String()+")"))
		}
		if i > 0 && statuses[i-1].LeftToUser() != "" {
			p.WriteString("  " + p.paint(faint, "(the user must set "+statuses[i-1].LeftToUser()+")"))
		}
		p.WriteByte('\n')
	}
	p.WriteByte('\n')
}

func qualified(v engine.AutoscalerStatus) string {
	return strings.TrimPrefix(v.Namespace+"/"+v.Name, "/")
}

func podRange(v engine.AutoscalerStatus) string {
	least, most := bounds(v)
	if count := v.Count(); count != nil {
		return fmt.Sprintf("%d (%s-%s)", *count, least, most)
	}
	return least + "-" + most
}

const missing = "missing"

// bounds never shows a number that the autoscaler does not have.
func bounds(v engine.AutoscalerStatus) (least, most string) {
	show := func(b scaling.Bound) string {
		if b.Unreadable {
			return "?"
		}
		return strconv.FormatInt(b.Count, 10)
	}
	lower, upper := v.Bounds()
	if !upper.IsSet() && upper.Count == 0 {
		return show(lower), missing
	}
	return show(lower), show(upper)
}

// groupByFix groups the findings that have one fix, the most pressing first.
// What the post-renderer repairs needs no doing, so there a rule is one group.
func (r Run) groupByFix() (groups [][]*finding.Finding) {
	// Findings share a message if they have one problem, or one object.
	type key struct {
		rule, advice, problem string
		severity              finding.Severity
		object                *scaling.Object
	}
	index := map[key]int{}
	for _, f := range Together(r.Findings, r.Host) {
		byProblem := key{rule: f.Rule}
		byObject := byProblem
		if !f.Fixed {
			toDo := f.ToDoApartFromCommand(r.Host)
			byProblem = key{f.Rule, toDo, f.ProblemApartFromNames(r.Host), f.Severity, nil}
			byObject = key{f.Rule, toDo, "", f.Severity, f.Object}
		}
		if isMissingRequest(f) || isAboutTemplate(f) {
			byObject = byProblem
		}
		i, seen := index[byProblem]
		if !seen {
			i, seen = index[byObject]
		}
		if !seen {
			i, groups = len(groups), append(groups, nil)
			index[byProblem] = i
		}
		index[byObject], groups[i] = i, append(groups[i], f)
	}
	rank := func(f *finding.Finding) int {
		if f.Fixed {
			return 2
		}
		return map[finding.Severity]int{finding.Error: 0, finding.Warning: 1, finding.Info: 3}[f.Severity]
	}
	slices.SortStableFunc(groups, func(a, b []*finding.Finding) int { return rank(a[0]) - rank(b[0]) })
	return groups
}

// isMissingRequest is true of a finding that is never left out, since the user must find an amount for each.
func isMissingRequest(f *finding.Finding) bool {
	isOfRequest := f.Kind == finding.TemplateRequest || f.Kind == finding.PodRequest
	return isOfRequest && !f.Fixed
}

// isAboutTemplate is true of a finding on a template that has rendered no object to name.
func isAboutTemplate(f *finding.Finding) bool { return f.Object == nil && f.Template.File != "" }

// writeFix gives the first finding in full, and names the others. It reports whether it left anything out.
func (r Run) writeFix(p *page, group []*finding.Finding) (shortened bool) {
	r.writeFinding(p, group[0], "")
	var others []string
	named := map[*manifest.Object]bool{}
	for _, f := range group[1:] {
		name := f.At.Object().File()
		if f.Object != nil {
			name = f.Object.String()
		}
		if f.Origin != group[0].Origin {
			name += " (" + f.Origin.String() + ")"
		}
		isOther := f.Object != group[0].Object
		if isAboutTemplate(f) {
			name = place(f)
			isOther = f.Template != group[0].Template
		}
		if isOther && !named[f.At.Object()] {
			others, named[f.At.Object()] = append(others, name), true
		}
	}
	if !isMissingRequest(group[0]) && !isAboutTemplate(group[0]) {
		others = shorten(others)
	}
	if len(others) > 0 {
		p.paragraph("  Also: ", strings.Join(others, ", "))
	}
	p.WriteByte('\n')
	return len(group) > 1
}
