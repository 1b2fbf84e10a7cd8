package suggest_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/suggest"
	. "github.com/hpafix/hpafix/internal/testkit"
	"github.com/hpafix/hpafix/internal/usage"
)

const (
	mebibyte = 1 << 20
	week     = 2016 // readings
)

// A service is a Deployment at a target of 80%, and its use.
type service struct {
	resource, resources string
	min, max            int
	// use is that of all pods for cpu, which share it evenly.
	use  []float64
	pods float64
}

// A pod has the app, whose resources a service gives, and may have more.
type pod struct {
	// proxy is the resources of a second container, which uses a steady proxyUse in each pod.
	proxy    string
	proxyUse float64
	// burst is what starting pods add to the total, once a day.
	burst float64
}

func (s service) advise(t *testing.T, nodes ...usage.Node) *suggest.Advice {
	t.Helper()
	return s.adviseFor(t, pod{}, nodes...)
}

func (s service) adviseFor(t *testing.T, p pod, nodes ...usage.Node) *suggest.Advice {
	t.Helper()
	return s.adviseWith(t, p, hpa{}, suggest.Options{Nodes: nodes})
}

// An hpa has what the autoscaler states besides its bounds and its first metric.
type hpa struct {
	// window is the scale-down window in seconds, or 0 for no behavior.
	window int
	// metric is a second one.
	metric string
	// raisedMin is the minimum that an earlier --calm has noted.
	raisedMin int64
}

func (s service) adviseWith(t *testing.T, p pod, h hpa, o suggest.Options) *suggest.Advice {
	t.Helper()
	behavior := "null"
	if h.window > 0 {
		behavior = fmt.Sprintf("{scaleDown: {stabilizationWindowSeconds: %d}}", h.window)
	}
	if p.proxy != "" {
		s.resources += "}, {name: proxy, resources: " + p.proxy
	}
	input, err := engine.Read(engine.File{Name: "release", Content: fmt.Appendf(nil, `apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, namespace: shop, annotations: {hpafix/calm-minimum: "%d"}}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: %d
  maxReplicas: %d
  metrics: [{type: Resource, resource: {name: %s, target: {type: Utilization, averageUtilization: 80}}}, %s]
  behavior: %s
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec: {template: {spec: {containers: [{name: app, resources: %s}]}}}
`, h.raisedMin, s.min, s.max, s.resource, h.metric, behavior, s.resources)})
	Must(t, err)
	history := &usage.History{Step: 5 * time.Minute, Period: week * 5 * time.Minute}
	for _, m := range usage.Measures {
		record := history.Recorder("shop", usage.Stem("web-5d9c7b6f4-x2x9k"), "app", m)
		for i, use := range s.use {
			if m == usage.PodCPU {
				use /= s.pods
			}
			if m == usage.TotalCPU && i%288 == 0 {
				use += p.burst
			}
			record(history.Step.Milliseconds()*int64(i), use)
			if share := p.proxyUse; share > 0 {
				if m.IsTotal {
					share *= s.pods
				}
				history.Recorder("shop", "/web//", "proxy", m)(history.Step.Milliseconds()*int64(i), share)
			}
		}
	}
	return suggest.Advise(scaling.NewRelease(input.Streams[0].Objects, nil, "").Autoscalers[0], history, o)
}

// steady returns a week of one use, with some other readings in the middle.
func steady(use float64, others ...float64) []float64 {
	return slices.Insert(slices.Repeat([]float64{use}, week), week/2, others...)
}

