package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// tell writes a timeline as "2>4 metric(cpu): WHY; at-maximum 30-90 DETAIL; gap 90-300; NOTE", with times in seconds.
func tell(t *Timeline) string {
	var parts []string
	for _, c := range t.Changes {
		text := fmt.Sprintf("%d>%d %s(%s): %s", c.From, c.To, c.Cause, c.Metric, c.Why)
		if c.Rollout {
			text += " ROLLOUT"
		}
		parts = append(parts, strings.Replace(text, "()", "", 1))
	}
	span := func(i Interval) string {
		return fmt.Sprint(i.From.Sub(start).Seconds(), "-", i.To.Sub(start).Seconds())
	}
	for _, p := range t.Periods {
		parts = append(parts, fmt.Sprint(p.State, " ", span(p.Interval), " ", p.Detail))
	}
	for _, gap := range t.Gaps {
		parts = append(parts, "gap "+span(gap))
	}
	return strings.Join(append(parts, t.Notes...), "; ")
}

// requireParts compares the parts of two texts. In those that are wanted, the first "*" stands for any text.
func requireParts(t *testing.T, got, want string) {
	t.Helper()
	fits := func(got, want string) bool {
		before, after, isOpen := strings.Cut(want, "*")
		return got == want || isOpen && strings.HasPrefix(got, before) && strings.Contains(got[len(before):], after)
	}
	if !slices.EqualFunc(strings.Split(got, "; "), strings.Split(want, "; "), fits) {
		t.Errorf("\ngot  %s\nwant %s", got, want)
	}
}

const (
	noWindow = "{scaleDown: {stabilizationWindowSeconds: 0}}"
	onePod   = "policies: [{type: Pods, value: 1, periodSeconds: 60}]"
	// scaledObject has the HPA that KEDA has made of it.
	scaledObject = workload + `
---
{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: web, uid: b}, spec: {maxReplicaCount: 20,
  scaleTargetRef: {name: web}, triggers: [{type: redis, metadata: {listLength: '100'}}]}}
---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: keda-hpa-web, uid: a, ownerReferences:
  [{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, name: web, controller: true}]}, spec: {maxReplicas: 20,
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, metrics: [` + queue + "]}}\n"
)

var ofKEDA = []string{"horizontalpodautoscaler=web", "horizontalpodautoscaler=keda-hpa-web"}

