package suggest

import (
	"math"

	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/usage"
)

const (
	// oneThread is the cpu that a container is assumed to reach at most, unless it has shown that it can use more.
	oneThread = 0.9
	// manyThreads is the use, in cores, above which a container is known to use more than one thread.
	manyThreads = 1.05
)

// A ceiling is where a pod's cpu stops growing with its load, because one container saturates.
type ceiling struct {
	container string
	// ofContainer is the cpu that the container can use, and ofPod adds the busy use of the others.
	ofContainer, ofPod float64
	// isLimit is set if the container's limit is the cause, rather than a single thread.
	isLimit bool
	// isReached is set if the container was seen to run at the ceiling.
	isReached bool
}

// findCeiling returns the ceiling of the container that comes closest to its own. use is that of the busiest pod,
// by container. ofPod is infinite if no container has a bound.
func (s *Suggestion) findCeiling(use map[string]usage.Series) ceiling {
	closest := ceiling{ofPod: math.Inf(1)}
	var busyOfPod, busyOfClosest, highestShare float64
	for _, c := range s.counted() {
		load := use[c.Name].Load(0)
		own := c.ceiling(load)
		busyOfPod += load.Busy
		if share := load.Busy / own.ofContainer; share > highestShare {
			closest = own
			highestShare = share
			busyOfClosest = load.Busy
		}
	}
	if closest.container != "" {
		closest.ofPod = closest.ofContainer + busyOfPod - busyOfClosest
	}
	return closest
}

// ceiling returns the container's own ceiling, without ofPod.
func (c container) ceiling(load usage.Load) ceiling {
	own := ceiling{container: c.Name, ofContainer: math.Inf(1)}
	if limit, isLimited := c.resources.Limit(c.Container); isLimited && limit.Sign() > 0 {
		own.ofContainer = limit.AsApproximateFloat64()
		own.isLimit = true
	}
	if load.Peak <= manyThreads && own.ofContainer > oneThread {
		own.ofContainer = oneThread
		own.isLimit = false
	}
	own.isReached = load.Busy >= 0.95*own.ofContainer
	return own
}

// largest returns the highest request of a pod at which its use can still exceed the target by the
// controller's tolerance, and so add pods.
func (s *Suggestion) largest() float64 {
	if s.Metric.Name != scaling.CPU {
		return math.Inf(1)
	}
	return 0.99 * s.ceiling.ofPod / (s.target * s.settings.GrowsAbove())
}

func (c ceiling) String() string {
	if c.isLimit {
		return "container " + c.container + " has a limit of " + scaling.Format(scaling.CPU, c.ofContainer)
	}
	return "container " + c.container + " was never seen to use more than one core"
}
