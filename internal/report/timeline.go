package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpafix/hpafix/internal/timeline"
)

// Timelines is a run of timeline.
type Timelines struct {
	// Interval is the one that was asked for. Text and HTML give times in the zone of its ends.
	timeline.Interval
	// All has the worst first.
	All []*timeline.Timeline
	// Warnings are whole sentences on the data.
	Warnings []string
}

// TimelineFormats are the formats of Timelines.
var TimelineFormats = []string{"text", "json", "html"}

// Render writes the timelines in one of the TimelineFormats.
func (r Timelines) Render(format string, style Style) ([]byte, error) {
	switch format {
	case "json":
		return r.json()
	case "html":
		return r.html()
	}
	return r.text(style), nil
}

// clock writes a time of day, with the date if the timelines span a day or more.
func (r Timelines) clock(at time.Time) string {
	at = at.In(r.To.Location())
	if r.Length() >= 24*time.Hour {
		return at.Format("Jan 02 15:04")
	}
	return at.Format("15:04")
}

// span writes an interval with its dates and its zone.
func (r Timelines) span(i timeline.Interval) string {
	const layout = "2006-01-02 15:04"
	zone := r.To.Location()
	return i.From.In(zone).Format(layout) + " to " + i.To.In(zone).Format(layout+" MST")
}

// ticks returns at most some round times within an interval.
func (r Timelines) ticks(i timeline.Interval, most int) (times []time.Time) {
	const day = 24 * time.Hour
	var step time.Duration
	for _, minutes := range []time.Duration{1, 2, 5, 10, 15, 30, 60, 2 * 60, 3 * 60, 6 * 60, 12 * 60} {
		step = minutes * time.Minute
		if i.Length()/step < time.Duration(most) {
			break
		}
		step = (i.Length()/time.Duration(most)/day + 1) * day
	}
	year, month, date := i.From.In(r.To.Location()).Date()
	for at := time.Date(year, month, date, 0, 0, 0, 0, r.To.Location()); !at.After(i.To); at = at.Add(step) {
		if !at.Before(i.From) {
			times = append(times, at)
		}
	}
	return times
}

// A timelineEntry is one line of an autoscaler's story: a change, a period or a gap.
type timelineEntry struct {
	At time.Time
	// Counts is set for a change, such as "3 → 10".
	Counts string
	Text   string
	// Kind is the change's cause, the period's state, or "gap".
	Kind string
}

const gapKind = "gap"

// entriesOf returns an autoscaler's story in the order of time.
func entriesOf(t *timeline.Timeline) (entries []timelineEntry) {
	for _, c := range t.Changes {
		from := fmt.Sprint(c.From)
		if c.From == timeline.UnknownCount {
			from = "?"
		}
		counts := fmt.Sprintf("%s → %d", from, c.To)
		entries = append(entries, timelineEntry{c.Time, counts, tellChange(c), string(c.Cause)})
	}
	for _, p := range t.Periods {
		entries = append(entries, timelineEntry{At: p.From, Text: tellPeriod(p, t.To), Kind: string(p.State)})
	}
	for _, gap := range t.Gaps {
		text := "no data for " + timeline.Brief(gap.Length())
		entries = append(entries, timelineEntry{At: gap.From, Text: text, Kind: gapKind})
	}
	slices.SortStableFunc(entries, func(a, b timelineEntry) int { return a.At.Compare(b.At) })
	return entries
}

func tellChange(c timeline.Change) string {
	text := c.Why
	if c.Rollout {
		text += ", during a rollout"
	}
	if took := c.Until.Sub(c.Time); took >= 2*time.Minute {
		text += fmt.Sprintf(" (in steps over %s)", timeline.Brief(took))
	}
	return text
}

var stateWords = map[timeline.State]string{timeline.AtMaximum: "at the maximum", timeline.NoMetric: "without a metric"}

func tellPeriod(p timeline.Period, end time.Time) string {
	if p.Length() < time.Second {
		return stateWords[p.State] + " now"
	}
	text := stateWords[p.State] + " for " + timeline.Brief(p.Length())
	if p.To.Equal(end) {
		text += " so far"
	}
	if p.Detail != "" {
		text += ", " + p.Detail
	}
	return text
}

// summaryOf says in a few words what happened to an autoscaler, the worst first.
func summaryOf(t *timeline.Timeline) string {
	var parts []string
	for _, state := range []timeline.State{timeline.NoMetric, timeline.AtMaximum} {
		if total := t.TimeIn(state); total > 0 {
			parts = append(parts, timeline.Brief(total)+" "+stateWords[state])
		}
	}
	changes := counted(len(t.Changes), "change", "changes")
	if count := t.ChangesBy(timeline.ByOtherWriter); count > 0 {
		changes += fmt.Sprintf(", %d not by the HPA", count)
	}
	parts = append(parts, changes)

	var unseen time.Duration
	for _, gap := range t.Gaps {
		unseen += gap.Length()
	}
	if unseen > 0 {
		parts = append(parts, timeline.Brief(unseen)+" no data")
	}
	if t.Source == timeline.FromEvents {
		parts = append(parts, "from events")
	}
	return strings.Join(parts, ", ")
}

func nameOf(t *timeline.Timeline) string { return t.Autoscaler.Namespace + "/" + t.Autoscaler.Name }

// barsScale leaves room above the pods, so that only an autoscaler at its maximum fills the line.
func barsScale(t *timeline.Timeline) timeline.Range {
	scale := t.Pods.Range()
	scale.High = max(scale.High, min(float64(t.Autoscaler.Settings().Max), 2*scale.High))
	return scale
}

// rangeOf writes the fewest and the most pods of a curve.
func rangeOf(pods timeline.Curve) string {
	switch seen := pods.Range(); {
	case seen.IsGap():
		return "?"
	case seen.Low == seen.High:
		return fmt.Sprintf("%.0f", seen.Low)
	default:
		return fmt.Sprintf("%.0f-%.0f", seen.Low, seen.High)
	}
}

// replayColumns heads the figures of outcomeCells.
var replayColumns = []string{"PODS", "CORES", "SHORT", "RESCALES"}

// replayLegend explains replayColumns.
const replayLegend = "Pods and reserved cores are means. Short is the time in which the load exceeds what the " +
	"ready pods request, or for a custom metric today's target."

func outcomeCells(o *timeline.Outcome) []string {
	return []string{
		fmt.Sprintf("%.1f", o.Pods), fmt.Sprintf("%.2f", o.Cores), fmt.Sprintf("%.1f%%", 100*o.Short),
		fmt.Sprint(o.Rescales),
	}
}

// isReplayed reports whether a timeline has both outcomes of a what-if.
func isReplayed(t *timeline.Timeline) bool { return t.Replay != nil && t.Replay.Current != nil }
