package sizing

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hpafix/hpafix/internal/scaling"
)

const (
	// headroom is how far the load may outgrow its measured peak.
	headroom = 1.2
	// tolerance is how far the controller lets use pass the target.
	tolerance = 1.1
	// ShortestHistory is the least period that is more than a sample.
	ShortestHistory = 12 * time.Hour
)

// A Suggestion sizes the requests that one Utilization metric divides by.
//
// Under a working HPA each pod's use stays near the threshold, so to measure it
// would only give today's request back. cpu is therefore sized from the total of all pods.
type Suggestion struct {
	Autoscaler *scaling.Autoscaler
	Metric     scaling.Metric
	// Load is the use in order of time: of all pods for cpu, and of the largest pod for memory. It is empty
	// without data.
	Load               []float64
	From, To           time.Time
	Quiet, Usual, Peak float64
	// Requests holds an amount for each container that is to state one.
	Requests map[string]string
	// Threshold is the use of one pod at which the autoscaler is on target, with those requests.
	Threshold float64
	// Serves is set if today's requests do the job, and so are what Requests holds.
	Serves bool
	// Caveats are whole sentences.
	Caveats []string

	workload *scaling.Workload
	use      map[string]Series
	target   float64 // a fraction
}

// Suggest returns a suggestion for each Utilization metric of an autoscaler whose pods can be seen.
func Suggest(a *scaling.Autoscaler, history *History) (suggestions []*Suggestion) {
	w := a.Target().Workload
	for _, m := range a.Metrics() {
		percent, ok := m.Percent()
		if !ok || !m.Measured() || w == nil || w.Template == nil || len(w.Counted(m.Container)) == 0 {
			continue
		}
		s := &Suggestion{
			Autoscaler: a, Metric: m, workload: w, use: history.of(w, m.Name), target: float64(percent) / 100,
		}
		s.measure()
		if len(s.Load) > 0 {
			s.size()
		}
		suggestions = append(suggestions, s)
	}
	return suggestions
}

// injected returns a running pod, and the containers in it that the metric counts and the template lacks.
func (s *Suggestion) injected() (pod *scaling.Workload, injected []scaling.Container) {
	pod = s.workload.OwnPod()
	if pod == nil {
		return nil, nil
	}
	return pod, slices.DeleteFunc(pod.Counted(s.Metric.Container), func(c scaling.Container) bool {
		return len(s.workload.Counted(c.Name)) > 0
	})
}

func (s *Suggestion) measure() {
	total := Series{}
	_, injected := s.injected()
	for _, c := range slices.Concat(s.workload.Counted(s.Metric.Container), injected) {
		for at, use := range s.use[c.Name] {
			total[at] += use
		}
	}
	times := slices.Sorted(maps.Keys(total))
	if len(times) == 0 {
		return
	}
	for _, at := range times {
		s.Load = append(s.Load, total[at])
	}
	sorted := slices.Sorted(slices.Values(s.Load))
	s.From, s.To = time.UnixMilli(times[0]).UTC(), time.UnixMilli(times[len(times)-1]).UTC()
	s.Quiet, s.Usual, s.Peak = sorted[len(sorted)/10], sorted[len(sorted)/2], sorted[len(sorted)-1]
}

// IsSample reports whether the period is too short to have seen the load rise and fall.
func (s *Suggestion) IsSample() bool { return s.To.Sub(s.From) < ShortestHistory }

// Pods returns the count at which the autoscaler settles under a cpu load.
func (s *Suggestion) Pods(load float64) int64 {
	least, most := s.Autoscaler.Bounds()
	return min(max(int64(math.Ceil(load/s.Threshold-1e-9)), least.Count, 1), most.Count)
}

// needed returns the least request of a pod that does the job, and the least that may be left as it is.
func (s *Suggestion) needed() (fresh, standing float64) {
	if s.Metric.Name == scaling.Memory {
		// Under a target above 100% the request must still hold the peak.
		standing = s.Peak / min(s.target, 1)
		return standing * headroom, standing
	}
	least, most := s.Autoscaler.Bounds()
	floor, ceiling := float64(max(least.Count, 1)), float64(most.Count)
	belowMaximum := max(ceiling-1, floor)
	fresh = max(s.Peak/min(ceiling/headroom, belowMaximum), s.Quiet/floor)
	standing = max(s.Peak/belowMaximum, s.Quiet/floor/tolerance)
	return fresh / s.target, standing / s.target
}

