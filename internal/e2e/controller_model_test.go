//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hpafix/hpafix/internal/controller"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	. "github.com/hpafix/hpafix/internal/testkit"
)

// The real controller does and remembers nothing at a sync whose metrics all fail. So the test refuses its requests
// while it prepares the pods, and answers them once in each beat. A beat stands for one sync of the model.
const (
	beat = 6 * time.Second
	// Each window and period ends midway between two beats, so a sync may be late by half a beat.
	leeway         = beat / 2
	realSyncPeriod = 2 * time.Second
)

// A scenario is an autoscaler under some loads.
type scenario struct {
	// spec has the fields of the HPA. Its windows and periods are 3, 9, 15 or 21 seconds, for 1, 2, 3 or 4 beats.
	spec  string
	first int64
	// ready is the time that a pod takes, by the model's clock.
	ready time.Duration
	// loads has one entry for each metric in spec. Every pod requests 100m of cpu and 100M of memory.
	loads []controller.Load
	// shows has the reasons that the scenario is there to try.
	shows []controller.Reason
}

const (
	halfOfCPU    = `{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}`
	halfOfMemory = `{type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 50}}}`
)

func cpuLoad(limit float64, millicores ...float64) controller.Load {
	load := controller.Load{IsShared: true, Request: 0.1, Limit: limit / 1000}
	for _, amount := range millicores {
		load.Demand = append(load.Demand, amount/1000)
	}
	return load
}

func memoryLoad(isShared bool, megabytes ...float64) controller.Load {
	load := controller.Load{IsShared: isShared, Request: 100e6}
	for _, amount := range megabytes {
		load.Demand = append(load.Demand, amount*1e6)
	}
	return load
}

var fails = math.NaN()

