package report

import (
	_ "embed"
	"html/template"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/timeline"
)

//go:embed timeline.html
var timelinePage string

// These types are what the page's template reads.
type (
	pageView struct {
		Span          string
		Warnings      []string
		Autoscalers   []autoscalerView
		ReplayColumns []string
		ReplayLegend  string
	}
	autoscalerView struct {
		Name, Kind, Settings, Pods, Summary string
		Outline                             svgChart
		Charts                              []svgChart
		Entries                             []entryView
		Notes                               []string
		Replay                              *replayView
	}
	entryView struct {
		timelineEntry
		Clock string
	}
	replayView struct {
		// Chart is nil if nothing was replayed.
		Chart            *svgChart
		Current, Overlay []string
		Limits           []string
	}
)

// html writes one page that needs no script and no other file.
func (r Timelines) html() ([]byte, error) {
	view := pageView{
		Span: r.span(r.Interval), Warnings: r.Warnings, ReplayColumns: replayColumns, ReplayLegend: replayLegend,
	}
	for _, t := range r.All {
		view.Autoscalers = append(view.Autoscalers, r.viewOf(t))
	}
	parsed, err := template.New("timeline").Parse(timelinePage)
	if err != nil {
		return nil, err
	}
	var out strings.Builder
	if err := parsed.Execute(&out, view); err != nil {
		return nil, err
	}
	// The template escapes markup, but lets control characters through.
	lines := strings.Split(out.String(), "\n")
	for i, line := range lines {
		lines[i] = Printable(line)
	}
	return []byte(strings.Join(lines, "\n")), nil
}

func (r Timelines) viewOf(t *timeline.Timeline) autoscalerView {
	view := autoscalerView{
		Name: nameOf(t), Kind: t.Autoscaler.Kind, Settings: t.Settings, Pods: rangeOf(t.Pods), Summary: summaryOf(t),
		Notes: t.Notes,
	}
	scale := podsAxis(t.Pods, t.Max)
	if t.Max.Range().High > 3*t.Pods.Range().High { // A maximum that was never near would flatten the curve.
		scale = podsAxis(t.Pods)
	}
	pods := r.newSVGChart("Pods", t.Interval, scale, formatPods)
	pods.addStates(t)
	pods.addLine("bounds", "bound", t.Min, t.Max)
	pods.addLine("pods", "count", t.Pods)
	view.Charts = append(view.Charts, pods)

	view.Outline = r.newSVGChart("Pods", t.Interval, podsAxis(t.Pods), formatPods)
	view.Outline.addLine("pods", "count", t.Pods)

	for _, c := range t.Readings {
		reading := r.newSVGChart(c.Metric.String(), t.Interval, readingAxis(c, 5), c.Metric.Format)
		reading.addStates(t)
		reading.addLine("target", "bound", c.Target)
		reading.addLine("reading", "reading", c.Reading)
		view.Charts = append(view.Charts, reading)
	}
	for _, e := range entriesOf(t) {
		view.Entries = append(view.Entries, entryView{e, r.clock(e.At)})
	}
	if t.Replay == nil {
		return view
	}
	// Among several, only those that the overlay changes show their replay.
	if t.Replay.IsChanged || len(r.All) == 1 {
		view.Replay = r.replayViewOf(t)
	}
	return view
}

func (r Timelines) replayViewOf(t *timeline.Timeline) *replayView {
	view := &replayView{Limits: t.Replay.Limits}
	if !isReplayed(t) {
		return view
	}
	current, overlay := t.Replay.Current, t.Replay.Overlay
	chart := r.newSVGChart("Pods, replayed", t.Interval, podsAxis(current.Curve, overlay.Curve), formatPods)
	chart.addLine("today's settings", "count", current.Curve)
	chart.addLine("the overlay", "overlay", overlay.Curve)
	view.Chart = &chart
	view.Current = outcomeCells(current)
	view.Overlay = outcomeCells(overlay)
	return view
}

// podsAxis starts at zero, and holds some curves.
func podsAxis(curves ...timeline.Curve) axis {
	all := slices.Concat(append(curves, timeline.Curve{{Low: 0, High: 0}})...).Range()
	return axisFor(all, 6, 1, true)
}
