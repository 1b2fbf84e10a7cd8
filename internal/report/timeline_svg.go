package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hpafix/hpafix/internal/timeline"
)

// The size of a chart's plot, in the units of its SVG. The template adds the margins for the labels.
const (
	plotWidth  = 900
	plotHeight = 150
)

// An svgChart is the geometry of one chart.
type svgChart struct {
	Title          string
	Times, Amounts []svgLabel
	Bands          []svgBand
	Lines          []svgLine
	// Legend has each kind of band once.
	Legend []svgBand

	whole timeline.Interval
	axis  axis
}

// An svgLabel is a text at a place along one axis.
type svgLabel struct {
	At   float64
	Text string
}

// An svgBand shades a part of the time.
type svgBand struct {
	X, Width     float64
	Label, Class string
}

// An svgLine is a curve as the data of a path.
type svgLine struct{ Label, Class, Path string }

func (r Timelines) newSVGChart(title string, whole timeline.Interval, a axis, format func(float64) string) svgChart {
	c := svgChart{Title: title, whole: whole, axis: a}
	for _, at := range r.ticks(whole, 9) {
		c.Times = append(c.Times, svgLabel{c.x(at), r.clock(at)})
	}
	for step := range a.steps + 1 {
		amount := a.low + a.step*float64(step)
		c.Amounts = append(c.Amounts, svgLabel{c.y(amount), format(amount)})
	}
	return c
}

func (c *svgChart) x(at time.Time) float64 {
	return tenths(plotWidth * max(float64(at.Sub(c.whole.From)), 0) / float64(c.whole.Length()))
}

func (c *svgChart) y(amount float64) float64 {
	return tenths(plotHeight * (c.axis.high() - amount) / (c.axis.high() - c.axis.low))
}

func tenths(x float64) float64 { return math.Round(x*10) / 10 }

// addStates shades the periods and the gaps.
func (c *svgChart) addStates(t *timeline.Timeline) {
	for _, p := range t.Periods {
		c.addBand(p.Interval, stateWords[p.State], string(p.State))
	}
	for _, gap := range t.Gaps {
		c.addBand(gap, "no data", gapKind)
	}
}

func (c *svgChart) addBand(i timeline.Interval, label, class string) {
	band := svgBand{X: c.x(i.From), Width: tenths(max(c.x(i.To)-c.x(i.From), 1)), Label: label, Class: class}
	c.Bands = append(c.Bands, band)
	if !slices.ContainsFunc(c.Legend, func(other svgBand) bool { return other.Class == class }) {
		c.Legend = append(c.Legend, band)
	}
}

// addLine draws some curves under one label. It leaves out those without data, and those above the chart.
func (c *svgChart) addLine(label, class string, curves ...timeline.Curve) {
	var path strings.Builder
	for _, curve := range curves {
		if curve.Range().High <= c.axis.high() {
			c.trace(&path, curve)
		}
	}
	if path.Len() > 0 {
		c.Lines = append(c.Lines, svgLine{label, class, path.String()})
	}
}

// trace writes a curve in steps. Each part of it passes through both of its extremes, and a gap lifts the pen.
func (c *svgChart) trace(path *strings.Builder, curve timeline.Curve) {
	isDrawing := false
	var y float64
	for i, r := range curve {
		x := tenths(plotWidth * float64(i) / float64(len(curve)))
		if r.IsGap() {
			if isDrawing {
				fmt.Fprintf(path, "H%g", x)
			}
			isDrawing = false
			continue
		}
		near, far := c.y(r.Low), c.y(r.High)
		if !isDrawing {
			fmt.Fprintf(path, "M%g %g", x, near)
			y = near
			isDrawing = true
		}
		if math.Abs(far-y) < math.Abs(near-y) {
			near, far = far, near
		}
		for _, next := range []float64{near, far} {
			if next != y {
				fmt.Fprintf(path, "H%gV%g", x, next)
				y = next
			}
		}
	}
	if isDrawing {
		fmt.Fprintf(path, "H%d", plotWidth)
	}
}