var scenarios = map[string]scenario{
	"no behavior": {
		spec:  `maxReplicas: 14, metrics: [` + halfOfCPU + `]`,
		first: 1, ready: 30 * time.Second,
		loads: []controller.Load{cpuLoad(0,
			50, 55, 45, 600, 100, 100, 100, 100, 600, 640, 660, 690, 900, 900, 900, 900, 100, 100, 50, 50)},
		shows: []controller.Reason{controller.ByPolicy, controller.ByWindow, controller.AtMaximum},
	},
	"both windows and the default policies": {
		spec: `minReplicas: 2, maxReplicas: 14, metrics: [` + halfOfCPU + `],
  behavior: {scaleUp: {stabilizationWindowSeconds: 9}, scaleDown: {stabilizationWindowSeconds: 21}}`,
		first: 3,
		loads: []controller.Load{cpuLoad(0,
			50, 400, 100, 100, 100, 700, 650, 700, 700, 700, 700, 300, 400, 200, 250, 40, 40, 40, 40, 40)},
		shows: []controller.Reason{controller.ByPolicy, controller.ByWindow, controller.AtMinimum},
	},
	"the larger of two policies": {
		spec: `maxReplicas: 15, metrics: [` + halfOfCPU + `], behavior: {
  scaleUp: {policies: [{type: Pods, value: 2, periodSeconds: 9}, {type: Percent, value: 60, periodSeconds: 15}]},
  scaleDown: {stabilizationWindowSeconds: 0,
    policies: [{type: Pods, value: 1, periodSeconds: 3}, {type: Percent, value: 30, periodSeconds: 21}]}}`,
		first: 2,
		loads: []controller.Load{cpuLoad(0,
			700, 700, 700, 700, 700, 700, 700, 700, 90, 90, 90, 90, 90, 700, 700, 90, 90, 90, 700, 90)},
		shows: []controller.Reason{controller.ByPolicy},
	},
	"the smaller of two policies": {
		spec: `maxReplicas: 15, metrics: [` + halfOfCPU + `], behavior: {
  scaleUp: {selectPolicy: Min,
    policies: [{type: Pods, value: 3, periodSeconds: 3}, {type: Percent, value: 100, periodSeconds: 9}]},
  scaleDown: {selectPolicy: Min, stabilizationWindowSeconds: 9,
    policies: [{type: Pods, value: 4, periodSeconds: 9}, {type: Percent, value: 40, periodSeconds: 3}]}}`,
		first: 1, ready: 15 * time.Second,
		loads: []controller.Load{cpuLoad(0,
			700, 700, 700, 700, 700, 700, 700, 700, 40, 40, 40, 40, 40, 40, 40, 500, 500, 40, 40, 40)},
		shows: []controller.Reason{controller.ByPolicy, controller.ByWindow},
	},
	"slow pods with a limit": {
		spec: `maxReplicas: 16, metrics: [` + halfOfCPU + `],
  behavior: {scaleDown: {stabilizationWindowSeconds: 9}}`,
		first: 2, ready: 45 * time.Second,
		loads: []controller.Load{cpuLoad(90,
			100, 600, 600, 600, 600, 600, 600, 600, 600, 600, 200, 200, 200, 450, 450, 450, 130, 130, 130, 130)},
		shows: []controller.Reason{controller.ByMetric, controller.ByWindow},
	},
	"memory and cpu that fail in turn": {
		spec: `maxReplicas: 12, metrics: [` + halfOfMemory + `, ` + halfOfCPU + `],
  behavior: {scaleDown: {stabilizationWindowSeconds: 3}}`,
		first: 2, ready: 30 * time.Second,
		loads: []controller.Load{
			memoryLoad(false,
				55.9, 56, 56, 50, 44, 30, fails, fails, fails, 30, 30, 70, 70, fails, 45, 44, 20, 20, 9, 9),
			cpuLoad(0, 20, 20, 20, 20, 20, 20, 20, 350, 350, 350, fails, fails, 20, fails, 20, 20, 20, 150, 150, 20),
		},
		shows: []controller.Reason{controller.ByMetric, controller.NoMetric},
	},
	"shared memory with an average value": {
		spec: `maxReplicas: 12, behavior: {scaleDown: {stabilizationWindowSeconds: 9}},
  metrics: [{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 50M}}}]`,
		first: 2, ready: 45 * time.Second,
		loads: []controller.Load{memoryLoad(true,
			100, 110, 111, 270, 270, 420, 420, 420, 380, 330, 330, 120, 120, 120, 590, 590, 590, 220, 220, 220)},
		shows: []controller.Reason{controller.ByPolicy, controller.ByWindow},
	},
	"a few millicores as an average value": {
		spec: `maxReplicas: 15, behavior: {scaleDown: {stabilizationWindowSeconds: 0},
    scaleUp: {policies: [{type: Pods, value: 20, periodSeconds: 3}]}},
  metrics: [{type: ContainerResource, containerResource: {name: cpu, container: app,
    target: {type: AverageValue, averageValue: 10m}}}]`,
		first: 1,
		loads: []controller.Load{cpuLoad(0,
			11, 11.2, 22, 22, 70, 70, 70, 78, 78, 78, 55, 55, 10, 5, 5, 140, 140, 140, 113, 111)},
		shows: []controller.Reason{controller.ByMetric},
	},
	"an external average value": {
		spec: `maxReplicas: 14, behavior: {scaleDown: {stabilizationWindowSeconds: 15}},
  metrics: [{type: External, external: {metric: {name: queue}, target: {type: AverageValue, averageValue: 10m}}}]`,
		first: 2, ready: time.Minute,
		loads: []controller.Load{{Demand: []float64{
			.02, .022, .07, .07, .07, .07, .077, .078, .14, .2, .2, .03, fails, .03, .028, 0, 0, 0, .05, .05}}},
		shows: []controller.Reason{controller.ByPolicy, controller.ByWindow, controller.NoMetric, controller.AtMaximum},
	},
	"an external value": {
		spec: `maxReplicas: 14, behavior: {scaleDown: {stabilizationWindowSeconds: 3}},
  metrics: [{type: External, external: {metric: {name: queue}, target: {type: Value, value: 100}}}]`,
		first: 3, ready: 30 * time.Second,
		loads: []controller.Load{{Demand: []float64{
			110, 150, 150, 150, 105, 120, 120, 200, 200, 90, 89, 60, 60, 300, 100, 130, 20, 0, 250, 250}}},
		shows: []controller.Reason{controller.ByMetric, controller.ByPolicy, controller.AtMinimum},
	},
}

var externalMetrics sync.Once

