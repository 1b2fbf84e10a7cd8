package scaling

import (
	"math"
	"time"

	"github.com/hpafix/hpafix/internal/manifest"
)

// ToleranceFrom is the first minor version of Kubernetes that keeps an HPA's tolerance by default.
const ToleranceFrom = 35

// A Controller is the HPA controller's arithmetic for one autoscaler. A ratio is a reading divided by its target.
type Controller struct {
	// Min is at least 1: what takes a workload to 0 and back is not arithmetic.
	Min, Max int64
	Up, Down Direction
}

// A Direction is how the count may move one way.
type Direction struct {
	// Value is behavior.scaleUp or scaleDown.
	manifest.Value
	// Tolerance is the fraction by which a reading may miss the target before the count moves.
	Tolerance float64
	// Window is how long the controller waits for a reading to last.
	Window   time.Duration
	Disabled bool
}

// Controller assumes the cluster's default tolerance and window, which no object tells.
func (a *Autoscaler) Controller() Controller {
	direction := func(name string, window time.Duration) Direction {
		rules := a.Behavior().Get(name)
		d := Direction{rules, 0.1, window, rules.Get("selectPolicy").Str() == "Disabled"}
		if stated, ok := Quantity(rules.Get("tolerance")); ok && a.release.Version.Minor >= ToleranceFrom {
			d.Tolerance = stated.AsApproximateFloat64()
		}
		if seconds, ok := rules.Get("stabilizationWindowSeconds").Int(); ok {
			d.Window = time.Duration(seconds) * time.Second
		}
		return d
	}
	least, most := a.Bounds()
	floor := max(least.Count, 1)
	return Controller{floor, max(most.Count, floor), direction("scaleUp", 0), direction("scaleDown", 5*time.Minute)}
}

// GrowsAbove returns the ratio that a reading must pass to add a pod.
func (c Controller) GrowsAbove() float64 { return 1 + c.Up.Tolerance }

// ShrinksAt returns the ratio at or below which a count loses a pod. The controller rounds up, so it takes a
// pod away only if the others would stay under the target.
func (c Controller) ShrinksAt(count int64) float64 {
	return min(float64(count-1)/float64(count), 1-c.Down.Tolerance-1e-6)
}

// Wants returns the count that one metric asks for, before any bound, when all pods are ready.
func (c Controller) Wants(count int64, ratio float64) int64 {
	if 1-c.Down.Tolerance <= ratio && ratio <= c.GrowsAbove() {
		return count
	}
	return int64(math.Ceil(min(ratio*float64(count), math.MaxInt32) - 1e-9))
}

// WantsOf is Wants for a reading of the ready pods alone. The others count as idle, but only against growing.
func (c Controller) WantsOf(count, ready int64, ratio float64) int64 {
	if ready >= count || ratio <= 1 {
		return c.Wants(count, ratio)
	}
	return max(count, c.Wants(count, ratio*float64(ready)/float64(count)))
}

// Bound keeps a count within the range.
func (c Controller) Bound(count int64) int64 { return min(max(count, c.Min), c.Max) }

// RestsAt returns the count at which the controller comes to rest, from another. ratioAt gives the
// highest ratio among the metrics at a count.
func (c Controller) RestsAt(count int64, ratioAt func(count int64) float64) int64 {
	count = c.Bound(count)
	for range min(c.Max, 1000) {
		next := c.Bound(c.Wants(count, ratioAt(count)))
		if isBanned := next > count && c.Up.Disabled || next < count && c.Down.Disabled; next == count || isBanned {
			break
		}
		count = next
	}
	return count
}

// Holds returns the highest count that a reading keeps for ever if more pods do not lower it, as with memory.
func (c Controller) Holds(ratio float64) int64 {
	return c.RestsAt(c.Max, func(int64) float64 { return ratio })
}

// DrainsAt returns the ratio at or below which such a reading lets the count return to the minimum.
func (c Controller) DrainsAt() float64 { return c.ShrinksAt(c.Min + 1) }
