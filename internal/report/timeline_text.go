package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/hpafix/hpafix/internal/timeline"
)

var entryColours = map[string]string{
	string(timeline.ByOtherWriter): red, string(timeline.NoMetric): red, string(timeline.AtMaximum): yellow,
}

func (r Timelines) text(style Style) []byte {
	style.Width = cmp.Or(style.Width, 80) // A chart needs a width, in a pipe too.
	p := &page{Style: style}
	switch len(r.All) {
	case 0:
		p.paragraph("", "There is no autoscaler here.")
	case 1:
		r.writeStory(p, r.All[0])
		r.writeReplay(p, r.All[0])
	default:
		r.writeRows(p)
		r.writeReplayRows(p)
	}
	return []byte(p.String())
}

func (r Timelines) writeStory(p *page, t *timeline.Timeline) {
	p.paragraph("", nameOf(t)+": "+t.Settings)
	p.paragraph("", r.span(t.Interval))
	charts := []textChart{podsChart("pods", t.Pods, t.Pods.Range())}
	for _, reading := range t.Readings {
		charts = append(charts, readingChart(reading))
	}
	r.writeCharts(p, t.Interval, charts)

	p.WriteByte('\n')
	entries := entriesOf(t)
	countsWidth := 0
	for _, e := range entries {
		countsWidth = max(countsWidth, utf8.RuneCountInString(e.Counts))
	}
	for _, e := range entries {
		lines := Paragraph(fmt.Sprintf("%s  %-*s  ", r.clock(e.At), countsWidth, e.Counts), e.Text, p.Width)
		for line := range strings.SplitSeq(strings.TrimSuffix(lines, "\n"), "\n") {
			if colour := entryColours[e.Kind]; colour != "" {
				line = p.paint(colour, line)
			}
			p.WriteString(line + "\n")
		}
	}
	if len(t.Changes) == 0 {
		p.paragraph("", "No change of the count was seen.")
	}
	writeNotes(p, t.Notes)
}

func writeNotes(p *page, notes []string) {
	if len(notes) > 0 {
		p.WriteByte('\n')
	}
	for _, note := range notes {
		p.paragraph("", note)
	}
}

func (r Timelines) writeReplay(p *page, t *timeline.Timeline) {
	if t.Replay == nil {
		return
	}
	if isReplayed(t) {
		current, overlay := t.Replay.Current, t.Replay.Overlay
		both := slices.Concat(current.Curve, overlay.Curve).Range()
		r.writeCharts(p, t.Interval, []textChart{
			podsChart("pods, replayed under today's settings", current.Curve, both),
			podsChart("pods, replayed under the overlay", overlay.Curve, both),
		})
		p.WriteByte('\n')
		lines := inColumns([][]string{
			slices.Concat([]string{""}, replayColumns),
			slices.Concat([]string{"today"}, outcomeCells(current)),
			slices.Concat([]string{"overlay"}, outcomeCells(overlay)),
		})
		p.WriteString(strings.Join(lines, "\n") + "\n")
		writeNotes(p, []string{replayLegend})
	}
	writeNotes(p, t.Replay.Limits)
}

// namedRows writes rows that start with a name. A name that leaves too little room gets a line of its own.
type namedRows struct {
	page  *page
	width int
}

// newNamedRows sizes the column of names, so that some room is left for the rest of each row.
func newNamedRows(p *page, heading string, timelines []*timeline.Timeline, room int) namedRows {
	rows := namedRows{page: p, width: len(heading)}
	for _, t := range timelines {
		if width := utf8.RuneCountInString(Printable(nameOf(t))); width+len("  ")+room <= p.Width {
			rows.width = max(rows.width, width)
		}
	}
	return rows
}

// start returns the first column of a row.
func (n namedRows) start(name string) string {
	name = Printable(name)
	if utf8.RuneCountInString(name) > n.width {
		n.page.WriteString(name + "\n")
		name = ""
	}
	return fmt.Sprintf("%-*s  ", n.width, name)
}

// writeRows gives each autoscaler a row. A summary that is too long for the line goes on below.
func (r Timelines) writeRows(p *page) {
	podsWidth := len("PODS")
	for _, t := range r.All {
		podsWidth = max(podsWidth, len(rangeOf(t.Pods)))
	}
	const leastForSummary = 26
	names := newNamedRows(p, "AUTOSCALER", r.All, podsWidth+barsWidth+leastForSummary)
	row := func(name, pods, curve, summary string) {
		lead := names.start(name) + fmt.Sprintf("%-*s  %-*s  ", podsWidth, pods, barsWidth, curve)
		p.WriteString(Paragraph(lead, summary, p.Width))
	}
	p.paragraph("", r.span(r.Interval))
	p.WriteByte('\n')
	row("AUTOSCALER", "PODS", "", "WHAT HAPPENED")
	for _, t := range r.All {
		row(nameOf(t), rangeOf(t.Pods), bars(t.Pods, barsScale(t)), summaryOf(t))
	}

	notes := sharedNotes(r.All, func(t *timeline.Timeline) []string { return t.Notes })
	writeNotes(p, append(notes, "Name one autoscaler to see each change and its cause."))
}

// writeReplayRows gives two rows to each autoscaler that the overlay changes.
func (r Timelines) writeReplayRows(p *page) {
	if r.All[0].Replay == nil {
		return
	}
	changed := slices.DeleteFunc(slices.Clone(r.All), func(t *timeline.Timeline) bool { return !t.Replay.IsChanged })
	if len(changed) == 0 {
		writeNotes(p, []string{"The overlay changes none of these autoscalers."})
		return
	}
	rows := [][]string{slices.Concat([]string{"", ""}, replayColumns)}
	labels := []string{"REPLAYED"}
	for _, t := range changed {
		if !isReplayed(t) {
			continue
		}
		current, overlay := t.Replay.Current, t.Replay.Overlay
		both := slices.Concat(current.Curve, overlay.Curve).Range()
		labels = append(labels, nameOf(t), "")
		rows = append(rows,
			slices.Concat([]string{"today", bars(current.Curve, both)}, outcomeCells(current)),
			slices.Concat([]string{"overlay", bars(overlay.Curve, both)}, outcomeCells(overlay)))
	}
	if len(rows) > 1 {
		p.WriteByte('\n')
		lines := inColumns(rows)
		names := newNamedRows(p, labels[0], changed, utf8.RuneCountInString(lines[0]))
		for i, line := range lines {
			lead := names.start(labels[i])
			p.WriteString(lead + line + "\n")
		}
		writeNotes(p, []string{replayLegend})
	}
	writeNotes(p, sharedNotes(changed, func(t *timeline.Timeline) []string { return t.Replay.Limits }))
}

// sharedNotes gives each note of some timelines once, with the autoscalers that it is about unless that is all of them.
func sharedNotes(timelines []*timeline.Timeline, notesOf func(*timeline.Timeline) []string) (notes []string) {
	names := map[string][]string{}
	for _, t := range timelines {
		for _, note := range notesOf(t) {
			if names[note] == nil {
				notes = append(notes, note)
			}
			names[note] = append(names[note], nameOf(t))
		}
	}
	for i, note := range notes {
		if len(names[note]) < len(timelines) {
			notes[i] = strings.Join(shorten(names[note]), ", ") + ": " + note
		}
	}
	return notes
}

// inColumns returns a line for each row.
func inColumns(rows [][]string) []string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t")) // A builder takes every write.
	}
	_ = table.Flush()
	return strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
}
