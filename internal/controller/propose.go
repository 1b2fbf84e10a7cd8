package controller

import "math"

// A Kind says how the controller turns a metric's reading into a count.
type Kind int

const (
	// PerPod is a mean over the running pods, whether or not they are ready: memory, and metrics of type Pods.
	PerPod Kind = iota
	// CPU is a mean that leaves out the pods that are not ready or have only just become so.
	CPU
	// Total is an Object or External metric with an AverageValue target. The state of the pods plays no part.
	Total
	// Value is an Object or External metric with a Value target. Its ratio to the target multiplies the ready pods.
	Value
)

// A Metric is what the controller needs to know of one entry of spec.metrics.
type Metric struct {
	Kind Kind
	// Target is in the metric's own unit, or with IsUtilization in percent of the request.
	Target        float64
	IsUtilization bool
}

// A Reading is one metric's value at one sync.
type Reading struct {
	Metric
	// Value has the unit of the target. For PerPod and CPU it is the mean over the pods that the metric reads.
	Value  float64
	Failed bool
}

// Pods counts a workload's pods by their state. Each pod is in one field.
type Pods struct {
	Ready int64
	// Settling pods are ready, but their cpu was measured partly before that.
	Settling int64
	// Unready pods run and give readings.
	Unready int64
	Pending int64
	// Missing pods run and give no reading. They are taken to be unready too.
	Missing int64
}

// Serving returns how many pods pass their readiness probe.
func (p Pods) Serving() int64 { return p.Ready + p.Settling }

// Total returns how many pods there are.
func (p Pods) Total() int64 { return p.Ready + p.Settling + p.Unready + p.Pending + p.Missing }

// read returns how many pods give a reading that a metric of this kind uses.
func (p *Pods) read(kind Kind) int64 {
	if kind == CPU {
		return p.Ready
	}
	return p.Ready + p.Settling + p.Unready
}

// Propose returns the count that one metric asks for, before any bound, window or policy. count is the
// workload's spec.replicas. It returns false if the controller cannot compute the metric.
func (s *Settings) Propose(count int64, pods Pods, r Reading) (int64, bool) {
	return s.propose(count, &pods, &r)
}

// propose takes pointers, as does all that runs at each sync: copies of these structs would double a replay's time.
func (s *Settings) propose(count int64, pods *Pods, r *Reading) (int64, bool) {
	if r.Failed || r.Target <= 0 {
		return 0, false
	}
	switch r.Kind {
	case Total:
		value := thousandths(r.Value)
		target := thousandths(r.Target)
		if s.tolerates(value / (target * float64(pods.Total()))) {
			return pods.Total(), true
		}
		return roundUp(value / target), true
	case Value:
		ratio := thousandths(r.Value) / thousandths(r.Target)
		if pods.Total() == 0 && !s.tolerates(ratio) {
			return 0, false
		}
		return s.scale(count, pods.Serving(), ratio), true
	}
	if pods.read(r.Kind) == 0 {
		return 0, false
	}
	return s.proposeFromMean(count, pods, r), true
}

// proposeFromMean is cautious about the pods that the mean leaves out: it assumes for them whatever makes the change
// smaller.
func (s *Settings) proposeFromMean(count int64, pods *Pods, r *Reading) int64 {
	read := pods.read(r.Kind)
	ratio := r.ratioOf(r.Value)

	assumed := read
	sum := r.Value * float64(read)
	switch {
	case ratio > 1: // Every pod that was not read counts as idle.
		assumed = pods.Total()
	case ratio < 1: // A pod without a reading counts as busy, and one that is not ready is left out.
		assumed += pods.Missing
		sum += float64(pods.Missing) * r.busy()
	}
	if assumed == read {
		return s.scale(count, read, ratio)
	}

	cautious := r.ratioOf(sum / float64(assumed))
	if (ratio > 1) != (cautious > 1) {
		return count
	}
	proposed := s.scale(count, assumed, cautious)
	if ratio > 1 {
		return max(proposed, count)
	}
	return min(proposed, count)
}

// scale multiplies some pods by a ratio, or keeps the count if the ratio is within the tolerance.
func (s *Settings) scale(count, pods int64, ratio float64) int64 {
	if s.tolerates(ratio) {
		return count
	}
	return roundUp(ratio * float64(pods))
}

func (s *Settings) tolerates(ratio float64) bool {
	return 1-s.Down.Tolerance <= ratio && ratio <= s.GrowsAbove()
}

// roundingError keeps a float that stands for a whole number from being rounded to the next.
const roundingError = 1e-6

// thousandths returns a quantity as the controller reads it: in whole thousandths, rounded up.
func thousandths(quantity float64) float64 { return math.Ceil(quantity*1000 - roundingError) }

// ratioOf divides a mean by the target. The controller cuts the mean to a whole percent or thousandth first.
func (m *Metric) ratioOf(mean float64) float64 {
	if m.IsUtilization {
		return math.Floor(mean+roundingError) / m.Target
	}
	return math.Floor(mean*1000+roundingError) / thousandths(m.Target)
}

// busy returns the reading that the controller assumes for a pod without one, before it scales down.
func (m *Metric) busy() float64 {
	if m.IsUtilization {
		return max(m.Target, 100)
	}
	return m.Target
}

func roundUp(pods float64) int64 {
	if pods > math.MaxInt32 {
		return math.MaxInt32
	}
	return int64(math.Ceil(pods))
}
