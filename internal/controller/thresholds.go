package controller

import (
	"math"
	"time"
)

// This file has what follows from the controller's arithmetic when all pods are ready and a reading lasts.
// A ratio is a reading divided by its target.

// Wants returns the count that a ratio asks for, before any bound.
func (s *Settings) Wants(count int64, ratio float64) int64 { return s.scale(count, count, ratio) }

// GrowsAbove returns the ratio that a reading must pass to add a pod.
func (s *Settings) GrowsAbove() float64 { return 1 + s.Up.Tolerance }

// ShrinksAt returns the ratio at or below which a count loses a pod. The controller rounds up, so it takes a
// pod away only if the others would stay under the target.
func (s *Settings) ShrinksAt(count int64) float64 {
	const justBelow = 1e-6
	return min(float64(count-1)/float64(count), 1-s.Down.Tolerance-justBelow)
}

// DrainsAt returns the ratio at or below which the count returns to the minimum, for a reading that fewer pods do
// not raise.
func (s *Settings) DrainsAt() float64 { return s.ShrinksAt(s.Min + 1) }

// Holds returns the highest count that a reading keeps for ever if more pods do not lower it, as with memory.
func (s *Settings) Holds(ratio float64) int64 {
	count := s.Max
	for {
		next := s.allow(count, s.Wants(count, ratio))
		if next == count {
			return count
		}
		count = next
	}
}

// Expected returns the count that some readings lead to, once no window or policy holds it back any longer.
func (s *Settings) Expected(count int64, pods Pods, readings []Reading) int64 {
	recommended, metric := s.recommend(count, &pods, readings)
	if metric == noIndex {
		return s.Bound(count)
	}
	return s.allow(count, recommended)
}

// allow returns a wanted count as far as the bounds allow it, or the present one if that direction is disabled.
func (s *Settings) allow(count, wanted int64) int64 {
	if wanted > count && s.Up.IsDisabled() {
		return s.Bound(count)
	}
	if wanted < count && s.Down.IsDisabled() {
		return s.Bound(count)
	}
	return s.Bound(wanted)
}

// Reach returns the highest count to which some syncs in a row can take a count, whatever the readings and the bounds.
func (s *Settings) Reach(count int64, syncs int) int64 {
	c := Controller{Settings: *s}
	c.Min = 1
	c.Max = math.MaxInt32
	c.Up.Window = 0
	overload := []Reading{{Metric: Metric{Kind: Total, Target: 1}, Value: math.MaxInt32}}
	for sync := range syncs {
		count = c.Sync(time.Duration(sync)*SyncPeriod, count, Pods{Ready: count}, overload).Count
	}
	return count
}

// LowestAfter returns the lowest count to which some syncs, with a pause between them, can take a count, whatever the
// readings and the bounds.
func (s *Settings) LowestAfter(count int64, syncs int, pause time.Duration) int64 {
	c := Controller{Settings: *s}
	c.Min = 1
	c.Max = count
	c.Down.Window = 0
	idle := []Reading{{Metric: Metric{Kind: Total, Target: 1}}}
	for sync := range syncs {
		count = c.Sync(time.Duration(sync)*pause, count, Pods{Ready: count}, idle).Count
	}
	return count
}
