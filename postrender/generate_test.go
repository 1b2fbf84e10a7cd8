package postrender_test

import (
	"fmt"
	"maps"

	"pgregory.net/rapid"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// pick draws one of some YAML values. "-" stands for a key that is left out.
func pick(t *rapid.T, choices ...string) any {
	choice := rapid.SampledFrom(choices).Draw(t, "choice")
	if choice == "-" {
		return absent{}
	}
	value, err := Decode([]byte(choice))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

type absent struct{}

// fields makes a map of keys and values, less the absent ones.
func fields(pairs ...any) map[string]any {
	m := map[string]any{}
	for i := 0; i < len(pairs); i += 2 {
		m[fmt.Sprint(pairs[i])] = pairs[i+1]
	}
	maps.DeleteFunc(m, func(_ string, value any) bool { return value == absent{} })
	return m
}

func some(t *rapid.T, least, most int, item func(i int) any) []any {
	list := []any{}
	for i := range rapid.IntRange(least, most).Draw(t, "count") {
		list = append(list, item(i))
	}
	return list
}

// drawRelease returns workloads and autoscalers with every fault that has a
// repair, among objects that must be left alone.
func drawRelease(t *rapid.T) []any {
	var release []any
	for i := range rapid.IntRange(1, 3).Draw(t, "workloads") {
		name := fmt.Sprint("web.", i)
		release = append(release, drawWorkload(t, name))
		release = append(release, some(t, 0, 2, func(j int) any {
			return drawAutoscaler(t, fmt.Sprint(name, "-", j), name)
		})...)
	}
	return append(release, some(t, 0, 2, func(i int) any {
		return fields("apiVersion", "v1", "kind", "ConfigMap", "metadata", fields("name", fmt.Sprint("config-", i)),
			"data", fields("text", drawText(t)))
	})...)
}

func drawText(t *rapid.T) any {
	return pick(t, `"kind: Deployment\n---\nreplicas: 1\n"`, `"sum(\n  rate(a[5m])\n)\n\n"`, `"é # no comment"`, `"on"`,
		`"it's \"x\""`, `""`)
}

func drawWorkload(t *rapid.T, name string) any {
	labels := pick(t, "{app: "+name+"}", "{app: "+name+"}", "{app: shared}")
	container := func(name string) map[string]any {
		return fields("name", name, "args", []any{drawText(t)}, "resources",
			pick(t, "-", "null", "{}", "{requests: null}", "{requests: {cpu: null}}",
				"{requests: {cpu: 50m}}", "{requests: {cpu: 0}}", "{limits: {memory: 1Gi}}",
				"{requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 2}}"))
	}
	workload, _ := pick(t, "{apiVersion: apps/v1, kind: Deployment}", "{apiVersion: apps/v1, kind: StatefulSet}",
		"{apiVersion: argoproj.io/v1alpha1, kind: Rollout}").(map[string]any)
	workload["metadata"] = fields("name", name, "labels", labels)
	workload["spec"] = fields("replicas", pick(t, "-", "0", "2", "null"), "revisionHistoryLimit", int64(2), "selector",
		fields("matchLabels", labels),
		"template", fields("metadata", fields("labels", labels), "spec", fields(
			"containers", some(t, 1, 3, func(i int) any { return container([]string{"app", "logs", "cache"}[i]) }),
			"initContainers", some(t, 0, 1, func(int) any {
				c := container("proxy")
				maps.Copy(c, fields("restartPolicy", pick(t, "-", "Always")))
				return c
			}))))
	return workload
}

func drawAutoscaler(t *rapid.T, name, target string) any {
	ref := fields("name", target, "kind", pick(t, "Deployment", "StatefulSet", "-"), "apiVersion",
		pick(t, "apps/v1", "extensions/v1beta1", "-"))
	resource := func() any { return pick(t, "cpu", "memory") }
	if rapid.IntRange(0, 3).Draw(t, "keda") == 0 {
		return fields("apiVersion", "keda.sh/v1alpha1", "kind", "ScaledObject", "metadata", fields("name", name),
			"spec", fields(
				"scaleTargetRef", ref, "minReplicaCount", pick(t, "1", `"1"`, "-"), "triggers", some(t, 1, 3,
					func(int) any {
						return fields("type", pick(t, "cpu", "memory", "cron"), "metricType",
							pick(t, "-", "Utilization", "averagevalue"),
							"metadata", fields("type", pick(t, "-", "-", "Utilization"), "value",
								pick(t, "60", `"60"`, "60%", "1Gi")))
					})))
	}
	metric := func(int) any {
		switch rapid.IntRange(0, 6).Draw(t, "shape") {
		case 0:
			return pick(t, "null", "{type: Pods, pods: {metricName: a, targetAverageValue: 1k}}",
				"{external: {metric: {name: b}, target: {value: 3}}}",
				"{type: Object, object: {metricName: c, target: {kind: Service, name: d}, targetValue: 1}}")
		case 1:
			return fields("type", "Resource", "resource",
				fields("name", resource(), pick(t, "targetAverageUtilization", "targetAverageValue"),
					pick(t, "80", `"70"`)))
		}
		return fields("type", pick(t, "Resource", "resource", "-"), "resource",
			fields("name", resource(), "target", fields(
				"type", pick(t, "Utilization", "AverageValue", "-"), pick(t, "averageUtilization",
					"averageValue"), pick(t,
					"80", `"60"`, "50%", "5", "0.8", "500m"))))
	}
	return fields("apiVersion", pick(t, "autoscaling/v2", "autoscaling/v2beta1", "autoscaling/v2beta2",
		"autoscaling/v1"), "kind", "HorizontalPodAutoscaler",
		"metadata", fields("name", name), "spec", fields("scaleTargetRef", ref, "maxReplicas", pick(t, "5", `"5"`),
			"targetCPUUtilizationPercentage", pick(t, "-", "-", "80", `"60"`), "metrics", rapid.SampledFrom([]any{
				absent{}, nil, some(t, 0, 4, metric), some(t, 2, 4, metric),
			}).Draw(t, "metrics")))
}