func TestSuggest(t *testing.T) {
	daily := slices.Repeat(slices.Concat(steady(0.4)[:96], steady(1)[:96], steady(4)[:96]), 7)
	const none, cpu, memory = "{}", "cpu", "memory"
	for name, c := range map[string]struct {
		service
		want, caveat string
	}{
		"twice the busy load fits":         {service{cpu, none, 2, 12, daily, 4}, "840m", ""},
		"a request that fails is replaced": {service{cpu, "{requests: {cpu: 10m}}", 2, 12, daily, 4}, "840m", ""},
		"one that serves is left":          {service{cpu, "{requests: {cpu: 777m}}", 2, 12, daily, 4}, "777m", ""},
		"a wasteful one is lowered":        {service{cpu, "{requests: {cpu: 8}}", 2, 12, daily, 2}, "840m", ""},
		"but not on the word of a sample": {service{cpu, "{requests: {cpu: 8}}", 2, 12, daily[:9], 2}, "8",
			"single"},
		"idle pods drain":                     {service{cpu, none, 1, 100, steady(0.025), 1}, "66m", ""},
		"hungry ones too":                     {service{cpu, none, 2, 100, steady(0.8), 2}, "790m", ""},
		"a large load is many pods":           {service{cpu, none, 1, 100, steady(40), 20}, "4", ""},
		"a spike is for the maximum":          {service{cpu, none, 1, 10, steady(0.06, 9), 1}, "160m", "maximum to 71"},
		"an impossible reading is dropped":    {service{cpu, none, 1, 10, steady(0.06, 1e300), 1}, "160m", ""},
		"a low maximum is named":              {service{cpu, none, 1, 3, steady(9), 3}, "7500m", "maximum of 12"},
		"one thread bounds a pod":             {service{cpu, none, 1, 12, steady(11), 12}, "1", "raise it to 28"},
		"a threshold out of reach is lowered": {service{cpu, "{requests: {cpu: 2}}", 1, 100, steady(11), 12}, "1", ""},
		"a rare peak keeps its request": {
			service{cpu, "{requests: {cpu: 2}}", 2, 10, slices.Concat(daily[:96], steady(0.4, steady(14)[:15]...)), 8},
			"2", "",
		},
		"limits hold": {
			service{cpu, "{requests: {cpu: 10m}, limits: {cpu: 200m}}", 2, 12, daily, 4}, "200m", "raise it to 50",
		},
		"memory lets pods go": {
			service{memory, none, 1, 10, steady(200 * mebibyte), 1}, "530Mi", "Without the memory metric, 240Mi",
		},
		"memory that holds them does not serve": {
			service{memory, "{requests: {memory: 300Mi}}", 2, 10, steady(200 * mebibyte), 1}, "400Mi", "Without",
		},
		"one false reading of memory": {
			service{memory, none, 9, 20, steady(200*mebibyte, 1e11), 1}, "350Mi", "left out",
		},
		"a rollout's extra pods add no more": {
			service{memory, "{requests: {memory: 320Mi}}", 5, 10, steady(200 * mebibyte), 1}, "370Mi", "Without",
		},
		"no data, no suggestion": {service{cpu, none, 1, 10, nil, 1}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := c.advise(t).Suggestions[0]
			if caveats := strings.Join(s.Caveats, " "); s.Requests["app"] != c.want ||
				!strings.Contains(caveats, c.caveat) || c.caveat == "" && caveats != "" {
				t.Fatalf("got %v with %q, want %s with %q", s.Requests, caveats, c.want, c.caveat)
			}
			if c.want == "" || strings.Contains(c.resources, "limits") {
				return
			}
			c.resources = fmt.Sprintf("{requests: {%s: %s}}", c.resource, c.want)
			if again := c.advise(t).Suggestions[0]; !again.Serves || !maps.Equal(again.Requests, s.Requests) {
				t.Errorf("suggesting again gives %v", again.Requests)
			}
		})
	}
}

func TestAThresholdIsBelowThePodsUseWhenItsAppSaturates(t *testing.T) {
	throttled := service{"cpu", "{requests: {cpu: 100m}, limits: {cpu: 500m}}", 2, 10, steady(4), 8}
	s := throttled.adviseFor(t, pod{proxy: "{}", proxyUse: 0.2}).Suggestions[0]
	if grows := 1.1 * s.Threshold(); grows >= 0.7 || grows < 0.6 || !strings.Contains(s.Caveats[0], "throttles") {
		t.Errorf("it grows above %v: %q", grows, s.Caveats)
	}
}

func TestAContainerWithoutReadingsGetsNoAmount(t *testing.T) {
	for resources, want := range map[string]string{"{requests: {cpu: 123m}}": "123m", "{}": ""} {
		s := service{"cpu", "{}", 2, 10, steady(0.6), 2}.adviseFor(t, pod{proxy: resources}).Suggestions[0]
		if s.Requests["proxy"] != want || !strings.Contains(s.Caveats[0], "proxy has no readings") {
			t.Errorf("with %s: %v, %q", resources, s.Requests, s.Caveats)
		}
	}
}