func TestStories(t *testing.T) {
	withMemory := hpa(cpu+", "+memory, "")
	idle := strings.Replace(scaledObject, "maxReplicaCount", "idleReplicaCount: 0, minReplicaCount: 2, maxReplicaCount",
		1)
	for _, c := range []struct {
		name, scrapes, want string
		// objects is an HPA on cpu unless it is set.
		objects string
		scraper
	}{
		{"a rise", "count cpu | 4 160 | 8 80", "4>8 metric(cpu): cpu rose to 160%", "", scraper{}},
		{"steps are joined, with the highest reading", "count cpu | 2 120 | 3 160 | 6 110 | 8 80",
			"2>8 metric(cpu): cpu rose to 160%", "", scraper{}},
		{"steps far apart are not", "count cpu | 2 120 | 3 80 x7 | 3 120 | 5 80", "2>3 *; 3>5 *", "", scraper{}},
		{"nor those of two metrics", "count cpu memory | 2 160 40 | 4 80 40 | 4 80 120 | 6 60 80",
			"2>4 metric(cpu)*; 4>6 metric(memory)*", withMemory, scraper{}},
		{"a rise that the new pods have absorbed", "count cpu | 4 75 | 8 75",
			"4>8 metric(cpu): cpu rose, and was at 75% afterwards", "", scraper{}},
		{"a rise that the status proves", "count current cpu | 4 4 40 | 8 4 40", "4>8 metric(cpu)*", "", scraper{}},
		{"memory in a surge", "count pods updated current memory | 3 4 1 3 69 | 4 5 2 4 69",
			"3>4 metric(memory): *surge pods too ROLLOUT", hpa(memory, ""), scraper{}},
		{"a rise without readings", "count current cpu | 2 2 - | 4 2 - | 8 8 -",
			"2>4 metric(cpu): *not recorded; 4>8 unknown*; The series have no readings*", "", scraper{}},
		{"the highest metric names a fall", "count cpu memory | 8 20 40 | 4 40 40", "8>4 metric(memory)*", withMemory,
			scraper{}},
		{"steps of two causes are not joined", "count cpu | 2 80 x2 | 6 25 | 9 80", "2>6 other-writer*; 6>9 metric*",
			"", scraper{}},
		{"a rollout marks the joined change", "count updated cpu | 2 1 160 | 4 4 160 | 8 8 80", "2>8 *ROLLOUT", "",
			scraper{}},
		{"a rise far above the load", "count cpu | 4 75 | 8 45", "4>8 other-writer*", "", scraper{}},
		{"a rise by hand", "count cpu | 4 40 | 8 20", "4>8 other-writer: *cpu was at only 40%", "", scraper{}},
		{"a small one may be noise", "count cpu | 2 40 | 3 30", "2>3 unknown*", "", scraper{}},
		{"so may one on many pods", "count cpu | 10 20 | 13 20", "10>13 unknown*", "", scraper{}},
		{"a burst fits in a minute", "count cpu | 4 40 | 8 20", "4>8 unknown*", "", scraper{every: time.Minute}},
		{"or before a failure", "count inactive cpu | 4 0 40 | 8 1 -", "4>8 unknown*; no-metric 30-60 ", "", scraper{}},
		{"the window may hold an earlier count", "count desired cpu | 8 8 10 | 4 8 10 | 8 8 10",
			"8>4 other-writer*; 4>8 unknown*", "", scraper{}},
		{"for five minutes", "count cpu | 8 40 | 4 80 | 4 10 x11 | 8 5", "8>4 metric*; 4>8 other-writer*", "",
			scraper{}},
		{"but not under a behavior", "count desired cpu | 8 8 80 | 4 8 10 | 8 8 10",
			"8>4 other-writer*; 4>8 other-writer*", hpa(cpu, "{scaleUp: {}}"), scraper{}},
		{"a rise too fast", "count cpu | 2 400 | 10 80", "2>10 other-writer: *faster", "", scraper{}},
		{"two writes reach further", "count gen cpu | 2 1 400 | 10 3 80", "2>10 metric*", "", scraper{}},
		{"today's policy may be new", "count cpu | 4 160 | 8 80", "4>8 metric*", hpa(cpu, "{scaleUp: {"+onePod+"}}"),
			scraper{}},
		{"a workload that was made anew", "count gen cpu | 2 9 400 | 10 2 80", "2>10 metric*", "", scraper{}},

		{"a fall", "count cpu | 8 80 | 8 40 x10 | 4 80",
			"8>4 metric(cpu): cpu was at 40%, and the 5m window passed",
			"", scraper{}},
		{"a fall without a window", "count cpu | 8 80 | 4 70", "8>4 metric(cpu): cpu was at 70%", hpa(cpu,
			noWindow), scraper{}},
		{"one that no reading allows", "count memory | 8 69 | 2 69", "8>2 unknown: *so few", hpa(memory, noWindow),
			scraper{}},
		{"a longer window may be new", "count cpu | 8 80 | 8 40 x10 | 4 80", "8>4 metric*",
			hpa(cpu, "{scaleDown: {stabilizationWindowSeconds: 900}}"), scraper{}},
		{"the cluster's may be shorter", "count cpu | 8 80 | 8 40 x2 | 4 80", "8>4 unknown: *window", "", scraper{}},
		{"unless the status tells", "count current cpu | 8 8 80 | 8 8 30 | 4 8 45", "8>4 metric*was at 45%", "",
			scraper{}},
		{"or the fall is undone", "count cpu | 8 80 | 8 40 | 4 80 | 8 40",
			"8>4 other-writer*; 4>8 metric(cpu): the HPA went back*", "", scraper{}},
		{"even before the next scrape", "count gen current cpu | 8 1 8 80 | 8 1 8 40 | 6 3 4 120",
			"8>4 other-writer*; 4>6 *", "", scraper{}},
		{"one pod may come and go", "count gen current cpu | 4 1 4 60 | 4 3 3 100", "4>3 metric*; 3>4 metric*", "",
			scraper{}},
		{"and more without a window", "count gen current cpu | 8 1 8 40 | 8 3 4 160", "8>4 metric*; 4>8 metric*",
			hpa(cpu, noWindow), scraper{}},
		{"a fall as the metric returns", "count inactive cpu | 8 1 - | 4 0 70", "8>4 metric*; no-metric*", "",
			scraper{}},
		{"a fall without readings", "count cpu | 8 - | 4 100", "8>4 unknown: *no reading between", "", scraper{}},
		{"a fall too steep", "count cpu | 8 20 | 2 80", "8>2 unknown: *policies", hpa(cpu, "{scaleDown: {"+onePod+"}}"),
			scraper{}},
		{"a reset", "count cpu | 8 80 | 2 80", "8>2 other-writer: *cpu asked for 8 pods", "", scraper{}},
		{"a reset between two scrapes", "count gen current cpu | 8 1 8 80 | 4 3 2 320",
			"8>2 other-writer*; 2>4 metric*", "", scraper{}},
		{"and under a low load", "count gen current cpu | 8 1 8 10 | 8 3 4 20",
			"8>4 other-writer: *undid it; 4>8 metric*", "", scraper{}},
		{"a step that was overwritten", "count gen current desired cpu | 4 1 4 4 80 | 3 3 4 8 160",
			"4>8 metric*; 8>3 other-writer*", "", scraper{}},
		{"one write hides no count", "count current cpu | 4 4 160 | 8 3 80", "4>8 metric*", "", scraper{}},
		{"nor does a stale status", "count gen current cpu | 4 1 2 160 | 8 3 2 80", "4>8 metric*", "", scraper{}},
		{"a change that the HPA has not seen", "count current desired cpu | 4 4 4 160 | 8 4 4 160",
			"4>8 other-writer: something else set replicas", "", scraper{}},

		{"below the minimum", "count gen current cpu | 2 1 2 40 | 2 3 1 -",
			"2>1 other-writer: *below the minimum; 1>2 bounds: the HPA kept to its minimum of 2", "", scraper{}},
		{"through the minimum", "count gen cpu | 1 1 320 | 4 3 80", "1>2 bounds*; 2>4 metric*", "", scraper{}},
		{"above the maximum", "count cpu | 16 160 | 24 80", "16>24 other-writer: *above the maximum; at-maximum*", "",
			scraper{}},
		{"a moved minimum", "count min cpu | 2 2 20 | 2 5 20 | 5 5 10 x11 | 2 2 10",
			"2>5 bounds: the minimum went from 2 to 5; 5>2 metric(cpu): the minimum was lowered to 2*", "", scraper{}},
		{"a moved maximum", "count max cpu | 8 20 80 | 4 4 160 x2 | 8 20 80",
			"8>4 bounds: the maximum went from 20 to 4; 4>8 metric*maximum was raised to 20; at-maximum 30-90 *",
			"", scraper{}},
		{"a need that the maximum had cut", "count max cpu | 4 4 160 | 4 4 20 | 8 20 10",
			"4>8 metric(cpu): the HPA went back*; at-maximum 0-60 with cpu up to 160%", "", scraper{}},
		{"past the minimum", "count cpu | 1 320 | 4 80", "1>4 metric*", "", scraper{}},
		{"past the maximum", "count max cpu | 8 20 20 | 2 4 80", "8>2 metric*", "", scraper{}},
		{"up to the maximum", "count max cpu | 4 8 160 | 8 8 90", "4>8 metric*; at-maximum*", "", scraper{}},
		{"a fixed count", "count min max cpu | 3 3 3 90", "at-maximum 0-30 which is also the minimum", "", scraper{}},
		{"a failing metric", "count inactive cpu | 4 0 80 | 4 1 160 | 8 1 160 | 8 0 80",
			"4>8 other-writer: *had no metric; no-metric 30-90 ", "", scraper{}},
		{"switched off", "count inactive cpu | 4 0 80 | 0 1 - | 4 0 160",
			"4>0 other-writer*; 0>4 other-writer: something else set replicas; no-metric 30-60 since 0 replicas*", "",
			scraper{}},

		{"a lost scrape is no gap", "count cpu | 4 160 x3 | lost | 8 80", "4>8 metric*", "", scraper{}},
		{"gaps", "count max cpu | lost x4 | 4 4 160 x3 | lost x4 | 8 8 80 x2 | lost x4",
			"4>8 unknown: *gap; at-maximum 120-210 *; at-maximum 330-390 *; gap 0-120; gap 210-330; gap 390-510", "",
			scraper{}},
		{"a gap hides counts and rollouts", "count gen current updated cpu | 4 1 4 2 80 x3 | lost x4 | 8 5 2 8 80",
			"4>8 unknown: cause unknown: it changed during the gap; gap*", "", scraper{}},
		{"rare scrapes", "count cpu | 4 80 x3", "It is scraped only every 5m*", "", scraper{every: 5 * time.Minute}},
		{"no series", "count cpu | lost", "Prometheus has no series*", "", scraper{}},

		{"a StatefulSet", "count updated cpu | 4 4 160 | 8 2 80", "4>8 metric(cpu)*ROLLOUT",
			strings.ReplaceAll(hpa(cpu, ""), "Deployment", "StatefulSet"),
			scraper{rename: []string{"deployment_spec", "statefulset", "deployment", "statefulset"}}},
		{"an Argo Rollout", "count current desired inactive cpu | 9 4 4 0 160 | 9 8 8 0 80 | 9 3 8 1 - x2",
			"4>8 metric*; 8>3 *; no-metric*; There are no series about Rollout*",
			strings.ReplaceAll(hpa(cpu, ""), "apps/v1, kind: Deployment", "argoproj.io/v1alpha1, kind: Rollout"),
			scraper{}},
		{"the old names", "count cpu | 4 160 | 8 80", "4>8 metric*", "",
			scraper{rename: []string{"horizontalpodautoscaler", "hpa"}}},
		{"a metric of pods", "count rps | 4 200 | 8 100", "4>8 metric(rps): rps rose to 200",
			hpa("{type: Pods, pods: {metric: {name: rps}, target: {type: AverageValue, averageValue: 100}}}", ""),
			scraper{}},
		{"an external value", "count lag | 4 200 | 8 100", "4>8 metric(lag): lag rose to 200",
			hpa("{type: External, external: {metric: {name: lag}, target: {type: Value, value: 100}}}", ""), scraper{}},
		{"a container, under the scraper's label", "count cpu | 4 160 | 8 80",
			"4>8 metric(cpu): cpu of app rose to 160%",
			hpa(strings.Replace(cpu, "Resource, resource: {", "ContainerResource, containerResource: {container: app, ",
				1), ""),
			scraper{rename: []string{"namespace=", "container=kube-state-metrics namespace="}}},
		{"KEDA to zero and back",
			"count min inactive current queue | 1 1 0 1 0 | 0 1 1 0 - x2 | 1 1 1 0 - | 1 1 0 1 400 | 4 1 0 4 100",
			"1>0 metric: KEDA found no trigger active; 0>1 metric(queue): KEDA found*; 1>4 metric*", scaledObject,
			scraper{rename: ofKEDA}},
		{"to zero under load", "count min inactive queue | 8 1 0 100 | 0 1 1 -", "8>0 unknown: *asked for more",
			scaledObject, scraper{rename: ofKEDA}},
		{"to zero by a pause", "count min desired queue | 1 1 1 0 | 0 1 - -", "1>0 unknown: *paused", scaledObject,
			scraper{rename: ofKEDA}},
		{"a rise from just above the target", "count cpu | 4 82 | 8 41", "4>8 other-writer*", "", scraper{}},
		{"KEDA's idle count", "count inactive queue | 2 0 0 | 0 1 -", "2>0 metric*", idle, scraper{rename: ofKEDA}},
		{"a kind of another group", "count desired current cpu | 9 4 4 80", "There are no series about*",
			strings.ReplaceAll(hpa(cpu, ""), "apps/v1, kind: Deployment", "apps.kruise.io/v1, kind: Deployment"),
			scraper{}},
		{"a pause of KEDA", "count desired queue | 4 4 100 | 4 - - | 2 - - x2", "4>2 unknown: *no series of the HPA",
			scaledObject, scraper{rename: ofKEDA}},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.rows = table(c.scrapes)
			requireParts(t, tell(read(t, cmp.Or(c.objects, hpa(cpu, "")), c.scraper)), c.want)
		})
	}
}

