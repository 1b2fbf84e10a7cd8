//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// lifecycleFields are what an overlay may set, each as YAML on one line.
type lifecycleFields struct{ rollingUpdate, grace, app, sidecar, init string }

// or takes the chart's value for each field that the overlay leaves out.
func (f lifecycleFields) or(chart lifecycleFields) lifecycleFields {
	return lifecycleFields{
		cmp.Or(f.rollingUpdate, chart.rollingUpdate), cmp.Or(f.grace, chart.grace), cmp.Or(f.app, chart.app),
		cmp.Or(f.sidecar, chart.sidecar), cmp.Or(f.init, chart.init),
	}
}

// entry returns a map's entry and its comma, or nothing for no value.
func entry(key, value string) string {
	if value == "" {
		return ""
	}
	return key + ": " + value + ", "
}

func (f lifecycleFields) deployment() string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {
  selector: {matchLabels: {app: web}}, strategy: {%s}, template: {metadata: {labels: {app: web}}, spec: {%s
    containers: [{%sname: app, image: a}],
    initContainers: [{%sname: sidecar, image: a, restartPolicy: Always}, {%sname: init, image: a}]}}}}`, f.entries()...)
}

func (f lifecycleFields) overlay() string {
	return fmt.Sprintf(`{spec: {strategy: {%s}, template: {spec: {%s
  containers: [{%sname: app}], initContainers: [{%sname: sidecar}, {%sname: init}]}}}}`, f.entries()...)
}

func (f lifecycleFields) entries() []any {
	return []any{
		entry("rollingUpdate", f.rollingUpdate), entry("terminationGracePeriodSeconds", f.grace),
		entry("lifecycle", f.app), entry("lifecycle", f.sidecar), entry("lifecycle", f.init),
	}
}

func sleeping(handler string, seconds int) string {
	return fmt.Sprintf("{%s: {sleep: {seconds: %d}}}", handler, seconds)
}

// lifecycleCases returns pairs of a chart and an overlay, on both sides of each of the API server's limits.
func lifecycleCases() (cases [][2]lifecycleFields) {
	add := func(chart, overlay lifecycleFields) { cases = append(cases, [2]lifecycleFields{chart, overlay}) }
	var none lifecycleFields
	for _, handler := range []string{"preStop", "postStart"} {
		for _, seconds := range []int{-1, 0, 30, 31} {
			add(none, lifecycleFields{app: sleeping(handler, seconds)})
			add(none, lifecycleFields{sidecar: sleeping(handler, seconds)})
		}
		add(none, lifecycleFields{init: sleeping(handler, 1)})
		for _, grace := range []string{"0", "19", "20", "null", `"20"`, "20.5"} {
			add(lifecycleFields{app: sleeping(handler, 20)}, lifecycleFields{grace: grace})
		}
	}
	add(lifecycleFields{grace: "60"}, lifecycleFields{app: sleeping("preStop", 60)})
	add(lifecycleFields{grace: "60", app: sleeping("preStop", 60)}, lifecycleFields{grace: "null"})
	for _, handler := range []string{
		"{}", "{exec: {}}", "{exec: {command: []}}", "{exec: {command: [a]}}", "{exec: {command: [a, 1]}}",
		"{exec: {command: [a]}, sleep: {seconds: 1}}", "{exec: null, sleep: {seconds: 1}}", "{grpc: {port: 80}}",
		"{httpGet: {}}", "{httpGet: {port: 0}}", "{httpGet: {port: 65535}}", "{httpGet: {port: 65536}}",
		"{httpGet: {port: web}}", `{httpGet: {port: "80"}}`, "{httpGet: {port: a-name-too-long-1}}",
		"{httpGet: {port: 80, scheme: HTTPS, host: a, path: b}}", "{httpGet: {port: 80, scheme: https}}",
		"{httpGet: {port: 80, httpHeaders: [{name: X-A, value: b}]}}",
		"{httpGet: {port: 80, httpHeaders: [{name: X A, value: b}]}}",
	} {
		add(lifecycleFields{app: sleeping("preStop", 5)}, lifecycleFields{app: "{preStop: " + handler + "}"})
	}
	amounts := []string{"null", "0", "0%", "00%", "1", "100%", "101%", "-1", `"1"`, "0.5"}
	for _, amount := range amounts {
		for _, format := range []string{
			"{maxSurge: %s}", "{maxUnavailable: %s}", "{maxSurge: %s, maxUnavailable: 0}",
			"{maxSurge: 0%%, maxUnavailable: %s}",
		} {
			add(none, lifecycleFields{rollingUpdate: fmt.Sprintf(format, amount)})
		}
	}
	return cases
}

func TestAnOverlayStopsExactlyWhereTheAPIServerRefusesItsResult(t *testing.T) {
	t.Parallel()
	r := newRelease(t, theCluster(t), "Deployment")
	s := user(t, newHelm("4", t.TempDir())).with("KUBECONFIG="+r.cluster.kubeconfig, "KUBECACHEDIR="+r.cluster.dir)
	refusalOf := func(workload string) error {
		file := Write(t, s.dir, "workload.yaml", []byte("---\n"+workload))
		_, err := s.try(tool("current", "kubectl"), "create", "--dry-run=server", "-n", r.namespace, "-f", file)
		return err
	}
	refused := 0
	cases := lifecycleCases()
	for _, c := range cases {
		chart, overlay := c[0], c[1]
		refusal := refusalOf(overlay.or(chart).deployment())
		output, stop := s.try(hpafix, "-q", Write(t, s.dir, "chart.yaml", []byte(chart.deployment())),
			"--overlay", Write(t, s.dir, "overlay.yaml", []byte(overlay.overlay())))
		if (refusal == nil) != (stop == nil) {
			t.Errorf("%+v over %+v:\nthe API server: %v\nhpafix: %v", overlay, chart, refusal, stop)
		}
		if stop != nil {
			refused++
		} else if err := refusalOf(output); err != nil {
			t.Errorf("%+v over %+v: %v", overlay, chart, err)
		}
	}
	t.Logf("%d of %d are refused", refused, len(cases))
}

func TestRecipesThatLetPodsFinish(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment", healthy...)
		r.mustWrap(major)
		deploy := func(example string) string {
			file := Write(t, r.dir, "tuning.yaml", []byte(recipe(t, "tuning", example)))
			r.mustWrap(major, "--yes", "--overlay", file)
			return r.kubectl("get", "deployment", "shop", "-o", "yaml")
		}
		draining := deploy("seconds: 15")
		requireContains(t, draining, "seconds: 15", "terminationGracePeriodSeconds: 60", "maxUnavailable: 0")
		// The API server would refuse the handler if the earlier action stayed beside the new one.
		worker := deploy("/tmp/busy")
		requireContains(t, worker, "/tmp/busy", "terminationGracePeriodSeconds: 3600", "maxUnavailable: 25%")
		if strings.Contains(worker, "seconds: 15") {
			t.Errorf("the sleep is left:\n%s", worker)
		}
	})
}
