package timeline

import (
	"math"
	"time"
)

// slots is how many equal parts of time a curve has. It bounds the memory and the size of a page.
const slots = 720

// A Range is the lowest and the highest value in one part of time. Both are NaN where there is no data.
type Range struct{ Low, High float64 }

// IsGap reports whether there is no data.
func (r Range) IsGap() bool { return math.IsNaN(r.Low) }

var gap = Range{math.NaN(), math.NaN()}

// merge returns the range that holds both.
func (r Range) merge(other Range) Range {
	switch {
	case r.IsGap():
		return other
	case other.IsGap():
		return r
	}
	return Range{min(r.Low, other.Low), max(r.High, other.High)}
}

// A Curve is a value over equal parts of a timeline's interval. Each part keeps its extremes, so that no short dip or
// spike is lost.
type Curve []Range

func newCurve() Curve {
	curve := make(Curve, slots)
	for i := range curve {
		curve[i] = gap
	}
	return curve
}

// hold records that a value was in force for a part of the whole interval.
func (c Curve) hold(whole, part Interval, value float64) {
	if part.To.Before(whole.From) {
		return
	}
	slot := func(at time.Time) float64 { return slots * float64(at.Sub(whole.From)) / float64(whole.Length()) }
	first := min(max(int(slot(part.From)), 0), slots-1)
	last := min(max(int(slot(part.To))-1, first), slots-1)
	for i := first; i <= last; i++ {
		c[i] = c[i].merge(Range{value, value})
	}
}

// Range returns the extremes of the whole curve.
func (c Curve) Range() Range {
	all := gap
	for _, r := range c {
		all = all.merge(r)
	}
	return all
}

// gaps returns the times without data that last over a minute.
func (c Curve) gaps(whole Interval) (gaps []Interval) {
	timeOf := func(slot int) time.Time { return whole.From.Add(whole.Length() / slots * time.Duration(slot)) }
	for first := 0; first < len(c); first++ {
		end := first
		for end < len(c) && c[end].IsGap() {
			end++
		}
		if blank := (Interval{timeOf(first), timeOf(end)}); blank.Length() > time.Minute {
			gaps = append(gaps, blank)
		}
		first = end
	}
	return gaps
}

// A ReadingCurve is one metric over time.
type ReadingCurve struct {
	Metric          Metric
	Reading, Target Curve
}
