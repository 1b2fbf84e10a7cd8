package suggest

import (
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hpafix/hpafix/internal/scaling"
)

// split shares a pod's request among the containers that can be sized, by index, in proportion to their use.
func (s *Suggestion) split(request float64) map[int]resource.Quantity {
	var totalWeight, sizableWeight float64
	for _, c := range s.counted() {
		totalWeight += s.weight(c)
		if !s.isFixed(c) {
			sizableWeight += s.weight(c)
		}
	}
	// The sizable containers make up for a fixed request that is too small, and lose nothing to one that is too large.
	fixed := s.requestOf(s.isFixed)
	sizable := min(max(request*sizableWeight/totalWeight, request-fixed), s.largest()-fixed)
	amounts, total := s.share(sizable/sizableWeight, math.Ceil)
	if total+fixed > s.largest() {
		amounts, _ = s.share(sizable/sizableWeight, math.Floor)
	}
	return amounts
}

func (s *Suggestion) weight(c container) float64 {
	const least = 1e-9 // so that containers that use nothing share alike
	if s.Metric.Name == scaling.Memory {
		return max(s.loads[c.Name].TrustedPeak(), least)
	}
	return max(s.loads[c.Name].Mean, least)
}

// share gives each container a multiple of its use, within its limit.
func (s *Suggestion) share(factor float64, round func(float64) float64) (_ map[int]resource.Quantity, total float64) {
	amounts := map[int]resource.Quantity{}
	name := s.Metric.Name
	for _, c := range slices.DeleteFunc(s.counted(), s.isFixed) {
		amount := rounded(name, factor*s.weight(c), round)
		limit, limited := c.resources.Limit(c.Container)
		// Use must be able to pass the threshold by the tolerance, or it never scales up.
		most := limit.AsApproximateFloat64() / max(s.target*s.settings.GrowsAbove()*1.01, 1)
		if limited && amount.AsApproximateFloat64() > most {
			amount = limit
			if most < limit.AsApproximateFloat64() {
				amount = inUnits(name, math.Floor(most/unitOf(name)))
			}
		}
		amounts[c.Index] = amount
		total += amount.AsApproximateFloat64()
	}
	return amounts, total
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

// rounded keeps two digits, and gives even an idle container 10m or 10Mi.
func rounded(name string, amount float64, round func(float64) float64) resource.Quantity {
	units := max(amount/unitOf(name), 10)
	step := math.Pow(10, math.Floor(math.Log10(units))-1)
	return inUnits(name, round(math.Round(units/step*1e6)/1e6)*step)
}
