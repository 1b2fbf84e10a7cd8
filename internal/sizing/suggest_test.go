package sizing_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
	. "github.com/hpafix/hpafix/internal/testkit"
)

// suggest sizes a Deployment of 2 to 12 pods, at 80%, from use that is spread over a period.
func suggest(t *testing.T, resource, resources string, period time.Duration, use ...float64) *sizing.Suggestion {
	t.Helper()
	input, err := engine.Read(engine.File{Name: "release", Content: fmt.Appendf(nil, `apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 12
  metrics: [{type: Resource, resource: {name: %s, target: {type: Utilization, averageUtilization: 80}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec: {template: {spec: {containers: [{name: app, resources: %s}]}}}
`, resource, resources)})
	Must(t, err)
	history := &sizing.History{}
	for i, amount := range use {
		history.Add("shop", sizing.Stem("web-5d9c7b6f4-x2x9k"), "app", resource,
			period.Milliseconds()*int64(i)/int64(len(use)), amount)
	}
	return sizing.Suggest(scaling.NewRelease(input.Streams[0].Objects, nil, "").Autoscalers[0], history)[0]
}

func TestSuggest(t *testing.T) {
	const week, mebibyte = 7 * 24 * time.Hour, 1 << 20
	daily := []float64{0.4, 1, 4}
	for name, c := range map[string]struct {
		resource, resources string
		period              time.Duration
		use                 []float64
		want, caveat        string
	}{
		"the peak fits with headroom":       {"cpu", "{}", week, daily, "500m", ""},
		"today's request does not matter":   {"cpu", "{requests: {cpu: 10m}}", week, daily, "500m", ""},
		"quiet hours return to the minimum": {"cpu", "{}", week, []float64{1.6, 2, 2.4}, "1", ""},
		"a request that serves is left":     {"cpu", "{requests: {cpu: 777m}}", week, daily, "777m", ""},
		"one that never scales is lowered":  {"cpu", "{requests: {cpu: 8}}", week, daily, "500m", ""},
		"but not on the word of a sample":   {"cpu", "{requests: {cpu: 8}}", time.Minute, daily, "8", ""},
		"limits hold": {
			"cpu", "{requests: {cpu: 10m}, limits: {cpu: 200m}}", week, daily, "200m", "its limits do not allow",
		},
		"memory goes by peak and target": {
			"memory", "{}", week, []float64{100 * mebibyte, 400 * mebibyte}, "600Mi", "",
		},
		"no data, no suggestion": {"cpu", "{}", week, nil, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := suggest(t, c.resource, c.resources, c.period, c.use...)
			if caveats := strings.Join(s.Caveats, " "); s.Requests["app"] != c.want ||
				!strings.Contains(caveats, c.caveat) || c.caveat == "" && caveats != "" {
				t.Fatalf("got %v with %q, want %s with %q", s.Requests, caveats, c.want, c.caveat)
			}
			if c.want == "" || c.caveat != "" {
				return
			}
			again := suggest(t, c.resource, fmt.Sprintf("{requests: {%s: %s}}", c.resource, c.want), c.period, c.use...)
			if !again.Serves || !maps.Equal(again.Requests, s.Requests) {
				t.Errorf("suggesting again gives %v", again.Requests)
			}
		})
	}
}

func TestStemTellsWorkloadsApart(t *testing.T) {
	for pod, want := range map[string]string{
		"web-5d9c7b6f4-x2x9k":     "/web//",
		"web-api-5d9c7b6f4-x2x9k": "/web-api//",
		"web-0":                   "//web/",
		"web-x2x9k":               "///web",
	} {
		if got := sizing.Stem(pod); got != want {
			t.Errorf("%s has the stem %q, want %q", pod, got, want)
		}
	}
}
