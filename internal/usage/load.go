package usage

import (
	"maps"
	"slices"
	"time"
)

// shortestHistory is the least period that is more than a sample.
const shortestHistory = 12 * time.Hour

// A Load sums up a series. The zero value is one without data.
type Load struct {
	From, To time.Time
	Readings int
	// Covered is the time that has readings, which gaps make less than To minus From.
	Covered time.Duration
	// Quiet, Usual, High and Busy are the 10th, 50th, 75th and 99th percentile.
	Quiet, Usual, High, Busy float64
	// Mean caps each reading at Busy, so that no spike moves it.
	Mean, Peak float64
	// Lasting is the highest use that three of five readings in a row reach.
	Lasting float64
}

// Times returns the times of the readings, in order.
func (s Series) Times() []int64 { return slices.Sorted(maps.Keys(s)) }

// Load sums up the series. step is the time between readings.
func (s Series) Load(step time.Duration) Load {
	times := s.Times()
	if len(times) == 0 {
		return Load{}
	}
	l := Load{
		From: time.UnixMilli(times[0]).UTC(), To: time.UnixMilli(times[len(times)-1]).UTC(),
		Readings: len(times), Covered: time.Duration(len(times)-1) * step,
	}
	uses := make([]float64, len(times))
	for i, at := range times {
		uses[i] = s[at]
	}
	width := min(5, len(uses))
	window := make([]float64, width)
	for i := range len(uses) - width + 1 {
		copy(window, uses[i:])
		slices.Sort(window)
		l.Lasting = max(l.Lasting, window[(width-1)/2])
	}
	slices.Sort(uses)
	last := len(uses) - 1
	l.Quiet = uses[last/10]
	l.Usual = uses[last/2]
	l.High = uses[last*3/4]
	l.Busy = uses[last*99/100]
	l.Peak = uses[last]
	for _, use := range uses {
		l.Mean += min(use, l.Busy) / float64(len(uses))
	}
	return l
}

// IsSample reports whether there is too little to have seen the load rise and fall.
func (l Load) IsSample() bool { return l.Covered < shortestHistory }

// TrustedPeak returns Peak, or Lasting if the peak is over twice that. So brief a spike is likely a false reading.
func (l Load) TrustedPeak() float64 {
	if l.Peak > 2*l.Lasting {
		return l.Lasting
	}
	return l.Peak
}
