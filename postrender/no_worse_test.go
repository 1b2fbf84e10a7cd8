package postrender_test

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "github.com/hpafix/hpafix/internal/testkit"
	"github.com/hpafix/hpafix/postrender"
)

// A fate is what becomes of a workload on a cluster, by a model that knows only
// the objects that drawRisks makes, and shares no code with the engine. Like Helm 3, it ignores unknown fields.
type fate struct {
	// busy is the count under load, after a fresh install.
	busy int64
	// follows is set if the count rises with the load and falls again.
	follows bool
	// pinned is set if a target of a few bytes holds the count at the maximum.
	pinned bool
}

func number(value any, otherwise int64) int64 {
	if n, ok := value.(int64); ok {
		return n
	}
	return otherwise
}

func fateOf(release []any) fate {
	workload := release[0]
	f := fate{busy: number(At(workload, "spec.replicas"), 1)}
	hpas := slices.DeleteFunc(slices.Clone(release), func(o any) bool {
		return At(o, "kind") != "HorizontalPodAutoscaler" ||
			At(o, "spec.scaleTargetRef.kind") != At(workload, "kind") || !exists(o)
	})
	for _, hpa := range hpas {
		if f.busy > 0 {
			f.busy = max(f.busy, number(At(hpa, "spec.minReplicas"), 1))
		}
	}
	if len(hpas) == 1 && f.busy > 0 {
		f = scaled(f, hpas[0], At(workload, "spec.template.spec.containers.0.resources.requests"))
	}
	f.busy = min(f.busy, admitted(workload, Find(release, "ResourceQuota/team")))
	return f
}

// exists reports whether the server accepts an HPA, and Helm leaves it there.
func exists(hpa any) bool {
	most, isNumber := At(hpa, "spec.maxReplicas").(int64)
	hook := fmt.Sprint(At(hpa, "metadata.annotations"))
	window := number(At(hpa, "spec.behavior.scaleDown.stabilizationWindowSeconds"), 0)
	return isNumber && window <= 3600 && most >= number(At(hpa, "spec.minReplicas"), 1) &&
		!strings.Contains(hook, "test") && !strings.Contains(hook, "succeeded")
}

func scaled(f fate, hpa, requests any) fate {
	var working, failing, amounts int
	metrics, stated := At(hpa, "spec.metrics").([]any)
	if !stated {
		metrics = []any{fields("resource", fields("name", "cpu"))}
	}
	for _, m := range metrics {
		switch name := fmt.Sprint(At(m, "resource.name")); {
		case At(m, "resource.target.averageValue") != nil:
			amounts, f.pinned = amounts+1, f.pinned || name == "memory"
		case At(m, "external") != nil, At(requests, name) != nil:
			working++
		default:
			failing++
		}
	}
	switch {
	case working > 0 || f.pinned:
		f.busy, f.follows = number(At(hpa, "spec.maxReplicas"), 0), failing == 0 && !f.pinned
	case amounts > 0 && failing == 0: // 80 cores are never reached
		f.busy = number(At(hpa, "spec.minReplicas"), 1)
	}
	return f
}

// admitted knows one quota, of one core, on pods that request anything.
func admitted(workload, quota any) int64 {
	requests, _ := At(workload, "spec.template.spec.containers.0.resources.requests").(map[string]any)
	hard, _ := At(quota, "spec.hard").(map[string]any)
	switch {
	case hard == nil || len(requests) == 0:
		return math.MaxInt64
	case hard["limits.cpu"] != nil || requests["cpu"] == nil:
		return 0
	}
	return map[any]int64{"100m": 10, "400m": 2}[requests["cpu"]]
}