func TestABurstAtTheStartIsNoLoad(t *testing.T) {
	s := service{"cpu", "{requests: {cpu: 1}}", 2, 10, steady(0.1), 2}.adviseFor(t, pod{burst: 20}).Suggestions[0]
	if !s.Serves || s.Peak > 0.1 || len(s.Caveats) > 0 {
		t.Errorf("%v for a peak of %v: %q", s.Requests, s.Peak, s.Caveats)
	}
}

func TestTheReplayPricesAWindow(t *testing.T) {
	bursts := slices.Repeat(slices.Concat(steady(1)[:7], []float64{8}), week/8)
	s := service{"cpu", "{requests: {cpu: 1}}", 1, 100, bursts, 4}
	short := s.advise(t).Today
	long := s.adviseWith(t, pod{}, hpa{window: 1800}, suggest.Options{}).Today
	if long.Cores < 1.8*short.Cores {
		t.Errorf("%.1f cores by default, and %.1f with a window of 30 minutes", short.Cores, long.Cores)
	}
}

func TestTheReplayKeepsToALimit(t *testing.T) {
	// A limit under the threshold hides the load from the controller.
	for _, resources := range []string{
		"{requests: {cpu: 1}, limits: {cpu: 800m}}", "{requests: {cpu: 2}, limits: {cpu: 1}}",
	} {
		if today := (service{"cpu", resources, 2, 20, steady(10), 20}).advise(t).Today; today.Most != 2 {
			t.Errorf("with %s, it grows to %d pods", resources, today.Most)
		}
	}
}

func TestTheReplayStartsAtRestAndIgnoresAFalseReading(t *testing.T) {
	pinned := service{"memory", "{requests: {memory: 100Mi}}", 1, 10, steady(200 * mebibyte), 1}.advise(t).Today
	glitch := service{"memory", "{requests: {memory: 1Gi}}", 1, 10, steady(200*mebibyte, 1e11), 1}.advise(t).Today
	if pinned.Rescales > 0 || glitch.Rescales > 0 {
		t.Errorf("%+v at the maximum, and %+v with a false reading", pinned, glitch)
	}
}

func TestAMissingRequestCountsWithItsUse(t *testing.T) {
	cpu := service{"cpu", "{}", 2, 10, steady(3), 2}.adviseFor(t, pod{proxy: "{requests: {cpu: 100m}}", proxyUse: 0.05})
	if today := cpu.Today; math.Abs(today.Cores-3.2) > 0.001 || math.Abs(today.UnrequestedCores-3) > 0.001 {
		t.Errorf("today is %+v, want 3 cores used and 0.2 reserved", today)
	}
	if cpu.New.UnrequestedCores != 0 {
		t.Errorf("the suggestion is %+v", cpu.New)
	}
	if cpu.New.UnrequestedMemory == 0 {
		t.Error("memory, which no metric measures, counts as nothing")
	}
	memory := service{"memory", "{}", 2, 10, steady(200 * mebibyte), 1}.advise(t)
	if got := math.Round(memory.Today.Memory / mebibyte); got != 400 {
		t.Errorf("two pods of 200Mi count as %vMi", got)
	}
}

func TestAdviceShowsThePrice(t *testing.T) {
	advice := service{"cpu", "{requests: {cpu: 100m}}", 1, 100, steady(40), 30}.advise(t, usage.Node{"cpu": 2})
	if today, fresh := advice.Today, advice.New; today.AtMaximum < 0.99 || fresh.AtMaximum > 0 || fresh.Most != 13 ||
		math.Round(today.Cores) != 10 || math.Round(fresh.Cores) != 52 {
		t.Errorf("today %+v, suggested %+v", today, fresh)
	}
	if caveats := strings.Join(advice.Caveats, " "); !strings.Contains(caveats, "no node") ||
		!strings.Contains(caveats, "above their target") {
		t.Errorf("got %q", caveats)
	}
}

func TestThinDataIsCalledThin(t *testing.T) {
	thin := service{"cpu", "{}", 1, 10, []float64{1, 2}, 1}
	if load := thin.advise(t).Load(); !load.IsSample() || load.Covered != 5*time.Minute {
		t.Errorf("two readings make %+v", load)
	}
	thin.use = steady(1)[:week/4]
	if caveats := thin.advise(t).Caveats; len(caveats) != 1 || !strings.Contains(caveats[0], "only 25%") {
		t.Errorf("got %q", caveats)
	}
}
