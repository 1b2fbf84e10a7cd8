package suggest

import (
	"slices"

	"github.com/hpafix/hpafix/internal/scaling"
)

// setDemand gives each metric an amount for every sync of the controller. They all follow the times of the metric with
// the most readings, so a gap in those is skipped.
func setDemand(metrics []*Suggestion, syncsPerReading int) {
	times := mostRead(metrics).total.Times()
	for _, s := range metrics {
		s.amounts = make([]float64, len(times))
		amount := s.Usual
		for i, at := range times {
			if use, isRead := s.total[at]; isRead {
				amount = use
			}
			if s.Metric.Name == scaling.Memory {
				amount = min(amount, s.TrustedPeak())
			}
			s.amounts[i] = amount
		}
		s.demand = interpolate(s.amounts, syncsPerReading)
	}
}

// interpolate leads from each amount to the next in some equal steps.
func interpolate(amounts []float64, steps int) []float64 {
	line := make([]float64, 0, len(amounts)*steps)
	previous := amounts[0]
	for _, amount := range amounts {
		for step := range steps {
			line = append(line, previous+(amount-previous)*float64(step+1)/float64(steps))
		}
		previous = amount
	}
	return line
}

// withSpikes returns a copy in which each reading of cpu stands out from its neighbours by half as much again.
func (s *Suggestion) withSpikes() *Suggestion {
	if s.Metric.Name != scaling.CPU {
		return s
	}
	sharper := slices.Clone(s.amounts)
	for i := 1; i < len(sharper)-1; i++ {
		neighbours := (s.amounts[i-1] + s.amounts[i+1]) / 2
		sharper[i] = max(s.amounts[i]+(s.amounts[i]-neighbours)/2, 0)
	}
	spiky := *s
	spiky.demand = interpolate(sharper, len(s.demand)/len(s.amounts))
	return &spiky
}

func mostRead(metrics []*Suggestion) *Suggestion {
	return slices.MaxFunc(metrics, func(s, other *Suggestion) int { return s.Readings - other.Readings })
}
