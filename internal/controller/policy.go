package controller

import (
	"math"
	"slices"
	"time"
)

// limit returns a wanted count, as far as the policies let the count move now.
func (c *Controller) limit(now time.Duration, count, wanted int64) int64 {
	switch {
	case wanted == count: // Most syncs end here, which saves the time for the policies.
		return count
	case !c.HasBehavior:
		return min(wanted, max(2*count, 4))
	case wanted > count:
		return min(wanted, count+c.allowance(now, count, c.Up, Policy.mayAdd))
	default:
		return max(wanted, count-c.allowance(now, count, c.Down, Policy.mayRemove))
	}
}

// allowance returns by how many pods the policies of one direction let the count move.
func (c *Controller) allowance(
	now time.Duration, count int64, rules Rules, allows func(p Policy, start, count int64) int64,
) int64 {
	if rules.IsDisabled() {
		return 0
	}
	var most int64
	least := int64(math.MaxInt32)
	for _, policy := range rules.Policies {
		// A policy counts from the start of its period, so it may undo a recent change and go further.
		start := count - c.added.within(now, policy.Period) + c.removed.within(now, policy.Period)
		pods := max(allows(policy, start, count), 0)
		most = max(most, pods)
		least = min(least, pods)
	}
	if rules.Select == MinChange {
		return least
	}
	return most
}

// mayAdd returns how many pods a count may gain, given the count at the start of the period.
func (p Policy) mayAdd(start, count int64) int64 {
	if p.IsPercent {
		return roundUp(float64(start)*(1+float64(p.Value)/100)) - count
	}
	return start + p.Value - count
}

// mayRemove returns how many pods a count may lose, given the count at the start of the period.
func (p Policy) mayRemove(start, count int64) int64 {
	if p.IsPercent {
		return count - int64(float64(start)*(1-float64(p.Value)/100))
	}
	return count - (start - p.Value)
}

// changes are the controller's changes of the count in one direction.
type changes []podsAtTime

// record overwrites a change that is too old for this direction's policies. The controller does the same, although
// a policy of the other direction may have a longer period and then misses that change.
func (c *changes) record(now time.Duration, pods int64, longestPeriod time.Duration) {
	for i, old := range slices.Backward(*c) {
		if now-old.at >= longestPeriod {
			(*c)[i] = podsAtTime{now, pods}
			return
		}
	}
	*c = append(*c, podsAtTime{now, pods})
}

// within adds up the changes that are younger than a period.
func (c changes) within(now, period time.Duration) (pods int64) {
	for _, change := range c {
		if now-change.at < period {
			pods += change.pods
		}
	}
	return pods
}