func TestANewTargetIsNamed(t *testing.T) {
	past := read(t, hpa(cpu, ""), scraper{rows: table("count cpu | 4 80 x2 | 8 40 x2")})
	copy(past.recording.metrics[0].target, []float64{80, 40, 40, 40})
	if got := past.recording.steps()[0].Why; got != "the cpu target went from 80% to 40%" {
		t.Errorf("got %q", got)
	}
}

func TestNoWindowPassesBeforeARiseIsTakenBack(t *testing.T) {
	past := read(t, hpa(cpu, ""), scraper{rows: table("count cpu | 4 80 x2 | 12 26 | 4 80")})
	if got := past.Changes[1]; got.Cause != ByMetric || strings.Contains(got.Why, "window") {
		t.Errorf("got %+v", got)
	}
}

func TestSeveralSources(t *testing.T) {
	rows := table("count cpu | 4 80 x2 | 4 160 | 8 80 x3")
	source := func(label string, first time.Duration, rows []row) scraper {
		return scraper{rows: rows, first: first * time.Second, rename: []string{"namespace=", label + " namespace="}}
	}
	const rise = "4>8 metric(cpu): cpu rose to 160%"
	for name, c := range map[string]struct {
		scrapers []scraper
		want     string
	}{
		"two scrapers": {[]scraper{source("replica=a", 0, rows), source("replica=b", 10, rows[1:])}, rise},
		"a restart":    {[]scraper{source("instance=a", 0, rows[:3]), source("instance=b", 100, rows[3:])}, rise},
		"shards":       {shards(source("", 0, rows), source("", 20, rows)), rise},
		"a later status": {
			shards(source("", 0, rows[1:5]), source("", 20,
				table("count current cpu | 4 4 80 | 4 4 160 | 12 8 120 x2"))), rise,
		},
		"one cluster": {[]scraper{source("cluster=a", 0, rows)}, rise},
		"two clusters": {
			[]scraper{source("cluster=a", 0, rows), source("cluster=b", 0, rows)},
			"*--prometheus-selector cluster=NAME",
		},
	} {
		t.Run(name, func(t *testing.T) { requireParts(t, tell(read(t, hpa(cpu, ""), c.scrapers...)), c.want) })
	}
}

