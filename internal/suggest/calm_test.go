package suggest_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpafix/hpafix/internal/suggest"
	"github.com/hpafix/hpafix/internal/usage"
)

var calm = suggest.Options{Calm: true}

// noisy returns a week with a daily curve around some cores, and with noise as a fraction of that.
func noisy(cores, noise float64) []float64 {
	random := rand.New(rand.NewPCG(1, 2))
	use := make([]float64, week)
	for i := range use {
		daily := 1 + 0.4*math.Sin(2*math.Pi*float64(i)/288)
		use[i] = cores * daily * math.Exp(noise*random.NormFloat64())
	}
	return use
}

func caveatsOf(advice *suggest.Advice) string { return strings.Join(advice.Caveats, " ") }

func TestWithoutCalmOnlyACommentNamesIt(t *testing.T) {
	restless := service{"cpu", "{}", 1, 100, noisy(8, 0.15), 4}
	if advice := restless.advise(t); advice.Tuning != nil || !strings.Contains(caveatsOf(advice), "--calm") {
		t.Errorf("tuning %+v, with %q", advice.Tuning, advice.Caveats)
	}
	for name, advice := range map[string]*suggest.Advice{
		"a steady load":  service{"cpu", "{}", 1, 100, steady(8), 4}.advise(t),
		"a tuned one":    restless.adviseWith(t, pod{}, hpa{window: 390}, suggest.Options{}),
		"another metric": restless.adviseWith(t, pod{}, hpa{metric: queueMetric}, suggest.Options{}),
	} {
		if strings.Contains(caveatsOf(advice), "--calm") {
			t.Errorf("%s: %q", name, advice.Caveats)
		}
	}
}

func TestCalmStaysWithinItsBudgetAndASecondRunChangesNothing(t *testing.T) {
	// With this one, the calmest candidate has a request that the next run would replace.
	services := []service{{"cpu", "{requests: {cpu: 1}}", 1, 5, noisy(1, 0.4), 1}}
	for _, cores := range []float64{0.6, 2, 8, 30} {
		for _, noise := range []float64{0.1, 0.2, 0.35} {
			for _, resources := range []string{"{}", "{requests: {cpu: 1500m}}", "{requests: {cpu: 3}}"} {
				services = append(services, service{"cpu", resources, 1, 100, noisy(cores, noise), max(cores/3, 1)})
			}
		}
	}
	tuned := 0
	for i, s := range services {
		first := s.adviseWith(t, pod{}, hpa{}, calm)
		if first.Tuning == nil {
			continue
		}
		tuned++
		plain := s.advise(t).New
		if first.New.Cores > 1.2*plain.Cores || 5*first.New.Rescales > 4*plain.Rescales {
			t.Errorf("service %d: %+v with --calm, and %+v without", i, first.New, plain)
		}

		request := first.Suggestions[0].Requests["app"]
		s.resources = "{requests: {cpu: " + request + "}}"
		s.min = max(int(first.Tuning.Min), 1)
		tunedHPA := hpa{window: int(first.Tuning.Window.Seconds()), raisedMin: first.Tuning.Min}
		second := s.adviseWith(t, pod{}, tunedHPA, calm)
		isSame := second.Tuning.Min == first.Tuning.Min && second.Tuning.Window == first.Tuning.Window
		if !isSame || second.Suggestions[0].Requests["app"] != request {
			t.Errorf("service %d: %s with %+v, and then %v with %+v", i, request, first.Tuning,
				second.Suggestions[0].Requests, second.Tuning)
		}
	}
	if tuned < 15 {
		t.Errorf("only %d workloads were tuned", tuned)
	}
}

const queueMetric = "{type: External, external: {metric: {name: queue}, target: {type: Value, value: 1}}}"