func (s *Suggestion) size() {
	name := s.Metric.Name
	resources := s.workload.Resources(name)
	ofInjected := s.injectedRequests()
	fresh, standing := s.needed()
	today, complete := resources.Total(scaling.Requests, s.Metric.Container)
	current := today.AsApproximateFloat64() + ofInjected
	// A request is lowered only on the word of a history, and only if it keeps the autoscaler from ever scaling.
	least, _ := s.Autoscaler.Bounds()
	wasteful := !s.IsSample() && name == scaling.CPU && s.Peak <= s.target*current*float64(max(least.Count, 1))

	proposed := resources.Clone()
	for c, amount := range s.split(fresh-ofInjected, resources) {
		proposed.Propose(s.workload.Containers()[c], scaling.Requests, amount)
	}
	total, _ := proposed.Total(scaling.Requests, s.Metric.Container)
	after := total.AsApproximateFloat64() + ofInjected
	s.Serves = complete && current >= standing && (!wasteful || current <= 2*after)
	if objection := proposed.Objection(); !s.Serves &&
		(objection != "" || resources.HasPodLevel() && s.Metric.Container == "") {
		s.Caveats = append(s.Caveats, fmt.Sprintf("A pod needs %s, but nothing is suggested: %s.", Format(name, fresh),
			cmp.Or(objection, "it states its own resources")))
		return
	}
	if s.Serves {
		proposed, after = resources, current
	} else if after < standing {
		s.Caveats = append(s.Caveats,
			fmt.Sprintf("A pod needs %s, which its limits do not allow. Raise them, or the maximum.",
				Format(name, fresh)))
	}
	s.Threshold, s.Requests = s.target*after, map[string]string{}
	for _, c := range s.workload.Counted(s.Metric.Container) {
		// To state what a limit or a LimitRange gives today would roll the pods for nothing.
		if request, _ := proposed.Request(c); !s.Serves || c.Stated(scaling.Requests, name).IsSet() {
			s.Requests[c.Name] = request.String()
		}
	}
}

func (s *Suggestion) injectedRequests() (total float64) {
	pod, injected := s.injected()
	for _, c := range injected {
		request, ok := pod.Resources(s.Metric.Name).Request(c)
		total += request.AsApproximateFloat64()
		if !ok {
			s.Caveats = append(s.Caveats,
				fmt.Sprintf("The injected container %s needs a %s request too, which no overlay can give.", c.Name,
					s.Metric.Name))
		}
	}
	return total
}

// split shares a pod's request among its own containers, by index, in proportion to their use and within their limits.
func (s *Suggestion) split(request float64, resources scaling.PodResources) map[int]resource.Quantity {
	containers, weights, sum := s.workload.Counted(s.Metric.Container), map[int]float64{}, 0.0
	for _, c := range containers {
		whole := Series{} // all of its cpu, or its peak of memory
		for _, use := range s.use[c.Name] {
			whole.add(s.Metric.Name, 0, use)
		}
		weights[c.Index] = whole[0]
		sum += weights[c.Index]
	}
	amounts := map[int]resource.Quantity{}
	for _, c := range containers {
		amounts[c.Index] = roundedUp(s.Metric.Name, request*weights[c.Index]/max(sum, math.SmallestNonzeroFloat64))
		limit, limited := resources.Limit(c)
		// Use must be able to pass the threshold by the tolerance, or it never scales up.
		if most := limit.AsApproximateFloat64() / max(s.target*tolerance*1.01, 1); limited &&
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

// Format writes cores or bytes for people to read.
func Format(name string, amount float64) string {
	return scaling.Share(name, *resource.NewMilliQuantity(int64(math.Round(amount*1000)), resource.DecimalSI), 100)
}