func drawRisks(t *rapid.T) []any {
	kind := pick(t, "Deployment", "StatefulSet")
	labels := fields("app", "web")
	release := []any{fields("apiVersion", "apps/v1", "kind", kind, "metadata", fields("name", "web"), "spec", fields(
		"replicas", pick(t, "-", "0", "1", "2", "6", "6"), "selector", fields("matchLabels", labels),
		"persistentVolumeClaimRetentionPolicy", pick(t, "-", "-", "-", "-", "{whenScaled: Delete}"),
		"template", fields("metadata", fields("labels", labels), "spec",
			fields("containers", []any{fields("name", "app",
				"resources", pick(t, "-", "-", "{requests: {cpu: 100m}}", "{requests: {memory: 1Gi}}",
					"{requests: {cpu: 100m, memory: 1Gi}}"))}))))}
	metric := func(int) any {
		if rapid.IntRange(0, 3).Draw(t, "other") == 0 {
			return pick(t, "{type: External, external: {metric: {name: queue}, target: {type: Value, value: 3}}}",
				"{type: ContainerResource, containerResource: {name: cpu, container: none, target: {type: "+
					"Utilization, averageUtilization: 80}}}")
		}
		return fields("type", "Resource", "resource", fields("name", pick(t, "cpu", "memory"), "target", pick(t,
			"{type: Utilization, averageUtilization: 80}", "{type: AverageValue, averageValue: 80}",
			"{type: Utilization, averageValue: 80}")))
	}
	for i := range rapid.SampledFrom([]int{1, 1, 2}).Draw(t, "autoscalers") {
		release = append(release, fields("apiVersion", "autoscaling/v2", "kind", "HorizontalPodAutoscaler",
			"metadata", fields("name", fmt.Sprint("web-", i), "annotations",
				pick(t, "-", "-", "-", "-", "{helm.sh/hook: test}", "{helm.sh/hook: post-install}",
					"{helm.sh/hook: post-install, helm.sh/hook-delete-policy: hook-succeeded}")),
			"spec", fields("scaleTargetRef", fields("apiVersion", "apps/v1", "name", "web", "kind",
				rapid.SampledFrom([]any{kind, kind, kind, "ReplicaSet"}).Draw(t, "kind")),
				pick(t, "minReplicas", "minReplicas", "minReplica"), pick(t, "-", "1", "2", "2", "9"),
				pick(t, "maxReplicas", "maxReplicas", "maxReplicas", "maxreplicas"), pick(t, "8", "8", "8", `"8"`),
				pick(t, "behavior", "behaviour"), pick(t, "-", "-", "{scaleDown: {stabilizationWindowSeconds: 60}}",
					"{scaleDown: {stabilizationWindowSeconds: 9999}}"),
				pick(t, "metrics", "metrics", "metric"), some(t, 1, 3, metric))))
	}
	if hard := pick(t, "-", "-", "-", "{limits.cpu: 1}", "{requests.cpu: 1}"); hard != (absent{}) {
		release = append(release,
			fields("apiVersion", "v1", "kind", "ResourceQuota", "metadata", fields("name", "team"),
				"spec", fields("hard", hard, "scopes", []any{"NotBestEffort"})))
	}
	return release
}

func TestNoReleaseEndsUpWorse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 5 {
			requests := rapid.SampledFrom([]map[string]string{
				nil, {"cpu": "400m"}, {"memory": "1Gi"}, withRequests.Requests,
			}).Draw(t, "requests")
			requireNoWorse(t, postrender.Options{Requests: requests}, drawRisks(t))
		}
	})
}

func requireNoWorse(t *rapid.T, options postrender.Options, release []any) {
	var input bytes.Buffer
	for _, object := range release {
		input.WriteString("---\n" + toJSON(object) + "\n")
	}
	renderer, err := postrender.New(options)
	if err != nil {
		t.Fatal(err)
	}
	text := strings.Join(strings.Fields(input.String()), "")
	deletesVolumes := At(release[0], "spec.persistentVolumeClaimRetentionPolicy") != nil
	output, err := renderer.Run(&input)
	if err != nil { // Helm then applies nothing
		if !regexp.MustCompile(
			`"minReplicas":9|"8"|9999|"none"|"(metric|minReplica|maxreplicas|behaviour)":[^{]|behaviour`).
			MatchString(text) && !deletesVolumes {
			t.Fatalf("stopped for no cause: %v\n%s", err, &input)
		}
		return
	}
	repaired := objects(t, output.Bytes())
	before, after := fateOf(release), fateOf(repaired)
	lostCount := At(release[0], "spec.replicas") != At(repaired[0], "spec.replicas")
	if after.busy < before.busy && !before.pinned || before.follows && !after.follows || deletesVolumes && lostCount {
		t.Fatalf("%+v became %+v, with %v:\n%s\n%s", before, after, options.Requests, &input, output)
	}
	// The count is checked by the strictest host, to which an unknown field is a fault.
	hasUnknownField := regexp.MustCompile(`"(metric|minReplica|maxreplicas|behaviour)"`).Match(output.Bytes())
	if after.follows && At(repaired[0], "spec.replicas") != nil && !hasUnknownField {
		t.Fatalf("a working autoscaler is still fought:\n%s", output)
	}
	requireConverged(t, options, output.Bytes())
}
