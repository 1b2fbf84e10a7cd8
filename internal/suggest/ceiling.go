package suggest

import (
	"math"

	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/usage"
)

const (
	// oneThread is what a container is taken to reach, until a reading of manyThreads shows that it can use more.
	oneThread, manyThreads = 0.9, 1.05
)

// A ceiling is where a pod's cpu stops growing with its load, because one container saturates.
type ceiling struct {
	container string
	// own is what that container can use, and ofPod adds the busy use of the others.
	own, ofPod float64
	isLimit    bool
	// isReached is set if the container was seen to run there.
	isReached bool
}

// findCeiling takes the use of the busiest pod, by container. ofPod is infinite if no container has a bound.
func (s *Suggestion) findCeiling(use map[string]usage.Series) ceiling {
	first, fullest := ceiling{ofPod: math.Inf(1)}, 0.0
	var busy, busyOfFirst float64
	for _, c := range s.counted() {
		load, own := use[c.Name].Load(0), ceiling{container: c.Name, own: math.Inf(1)}
		if limit, isLimited := c.resources.Limit(c.Container); isLimited && limit.Sign() > 0 {
			own.own, own.isLimit = limit.AsApproximateFloat64(), true
		}
		if load.Peak <= manyThreads && own.own > oneThread {
			own.own, own.isLimit = oneThread, false
		}
		own.isReached = load.Busy >= 0.95*own.own
		busy += load.Busy
		if load.Busy/own.own > fullest {
			first, fullest, busyOfFirst = own, load.Busy/own.own, load.Busy
		}
	}
	if first.container != "" {
		first.ofPod = first.own + busy - busyOfFirst
	}
	return first
}

// largest returns the highest request of a pod at which it still gets past the controller's tolerance.
func (s *Suggestion) largest() float64 {
	if s.Metric.Name != scaling.CPU {
		return math.Inf(1)
	}
	return 0.99 * s.ceiling.ofPod / (s.target * s.settings.GrowsAbove())
}

func (c ceiling) String() string {
	if c.isLimit {
		return "container " + c.container + " has a limit of " + scaling.Format(scaling.CPU, c.own)
	}
	return "container " + c.container + " was never seen to use more than one core"
}
