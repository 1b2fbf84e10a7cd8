package timeline

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
)

func TestWhatIf(t *testing.T) {
	const (
		spike    = "count cpu | 4 80 x10 | 4 160 | 8 80 x10 | 8 40 x10 | 4 80 x10"
		steady   = "count cpu | 4 80 x10"
		total    = "The total of queue*"
		injected = `---
{apiVersion: v1, kind: Pod, metadata: {name: web-5d9c7-abcde, uid: c, labels: {app: web}, ownerReferences: [{apiVersion:
  apps/v1, kind: ReplicaSet, name: web-5d9c7, controller: true}]}, status: {phase: Running}, spec: {containers:
  [{name: app, resources: {requests: {cpu: 500m}}}, {name: proxy, resources: {requests: {cpu: 500m}}}]}}`
	)
	trigger := "{type: cpu, metricType: Utilization, metadata: {value: '80'}}"
	onCPU := strings.NewReplacer("{type: redis, metadata: {listLength: '100'}}", trigger, queue, cpu,
		"maxReplicaCount", "minReplicaCount: 2, maxReplicaCount").Replace(scaledObject)
	// The overlay replaces one text in the objects. The result has both replays' counts, the overlay's cores, and the
	// limits.
	for _, c := range []struct{ name, objects, scrapes, old, new, want string }{
		{"nothing", "", spike, "", "", "[4 8 4] [4 8 4] 3.0; The overlay changes nothing*"},
		{"requests", "", spike, "500m", "1", "[4 8 4] [2 4 2] 3.0"},
		{"a target", "", steady, "Utilization: 80", "Utilization: 40", "[4] [8] 4.0"},
		{"bounds", "", spike, "maxReplicas: 20", "maxReplicas: 6", "[4 8 4] [4 6 4] 2.5"},
		{"behavior", "", spike, "null", "{scaleDown: {selectPolicy: Disabled}}", "[4 8 4] [4 8] 3.5"},
		{"a limit hides load", "", spike, "{requests", "{limits: {cpu: 600m}, requests", "[4 8 4] [4 6 8 4] *"},
		{"no request", "", steady, "cpu: 500m", "cpu: 0", "Nothing is replayed: with the overlay*"},
		{"none today", strings.Replace(hpa(cpu, ""), "cpu: 500m", "cpu: 0", 1), steady, "cpu: 0", "cpu: 1",
			"Nothing is replayed, since the cpu request*"},
		{"an image", "", steady, "image: web", "image: new", "[4] [4] 2.0; The overlay's *image cannot be replayed"},
		{"a new metric", "", steady, cpu, cpu + ", " + memory, "[4] [4] 2.0; memory is not replayed*"},
		{"only a new metric", "", steady, cpu, memory, "memory is not replayed*"},
		{"no series", "", "count | lost", "500m", "1", "Nothing is replayed*"},
		{"a rollout", "", "count updated cpu | 4 2 80", "500m", "1", "[4] [2] 2.0; Rollouts*"},
		{"another writer", "", "count cpu | 4 80 x3 | 8 10 x9", "500m", "1",
			"*; *far from the recorded; *other writers"},
		{"a failure", "", "count inactive cpu | 4 0 80 | 4 1 20 x20", "500m", "1", "[4] [2] 2.0; *no metric"},
		{"a gap", "", steady + " | lost x9 | 4 80", "500m", "1", "[4] [2] 2.0; The time without data*"},
		{"the maximum", "", "count max cpu | 4 4 80", "500m", "1", "[4] [2] 2.0; At the maximum*"},
		{"shared memory", hpa(memory, ""), "count memory | 4 160 | 8 80 | 8 100 | 10 80 x20", "1Gi", "2Gi",
			"*; *share their memory"},
		{"memory of each pod", hpa(memory, ""), "count memory | 4 80 x4", "1Gi", "4Gi", "[4] [2] 1.0"},
		{"another metric", hpa(cpu+", "+memory, ""), "count cpu memory | 4 80 20 x4", cpu + ", ", "", "[4] [2] 1.0"},
		{"a sidecar that is injected", hpa(cpu, "") + injected, steady, "500m", "1500m", "[4] [2] 4.0"},
		{"a total", hpa(queue, ""), "count queue | 4 100 x4", "Value: 100", "Value: 50", "[4] [8] 4.0; " + total},
		{"a value", hpa("{type: External, external: {metric: {name: lag}, target: {type: Value, value: 100}}}", ""),
			"count lag | 4 100 x4", "value: 100", "value: 50", "[4] [8] 4.0; lag is taken to fall*"},
		{"KEDA's bounds", scaledObject, "count queue | 4 100 x4", "Count: 20", "Count: 3",
			"[4] [3] 1.5; Scaling to zero*; " + total},
		{"KEDA's trigger", scaledObject, "count queue | 4 100 x4", "'100'", "'50'",
			"[4] [4] 2.0; The overlay's spec.triggers cannot*; Scaling to zero*; " + total},
		{"KEDA's cpu", onCPU, steady, "'80'", "'40'", "[4] [8] 4.0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			today := cmp.Or(c.objects, hpa(cpu, ""))
			scrapes := scraper{rows: table(c.scrapes)}
			if strings.Contains(today, "keda") {
				scrapes.rename = ofKEDA
			}
			past := read(t, today, scrapes)
			past.WhatIf(SetupOf(past.Autoscaler), SetupOf(autoscalerIn(t, strings.Replace(today, c.old, c.new, 1))))
			got := past.Replay.Limits
			if r := past.Replay; r.Current != nil {
				got = append([]string{fmt.Sprintf("%v %v %.1f", countsOf(r.Current), countsOf(r.Overlay),
					r.Overlay.Cores)}, got...)
			}
			requireParts(t, strings.Join(got, "; "), c.want)
		})
	}
}

func countsOf(o *Outcome) (counts []int64) {
	for _, count := range o.Counts {
		counts = append(counts, count.Pods)
	}
	return counts
}

func TestTimeShort(t *testing.T) {
	// The load is above what two pods can take, and below what four can.
	for objects, scrapes := range map[string]string{hpa(cpu, ""): "count cpu | 4 80", hpa(queue,
		""): "count queue | 4 100"} {
		past := read(t, objects, scraper{rows: table(scrapes)})
		capped := strings.Replace(objects, "maxReplicas: 20", "maxReplicas: 2", 1)
		past.WhatIf(SetupOf(past.Autoscaler), SetupOf(autoscalerIn(t, capped)))
		if r := past.Replay; r.Current.Short != 0 || r.Overlay.Short != 1 {
			t.Errorf("%s: short for %g of the time today, and %g under the overlay", scrapes, r.Current.Short,
				r.Overlay.Short)
		}
	}
}