func TestCalmSaysWhyItChangesNothing(t *testing.T) {
	restless := service{"cpu", "{}", 1, 100, noisy(8, 0.15), 4}
	sample := service{"cpu", "{}", 1, 100, restless.use[:100], 4}
	// A longer window would hold each of these peaks for too much of the hour.
	hourly := service{"cpu", "{}", 1, 100, slices.Repeat(append(steady(0.5)[:11], 20), week/12), 1}
	for want, advice := range map[string]*suggest.Advice{
		"calm enough":     service{"cpu", "{}", 1, 100, steady(8), 4}.adviseWith(t, pod{}, hpa{}, calm),
		"12 hours":        sample.adviseWith(t, pod{}, hpa{}, calm),
		"cannot replay":   restless.adviseWith(t, pod{proxy: "{}"}, hpa{}, calm),
		"every metric":    restless.adviseWith(t, pod{}, hpa{metric: queueMetric}, calm),
		"calms it enough": hourly.adviseWith(t, pod{}, hpa{window: 600}, calm),
	} {
		if advice.Tuning != nil || !strings.Contains(caveatsOf(advice), want) {
			t.Errorf("want %q, got %+v with %q", want, advice.Tuning, advice.Caveats)
		}
	}
}

func TestCalmKeepsToWhatPodsAndAutoscalersAllow(t *testing.T) {
	use := noisy(8, 0.15)
	free := service{"cpu", "{}", 1, 100, use, 4}
	plain := free.advise(t).Suggestions[0].New
	if got := free.adviseWith(t, pod{}, hpa{}, calm); got.Suggestions[0].New <= plain {
		t.Fatalf("without any bound, it requests %v with %+v", got.Suggestions[0].New, got.Tuning)
	}

	smallNodes := suggest.Options{Calm: true, Nodes: []usage.Node{{"cpu": 1.1 * plain}}}
	if got := free.adviseWith(t, pod{}, hpa{}, smallNodes).Suggestions[0].New; got != plain {
		t.Errorf("on small nodes it requests %v, want %v", got, plain)
	}
	singleThreaded := service{"cpu", "{}", 1, 100, use, 20}
	if got := singleThreaded.adviseWith(t, pod{}, hpa{}, calm).Suggestions[0].New; got > 1 {
		t.Errorf("a pod that never used more than a core requests %v", got)
	}
	large := service{"cpu", "{}", 1, 100, noisy(100, 0.15), 20}
	if got := large.adviseWith(t, pod{}, hpa{}, calm).Suggestions[0].New; got > 8 {
		t.Errorf("a pod requests %v cores", got)
	}
	if got := free.adviseWith(t, pod{}, hpa{window: 900}, calm); got.Tuning.Window <= 15*time.Minute {
		t.Errorf("a chart's own window of 15 minutes becomes %v", got.Tuning.Window)
	}
}

func TestCalmNeverPinsTheChartsOwnMinimum(t *testing.T) {
	s := service{"cpu", "{}", 5, 100, noisy(30, 0.15), 4}
	if got := s.adviseWith(t, pod{}, hpa{window: 390}, calm).Tuning; got.Min != 0 {
		t.Errorf("it repeats a minimum that it has not raised: %+v", got)
	}
	if got := s.adviseWith(t, pod{}, hpa{window: 390, raisedMin: 5}, calm).Tuning; got.Min != 5 {
		t.Errorf("it forgets the minimum that it has raised: %+v", got)
	}
}

func TestCalmLeavesRoomBelowTheMaximum(t *testing.T) {
	// Single-threaded pods fill the maximum most of the time, but not in the dips.
	dips := slices.Repeat(slices.Concat(steady(8)[:10], steady(5)[:2]), week/12)
	advice := service{"cpu", "{}", 1, 10, dips, 10}.adviseWith(t, pod{}, hpa{}, calm)
	if advice.Tuning == nil || advice.Tuning.Min >= 10 {
		t.Errorf("got %+v with %q", advice.Tuning, advice.Caveats)
	}
}
