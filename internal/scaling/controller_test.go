package scaling

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/hpafix/hpafix/internal/controller"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/testkit"
)

func releaseOf(t *testing.T, text string) *Release {
	t.Helper()
	stream, err := manifest.Read("test.yaml", []byte(text), manifest.AnyKind)
	testkit.Must(t, err)
	return NewRelease(stream.Objects, nil, "")
}

func hpaWith(spec string) string {
	return `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: shop}, spec: {` + spec + `}}`
}

func scaledObjectWith(spec string) string {
	return `{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: shop}, spec: {` + spec + `}}`
}

func TestSettings(t *testing.T) {
	tolerant := hpaWith(`maxReplicas: 5, behavior: {scaleUp: {tolerance: 50m}, scaleDown: {tolerance: 0}}`)
	for name, c := range map[string]struct {
		text  string
		minor int
		// change makes the wanted settings from the defaults for 1 to 5 pods.
		change func(*controller.Settings)
	}{
		"bounds alone": {
			hpaWith(`minReplicas: 2, maxReplicas: 5`), 34, func(s *controller.Settings) { s.Min = 2 },
		},
		"a null behavior": {hpaWith(`maxReplicas: 5, behavior: null`), 34, func(*controller.Settings) {}},
		"an empty behavior": {
			hpaWith(`maxReplicas: 5, behavior: {}`), 34, func(s *controller.Settings) { s.HasBehavior = true },
		},
		"both directions": {
			hpaWith(`maxReplicas: 5, behavior: {scaleDown: {stabilizationWindowSeconds: 0, selectPolicy: Disabled},
  scaleUp: {stabilizationWindowSeconds: 60, selectPolicy: Min,
    policies: [{type: Pods, value: 2, periodSeconds: 30}, {type: Percent, value: 50, periodSeconds: 120}]}}`),
			34, func(s *controller.Settings) {
				s.HasBehavior = true
				s.Down.Window = 0
				s.Down.Select = controller.Disabled
				s.Up.Window = time.Minute
				s.Up.Select = controller.MinChange
				s.Up.Policies = []controller.Policy{
					{Value: 2, Period: 30 * time.Second}, {Value: 50, IsPercent: true, Period: 2 * time.Minute},
				}
			},
		},
		"a tolerance that is dropped": {tolerant, 34, func(s *controller.Settings) { s.HasBehavior = true }},
		"a tolerance that is kept": {tolerant, 35, func(s *controller.Settings) {
			s.HasBehavior = true
			s.Up.Tolerance = 0.05
			s.Down.Tolerance = 0
		}},
		"KEDA's defaults": {scaledObjectWith(``), 34, func(s *controller.Settings) { s.Max = 100 }},
		"KEDA's behavior": {
			scaledObjectWith(`minReplicaCount: 3, maxReplicaCount: 5,
  advanced: {horizontalPodAutoscalerConfig: {behavior: {scaleDown: {stabilizationWindowSeconds: 1800}}}}`),
			34, func(s *controller.Settings) {
				s.Min = 3
				s.HasBehavior = true
				s.Down.Window = 30 * time.Minute
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			release := releaseOf(t, c.text)
			release.Version = Version{Minor: c.minor}
			want := controller.Defaults(1, 5)
			c.change(&want)
			if got := *release.Autoscalers[0].Settings(); !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestMetricModel(t *testing.T) {
	metric := func(kind MetricType, source, target string) string {
		return hpaWith(fmt.Sprintf(`metrics: [{type: %s, %s: {%s, target: {%s}}}]`, kind, kind.Field(), source, target))
	}
	trigger := func(text string) string { return scaledObjectWith(`triggers: [` + text + `]`) }
	utilization := func(kind controller.Kind, percent float64) controller.Metric {
		return controller.Metric{Kind: kind, Target: percent, IsUtilization: true}
	}
	for text, want := range map[string]controller.Metric{
		hpaWith(``): utilization(controller.CPU, 80),
		metric(Resource, "name: cpu", "averageUtilization: 60"):         utilization(controller.CPU, 60),
		metric(Resource, "name: memory", "averageUtilization: 70"):      utilization(controller.PerPod, 70),
		metric(Resource, "name: memory", "averageValue: 1Ki"):           {Kind: controller.PerPod, Target: 1024},
		metric(Resource, "name: cpu", "averageUtilization: 500m"):       {Kind: controller.CPU},
		metric(Resource, "name: cpu", "averageValue: much"):             {Kind: controller.CPU},
		metric(ContainerResource, "name: cpu", "averageValue: 250m"):    {Kind: controller.CPU, Target: 0.25},
		metric(Pods, "metric: {name: cpu}", "averageValue: 5"):          {Kind: controller.PerPod, Target: 5},
		metric(ObjectMetric, "metric: {name: hits}", "value: 2k"):       {Kind: controller.Value, Target: 2000},
		metric(ObjectMetric, "metric: {name: hits}", "averageValue: 3"): {Kind: controller.Total, Target: 3},
		metric(External, "metric: {name: queue}", "value: 30"):          {Kind: controller.Value, Target: 30},
		metric(External, "metric: {name: queue}", "averageValue: 30"):   {Kind: controller.Total, Target: 30},

		trigger(`{type: cpu, metricType: Utilization, metadata: {value: "60"}}`): utilization(controller.CPU, 60),
		trigger(`{type: kafka, metadata: {lagThreshold: "5"}}`):                  {Kind: controller.Total},
	} {
		if got := releaseOf(t, text).Autoscalers[0].Metrics()[0].Model(); got != want {
			t.Errorf("got %+v, want %+v for %s", got, want, text)
		}
	}
}

func TestStartup(t *testing.T) {
	const deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop, uid: a}, spec: {
  selector: {matchLabels: {app: shop}}, template: {metadata: {labels: {app: shop}},
  spec: {containers: [{name: app}]}}}}`
	pod := func(owner, ready string, seconds time.Duration) string {
		made := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
		return fmt.Sprintf(`
---
{apiVersion: v1, kind: Pod, metadata: {name: pod%d, uid: b, labels: {app: shop}, creationTimestamp: %q,
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: %s-abc, controller: true}]},
  spec: {containers: [{name: app}]}, status: {conditions: [{type: Ready, status: %q, lastTransitionTime: %q}]}}`,
			seconds, made.Format(time.RFC3339), owner, ready, made.Add(seconds*time.Second).Format(time.RFC3339))
	}
	for name, c := range map[string]struct {
		pods    string
		seconds time.Duration
	}{
		"no pod":                  {"", 30},
		"the median":              {pod("shop", "True", 90) + pod("shop", "True", 5) + pod("shop", "True", 50), 50},
		"ready at once":           {pod("shop", "True", 0), 0},
		"a pod that is not ready": {pod("shop", "False", 5), 30},
		"another workload's pod":  {pod("other", "True", 5), 30},
		"a pod that recovered":    {pod("shop", "True", 601), 30},
		"a clock that is wrong":   {pod("shop", "True", -5), 30},
	} {
		t.Run(name, func(t *testing.T) {
			want := controller.Startup{Ready: c.seconds * time.Second, Settle: 15 * time.Second}
			if got := releaseOf(t, deployment+c.pods).Scalable("", "shop").Startup(); got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}
