package sizing

import (
	"math"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hpafix/hpafix/internal/scaling"
)

// split shares a pod's request among its own containers, by index, in proportion to their use and within their limits.
func (s *Suggestion) split(request float64, resources scaling.PodResources) map[int]resource.Quantity {
	containers, weights, sum := s.workload.Counted(s.Metric.Container), map[int]float64{}, 0.0
	for _, c := range containers {
		own := s.use[c.Name].load(0)
		weights[c.Index] = own.Mean
		if s.Metric.Name == scaling.Memory {
			weights[c.Index] = own.trustedPeak()
		}
		sum += weights[c.Index]
	}
	amounts := map[int]resource.Quantity{}
	for _, c := range containers {
		amounts[c.Index] = roundedUp(s.Metric.Name, request*weights[c.Index]/max(sum, math.SmallestNonzeroFloat64))
		limit, limited := resources.Limit(c)
		// Use must be able to pass the threshold by the tolerance, or it never scales up.
		if most := limit.AsApproximateFloat64() / max(s.target*s.controller.GrowsAbove()*1.01, 1); limited &&
			new(amounts[c.Index]).AsApproximateFloat64() > most {
			amounts[c.Index] = limit
			if most < limit.AsApproximateFloat64() {
				amounts[c.Index] = inUnits(s.Metric.Name, math.Floor(most/unitOf(s.Metric.Name)))
			}
		}
	}
	return amounts
}

func unitOf(name string) float64 {
	if name == scaling.Memory {
		return scaling.Mebibyte
	}
	return 0.001
}

func inUnits(name string, units float64) resource.Quantity {
	if name == scaling.Memory {
		return *resource.NewQuantity(int64(units)*scaling.Mebibyte, resource.BinarySI)
	}
	return *resource.NewMilliQuantity(int64(units), resource.DecimalSI)
}

// roundedUp keeps two digits, and gives even an idle container 10m or 10Mi.
func roundedUp(name string, amount float64) resource.Quantity {
	units := max(amount/unitOf(name), 10)
	step := math.Pow(10, math.Floor(math.Log10(units))-1)
	return inUnits(name, math.Ceil(units/step-1e-9)*step)
}
