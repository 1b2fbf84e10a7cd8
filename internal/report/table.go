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
	rows := [][4]string{{"STATUS", "AUTOSCALER", "PODS", "METRICS"}}
	for _, v := range statuses {
		rows = append(rows, [4]string{
			string(v.Status), Printable(qualified(v)), podRange(v), Printable(strings.Join(v.Brief(), ", ")),
		})
	}
	var widths [3]int // The last column takes the room that is left.
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
	}
	p.WriteString(p.tableRow(rows[0], widths) + "\n")
	for i, v := range statuses {
		p.WriteString(p.tableRow(rows[i+1], widths))
		if origin := v.Origin.String(); origin != "" {
			p.WriteString("  " + p.paint(faint, "("+origin+")"))
		}
		if setting := v.LeftToUser(); setting != "" {
			p.WriteString("  " + p.paint(faint, "(the user must set "+setting+")"))
		}
		p.WriteByte('\n')
	}
	p.WriteByte('\n')
}

// tableRow pads the first three cells to their widths, and cuts the metrics to fit the page.
func (p *page) tableRow(row [4]string, widths [3]int) string {
	metrics := []rune(row[3])
	room := max(p.Width-widths[0]-widths[1]-widths[2]-6, 12)
	if p.Width > 0 && len(metrics) > room {
		metrics = append(metrics[:room-1], '…')
	}
	status := p.paint(cmp.Or(colours[row[0]], bold), fmt.Sprintf("%-*s", widths[0], row[0]))
	line := fmt.Sprintf("%s  %-*s  %-*s  %s", status, widths[1], row[1], widths[2], row[2], string(metrics))
	return strings.TrimRight(line, " ")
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

// bounds writes the minimum and the maximum. It shows no number for one that is unreadable or missing.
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
// Repaired findings leave the user nothing to do, so those of one rule form one group.
func (r Run) groupByFix() (groups [][]*finding.Finding) {
	// Findings share a message if they have one problem, or one object.
	type key struct {
		rule, advice, problem string
		severity              finding.Severity
		object                *scaling.Object
	}
	index := map[key]int{}
	for _, f := range MergeMissingRequests(r.Findings, r.Host) {
		byProblem := key{rule: f.Rule}
		byObject := byProblem
		if !f.Fixed {
			toDo := f.ToDoApartFromCommand(r.Host)
			problem := f.ProblemApartFromNames(r.Host)
			byProblem = key{rule: f.Rule, advice: toDo, severity: f.Severity, problem: problem}
			byObject = key{rule: f.Rule, advice: toDo, severity: f.Severity, object: f.Object}
		}
		if isMissingRequest(f) || isAboutTemplate(f) {
			byObject = byProblem
		}
		i, seen := index[byProblem]
		if !seen {
			i, seen = index[byObject]
		}
		if !seen {
			i = len(groups)
			groups = append(groups, nil)
			index[byProblem] = i
		}
		index[byObject] = i
		groups[i] = append(groups[i], f)
	}
	slices.SortStableFunc(groups, func(a, b []*finding.Finding) int { return rank(a[0]) - rank(b[0]) })
	return groups
}

// rank orders findings: errors, warnings, repairs, and then what is only for information.
func rank(f *finding.Finding) int {
	switch {
	case f.Fixed:
		return 2
	case f.Severity == finding.Warning:
		return 1
	case f.Severity == finding.Info:
		return 3
	}
	return 0
}

// isMissingRequest reports whether a finding is an unrepaired request. The report never leaves one out, since the
// user must find an amount for each.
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
			others = append(others, name)
			named[f.At.Object()] = true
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
