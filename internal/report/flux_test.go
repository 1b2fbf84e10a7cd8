package report_test

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hpafix/hpafix/internal/report"
	. "github.com/hpafix/hpafix/internal/testkit"
	"github.com/hpafix/hpafix/postrender"
)

func run(t *testing.T, input []byte, container string) report.Run {
	t.Helper()
	renderer, err := postrender.New(postrender.Options{Container: container, Requests: map[string]string{"cpu": "100m", "memory": "128Mi"}})
	Must(t, err)
	result, err := renderer.Repair(postrender.File{Name: "in.yaml", Content: input})
	Must(t, err)
	return report.Run{Result: result}
}

// requireSameAsFilter passes both sides through kustomize, as Flux would.
func requireSameAsFilter(t *testing.T, r report.Run) {
	t.Helper()
	input := r.Files[0].Before
	if bytes.Equal(input, r.Manifests()) {
		return
	}
	block, err := r.Flux("")
	if _, refusal := Flux(input, nil); refusal != nil {
		if err == nil {
			t.Errorf("hpafix did not say that kustomize refuses the stream: %v", refusal)
		}
		return
	}
	Must(t, err)
	want, err := Flux(r.Manifests(), nil)
	Must(t, err)
	got, err := Flux(input, block)
	if difference := Difference(want, got); err != nil || difference != "" {
		t.Errorf("%v\n%s\n%s", err, difference, block)
	}
}

func TestFluxArrivesAtTheFiltersResultOnTheCorpus(t *testing.T) {
	for _, file := range Releases(t) {
		t.Run(filepath.Base(file), func(t *testing.T) { requireSameAsFilter(t, run(t, Read(t, file), "")) })
	}
}

func TestFluxArrivesAtTheFiltersResultForEveryRule(t *testing.T) {
	for name, input := range ScriptInputs(t) {
		// The "unclear" inputs hold objects that are not valid Kubernetes at all.
		ofRule := func(rule postrender.Rule) bool { return strings.HasPrefix(name, rule.Name+"/") }
		if slices.ContainsFunc(postrender.Rules(), ofRule) && !strings.HasSuffix(name, "unclear.yaml") {
			t.Run(name, func(t *testing.T) {
				requireSameAsFilter(t, run(t, input, ""))
				requireSameAsFilter(t, run(t, input, "app"))
			})
		}
	}
}

const rollout = `apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: a.b}
spec:
  replicas: 2
  template:
    spec:
      containers:
      - {name: first, resources: {requests: {cpu: 1, memory: 1Gi}}}
      - {name: second}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: a.b}
spec:
  scaleTargetRef: {apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: a.b}
  maxReplicas: 5
  metrics:
  - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}
  - {type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 70}}}
`

func TestFluxPatchesReachTheirObjectAlone(t *testing.T) {
	workload, _, _ := strings.Cut(rollout, "---\n")
	requireSameAsFilter(t, run(t, []byte(rollout+
		"---\n"+strings.Replace(workload, "a.b", "a-b", 1)+
		"---\n"+strings.Replace(workload, "a.b", "a.b, namespace: other", 1)), ""))
}

func TestStaleFluxPatchesFail(t *testing.T) {
	block, err := run(t, []byte(rollout), "").Flux("")
	Must(t, err)
	for old, changed := range map[string]string{
		"      - {name: first":   "      - {name: new}\n      - {name: first",
		"{name: second}":         "{name: second, resources: {limits: {cpu: 2}}}",
		"averageUtilization: 70": "averageUtilization: 60",
		"replicas: 2":            "replicas: 0",
	} {
		if _, err := Flux([]byte(strings.Replace(rollout, old, changed, 1)), block); err == nil {
			t.Errorf("the patches still applied with %q", changed)
		}
	}
}

func TestFluxPatchesHoldNoTriggerCredentials(t *testing.T) {
	r := run(t, []byte(`{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: a}, spec: {triggers: [
  null, {type: rabbitmq, metadata: {host: "amqp://user:hunter2@mq", value: 20}}]}}`), "")
	block, err := r.Flux("")
	if err != nil || bytes.Contains(block, []byte("hunter2")) || !bytes.Contains(block, []byte(`value: "20"`)) {
		t.Errorf("%v\n%s", err, block)
	}
}