// event returns one of the HPA's rescales, with times in seconds.
func event(first, last, count int, message string) string {
	at := func(seconds int) string { return start.Add(time.Duration(seconds) * time.Second).Format(time.RFC3339) }
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Event, metadata: {name: e%d}, involvedObject: {kind: HorizontalPodAutoscaler, name: web},
  reason: SuccessfulRescale, firstTimestamp: %q, lastTimestamp: %q, count: %d, message: %q}
`, last, at(first), at(last), count, message)
}

func TestEvents(t *testing.T) {
	const (
		up   = "; reason: cpu resource utilization (percentage of request) above target"
		down = "; reason: All metrics below target"
		note = "Why, so this is from the events*"
	)
	once := func(at int, message string) string { return event(at, at, 1, "New size: "+message) }
	for name, c := range map[string]struct{ events, want string }{
		"in a row": {once(-10, "2"+down) + once(10, "3"+up) + once(30, "4"+up), "2>4 metric(cpu)*; " + note},
		"a bound": {once(10, "4; reason: Current number of replicas below Spec.MinReplicas"), "-1>4 bounds*; " +
			note},
		"after a reset": {once(10, "8"+up) + once(30, "4"+up), "-1>8 *; -1>4 *; " + note},
		"another count": {once(10, "8"+up), "-1>8 *; " + note + "; The count is 4 now*"},
		"repeats": {
			event(10, 900, 5, "New size: 4"+up) + once(400, "2"+down),
			"-1>4 *; -1>2 *; -1>4 *; " + note + "; The events count 3 more changes*",
		},
		"combined": {
			event(10, 900, 5, "(combined from similar events): New size: 4"+up),
			"-1>4 *; " + note + "; The events count 4 more changes*",
		},
	} {
		t.Run(name, func(t *testing.T) {
			asked := Interval{start.Add(-11 * time.Hour), start.Add(time.Hour)}
			past := OfEvents(autoscalerIn(t, hpa(cpu, "")+c.events), asked, "Why")
			if len(past.Gaps) == 0 || past.Gaps[0].Length() < 11*time.Hour-time.Minute {
				t.Errorf("the time before the events is not a gap: %v", past.Gaps)
			}
			past.Gaps = nil
			requireParts(t, tell(past), c.want)
		})
	}
	for events, want := range map[string]string{
		once(20, "8"+up): "4>8 metric(cpu)*", once(40, "8"+up): "4>8 other-writer*",
		once(20, "7"+up): "4>8 other-writer*", once(20, "8"+down): "4>8 other-writer*",
		once(-20, "8"+up): "4>8 other-writer*",
	} {
		requireParts(t, tell(read(t, hpa(cpu, "")+events, scraper{rows: table("count cpu | 4 40 | 8 20")})), want)
	}
}

func TestStatusAddsPeriodsToEvents(t *testing.T) {
	status := "null}, status: {conditions: [{type: ScalingActive, status: 'False', reason: FailedGetResourceMetric}]}}"
	objects := strings.NewReplacer("null}}", status, "maxReplicas: 20", "maxReplicas: 4").Replace(hpa(cpu, ""))
	requireParts(t, tell(OfEvents(autoscalerIn(t, objects), Interval{start, start.Add(time.Hour)}, "Why")),
		"at-maximum *-3600; no-metric *-3600 with FailedGetResourceMetric; Why*")
}

func TestCurvesKeepShortDipsAndGaps(t *testing.T) {
	rows := table("count gen current cpu | 8 1 8 80 x1000 | 8 3 2 320 | 8 3 8 80 x1000 | lost x800")
	past := read(t, hpa(cpu, ""), scraper{rows: rows})
	got := []Range{past.Pods.Range(), past.Readings[0].Reading.Range()}
	if want := []Range{{2, 8}, {80, 320}}; !slices.Equal(got, want) || !past.Pods[slots-1].IsGap() {
		t.Errorf("got %v, and %v at the end; want %v and a gap", got, past.Pods[slots-1], want)
	}
}

func TestWorstComesFirst(t *testing.T) {
	var want []*Timeline
	for _, scrapes := range []string{
		"count max cpu | 4 4 90 x20", "count cpu | 8 80 | 2 80", "count cpu | 4 160 | 8 80",
		"count min max cpu | 3 3 3 90 x40",
	} {
		want = append(want, read(t, hpa(cpu, ""), scraper{rows: table(scrapes)}))
	}
	got := slices.Clone(want)
	slices.Reverse(got)
	if SortWorstFirst(got); !slices.Equal(got, want) {
		t.Errorf("the first is %q", tell(got[0]))
	}
}