func TestTheModelGivesTheControllersCounts(t *testing.T) {
	t.Parallel()
	// The tests of doctor need the other cluster to lack this API.
	c := clusterWithCollector(t)
	externalMetrics.Do(func() {
		c.playMetricsAPI(t, "external.metrics.k8s.io", "queue", "ExternalMetricValueList",
			func(*http.Request) (any, error) { return nil, errors.New("no such queue") })
	})
	// The scenarios mostly wait, so they all run at once. They start apart, since the controller has five workers.
	var running sync.WaitGroup
	for name, s := range scenarios {
		running.Go(func() { t.Run(name, func(t *testing.T) { s.compare(t, c) }) })
		time.Sleep(beat / time.Duration(len(scenarios)))
	}
	running.Wait()
}

func (s scenario) compare(t *testing.T, c *cluster) {
	stream, err := manifest.Read("hpa.yaml", []byte(s.hpa()), manifest.AnyKind)
	Must(t, err)
	autoscaler := scaling.NewRelease(stream.Objects, nil, "").Autoscalers[0]
	want := s.replay(t, autoscaler)

	// Only a run in which the machine missed a beat is tried again, and only equal counts pass.
	for triesLeft := 2; ; triesLeft-- {
		got, delay := s.play(t, c, autoscaler.Metrics())
		t.Logf("the controller gives %v, and was at most %s late", got, delay.Round(time.Millisecond))
		if slices.Equal(got, want) {
			return
		}
		if delay < leeway || triesLeft == 0 {
			t.Fatalf("the model gives      %v", want)
		}
	}
}

func (s scenario) hpa() string {
	return `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: shop}, spec: {
  scaleTargetRef: {apiVersion: apps/v1, kind: ReplicaSet, name: shop}, ` + s.spec + `}}`
}

func (s scenario) startup() controller.Startup {
	return controller.Startup{Ready: s.ready, Settle: 30 * time.Second}
}

// replay returns the model's count after each sync.
func (s scenario) replay(t *testing.T, autoscaler *scaling.Autoscaler) (counts []int64) {
	replay := controller.Replay{Settings: *autoscaler.Settings(), Startup: s.startup(), First: s.first}
	for _, rules := range []*controller.Rules{&replay.Settings.Up, &replay.Settings.Down} {
		rules.Window = byModelsClock(rules.Window)
		for i, policy := range rules.Policies {
			rules.Policies[i].Period = byModelsClock(policy.Period)
		}
	}
	for i, load := range s.loads {
		load.Metric = autoscaler.Metrics()[i].Model()
		replay.Loads = append(replay.Loads, load)
	}
	var reasons []controller.Reason
	replay.Run(func(step controller.Step) {
		counts = append(counts, step.Count)
		reasons = append(reasons, step.Reason)
	})
	for _, reason := range s.shows {
		if !slices.Contains(reasons, reason) {
			t.Errorf("reason %d is not among %v", reason, reasons)
		}
	}
	return counts
}

// byModelsClock returns one sync period for each beat that begins within a real duration.
func byModelsClock(length time.Duration) time.Duration {
	return (length + beat - 1) / beat * controller.SyncPeriod
}

// play returns the real controller's count after each beat, and the longest time from a beat to the next sync.
func (s scenario) play(t *testing.T, c *cluster, metrics []scaling.Metric) (counts []int64, delay time.Duration) {
	r := newRelease(t, c, "ReplicaSet")
	pods := c.newSlowPods(r.namespace, s.startup())
	advance := func(sync int) (count int64) {
		eventually(t, func() (err error) {
			count, err = pods.advance(t.Context(), sync)
			return err
		})
		return count
	}
	r.apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: shop}, spec: {replicas: %d,
  selector: {matchLabels: {app: shop}}, template: {metadata: {labels: {app: shop}},
  spec: {containers: [{name: app, image: app, resources: {requests: {cpu: 100m, memory: 100M}}}]}}}}`, s.first))
	advance(0)
	gate := c.newGate(t, r.namespace, len(metrics))
	defer gate.close()
	r.apply(s.hpa())

	gate.awaitSync()
	due := time.Now()
	for sync := range s.loads[0].Demand {
		var bodies []any
		for i, load := range s.loads {
			bodies = append(bodies, pods.metrics(metrics[i], load, sync))
		}
		time.Sleep(time.Until(due))
		gate.answer(bodies)

		// The next sync proves that this one is over. It has read the scale too early to be of use itself.
		gate.awaitSync()
		delay = max(delay, time.Since(due))
		counts = append(counts, advance(sync+1))
		due = due.Add(beat)
		gate.skipSync()
		for time.Until(due) > realSyncPeriod {
			gate.skipSync()
		}
	}
	return counts, delay
}
