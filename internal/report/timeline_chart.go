package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/guptarohit/asciigraph"

	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/timeline"
)

// An axis divides a range into equal steps of a round size.
type axis struct {
	low, step float64
	steps     int
}

func (a axis) high() float64 { return a.low + a.step*float64(a.steps) }

// axisFor returns the axis with the smallest steps that holds a range in at most some steps. A step is a round multiple
// of unit, and with isWhole at least one unit.
func axisFor(r timeline.Range, most int, unit float64, isWhole bool) axis {
	if r.IsGap() {
		return axis{step: unit, steps: 1}
	}
	power := math.Pow(10, math.Floor(math.Log10(max(r.High-r.Low, unit/1000)/unit/float64(most))))
	if isWhole {
		power = max(power, 1)
	}
	for ; ; power *= 10 {
		for _, multiple := range []float64{1, 2, 5} {
			step := unit * power * multiple
			first := math.Floor(r.Low / step)
			if steps := int(math.Ceil(r.High/step) - first); steps <= most {
				return axis{low: first * step, step: step, steps: max(steps, 1)}
			}
		}
	}
}

// readingAxis starts at zero, and has the target too.
func readingAxis(c timeline.ReadingCurve, most int) axis {
	all := slices.Concat(c.Reading, c.Target, timeline.Curve{{Low: 0, High: 0}}).Range()
	unit := 1.0
	if c.Metric.IsBytes() {
		unit = scaling.Mebibyte
	}
	return axisFor(all, most, unit, c.Metric.TargetType == scaling.Utilization)
}

// A textChart is a curve to draw on a terminal.
type textChart struct {
	title  string
	curve  timeline.Curve
	axis   axis
	format func(float64) string
}

func formatPods(count float64) string { return fmt.Sprintf("%.0f", count) }

func podsChart(title string, curve timeline.Curve, scale timeline.Range) textChart {
	return textChart{title, curve, axisFor(scale, 8, 1, true), formatPods}
}

func readingChart(c timeline.ReadingCurve) textChart {
	return textChart{c.Metric.String(), c.Reading, readingAxis(c, 6), c.Metric.Format}
}

// writeCharts draws some charts over one axis of time.
func (r Timelines) writeCharts(p *page, whole timeline.Interval, charts []textChart) {
	labelWidth := len("100%") // So most charts line up, also those of another call.
	for _, c := range charts {
		for step := range c.axis.steps + 1 {
			labelWidth = max(labelWidth, len(c.format(c.axis.low+c.axis.step*float64(step))))
		}
	}
	// asciigraph puts a space on each side of a label, and draws the first column on the axis.
	margin := labelWidth + 2
	columns := max(p.Width-margin-1, 20)
	for _, c := range charts {
		p.WriteString("\n" + p.paint(bold, c.title) + "\n")
		plot := asciigraph.Plot(columnsOf(c.curve, columns),
			asciigraph.LowerBound(c.axis.low), asciigraph.UpperBound(c.axis.high()), asciigraph.Height(c.axis.steps),
			asciigraph.YAxisValueFormatter(func(value float64) string {
				return fmt.Sprintf("%*s", labelWidth, c.format(value))
			}))
		p.WriteString(plot + "\n")
	}
	p.WriteString(strings.Repeat(" ", margin) + r.timeAxis(whole, columns) + "\n")
}

// timeAxis writes round times, each starting at its own column.
func (r Timelines) timeAxis(whole timeline.Interval, columns int) string {
	labelWidth := utf8.RuneCountInString(r.clock(whole.To))
	var line string
	for _, at := range r.ticks(whole, max(columns/(labelWidth+5), 1)) {
		column := int(float64(columns) * float64(at.Sub(whole.From)) / float64(whole.Length()))
		if column >= len(line) && column+labelWidth <= columns {
			line += strings.Repeat(" ", column-len(line)) + r.clock(at)
		}
	}
	return line
}

// columnsOf gives each column one value, or NaN for a gap. Where a column holds several, it takes the one furthest from
// the column before, so that a short dip or spike shows.
func columnsOf(curve timeline.Curve, columns int) []float64 {
	values := make([]float64, columns)
	previous := math.NaN()
	for i := range values {
		r := curve[i*len(curve)/columns : max((i+1)*len(curve)/columns, i*len(curve)/columns+1)].Range()
		values[i] = r.High
		if previous-r.Low > r.High-previous {
			values[i] = r.Low
		}
		previous = values[i]
	}
	return values
}

// barsWidth is the number of columns that bars draws.
const barsWidth = 16

// bars draws a curve on one line, from zero to the top of a scale. A gap is blank.
func bars(curve timeline.Curve, scale timeline.Range) string {
	heights := []rune("▁▂▃▄▅▆▇█")
	var line strings.Builder
	for _, value := range columnsOf(curve, barsWidth) {
		if math.IsNaN(value) {
			line.WriteByte(' ')
			continue
		}
		share := value / max(scale.High, 1)
		line.WriteRune(heights[int(math.Round(share*float64(len(heights)-1)))])
	}
	return line.String()
}
