package controller

import "time"

// A Reason says what decided the count at one sync.
type Reason int

const (
	// ByMetric means that the count is the one that the deciding metric asks for.
	ByMetric Reason = iota
	// NoMetric means that the count stays because no metric was computed, or one failed and the others ask for less.
	NoMetric
	// OutOfBounds means that the count was outside the bounds, and was moved to the nearer one without any reading.
	OutOfBounds
	// ByWindow means that a stabilization window holds the count at an earlier recommendation.
	ByWindow
	// ByPolicy means that the count may not move any faster.
	ByPolicy
	// AtMinimum means that the metrics ask for fewer pods than minReplicas.
	AtMinimum
	// AtMaximum means that the metrics ask for more pods than maxReplicas.
	AtMaximum
	// SwitchedOff means that the workload has 0 replicas, which the controller leaves alone.
	SwitchedOff
)

// noIndex stands for a metric's index where none decided.
const noIndex = -1

// A Step is the outcome of one sync.
type Step struct {
	Count  int64
	Reason Reason
	// Metric is the index of the reading that asked for the most pods, or -1. Recommended is what it asked for.
	Metric      int
	Recommended int64
}

// A Controller is the HPA controller at work on one autoscaler. Its Settings may change between syncs.
type Controller struct {
	Settings
	hasSynced bool
	// highest has the recommendations of the scale-down window. lowest has those of the scale-up window, negated.
	highest, lowest window
	// added and removed have the recent changes of the count, which the policies look back on.
	added, removed changes
}

// Sync is one turn of the controller. now is the time since any fixed moment, and count is the workload's
// spec.replicas, which something else may have changed since the last turn.
func (c *Controller) Sync(now time.Duration, count int64, pods Pods, readings []Reading) Step {
	return c.sync(now, count, &pods, readings)
}

func (c *Controller) sync(now time.Duration, count int64, pods *Pods, readings []Reading) Step {
	// The controller records the first count as a recommendation, so a restart removes no pod at once.
	if !c.hasSynced {
		c.hasSynced = true
		c.stabilize(now, count, count)
	}
	step := c.decide(now, count, pods, readings)
	switch {
	case !c.HasBehavior: // No policy looks back on the change.
	case step.Count > count:
		c.added.record(now, step.Count-count, c.Up.LongestPeriod())
	case step.Count < count:
		c.removed.record(now, count-step.Count, c.Down.LongestPeriod())
	}
	return step
}

func (c *Controller) decide(now time.Duration, count int64, pods *Pods, readings []Reading) Step {
	if count == 0 {
		return Step{Reason: SwitchedOff, Metric: noIndex}
	}
	if c.Bound(count) != count {
		return Step{Count: c.Bound(count), Reason: OutOfBounds, Metric: noIndex}
	}
	recommended, metric := c.recommend(count, pods, readings)
	if metric == noIndex {
		return Step{Count: count, Reason: NoMetric, Metric: noIndex}
	}

	stabilized := c.stabilize(now, count, recommended)
	bounded := c.Bound(stabilized)
	step := Step{Count: c.limit(now, count, bounded), Metric: metric, Recommended: recommended}
	switch {
	case step.Count == recommended:
		step.Reason = ByMetric
	case step.Count != bounded:
		step.Reason = ByPolicy
	case step.Count != c.Bound(recommended):
		step.Reason = ByWindow
	case recommended > c.Max:
		step.Reason = AtMaximum
	default:
		step.Reason = AtMinimum
	}
	return step
}

// recommend returns the largest proposal, and the index of its reading. While a metric fails, the others may add
// pods but not remove any.
func (s *Settings) recommend(count int64, pods *Pods, readings []Reading) (recommended int64, metric int) {
	metric = noIndex
	hasFailure := false
	for i := range readings {
		proposed, isComputed := s.propose(count, pods, &readings[i])
		switch {
		case !isComputed:
			hasFailure = true
		case metric == noIndex, proposed > recommended:
			recommended = proposed
			metric = i
		}
	}
	if hasFailure && recommended < count {
		return 0, noIndex
	}
	return recommended, metric
}

// stabilize records a recommendation, and returns the count that the windows let through.
func (c *Controller) stabilize(now time.Duration, count, recommended int64) int64 {
	highest := c.highest.add(now, recommended, c.Down.Window)
	// Without behavior, the highest recommendation even raises the count, so one that someone lowered comes back.
	if !c.HasBehavior {
		return highest
	}
	lowest := -c.lowest.add(now, -recommended, c.Up.Window)
	return min(max(count, lowest), highest)
}

// A podsAtTime is a number of pods at some time.
type podsAtTime struct {
	at   time.Duration
	pods int64
}

// A window finds the highest of the recent numbers. It keeps only those that no later one has reached, so the
// first is the highest.
type window []podsAtTime

// add records a number, and returns the highest that is younger than the window's length.
func (w *window) add(now time.Duration, pods int64, length time.Duration) int64 {
	kept := *w
	for len(kept) > 0 && kept[len(kept)-1].pods <= pods {
		kept = kept[:len(kept)-1]
	}
	for len(kept) > 0 && now-kept[0].at >= length {
		kept = kept[:copy(kept, kept[1:])]
	}
	kept = append(kept, podsAtTime{now, pods})
	*w = kept
	return kept[0].pods
}
