package patch_test

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/flux/patch"
	. "github.com/hpafix/hpafix/internal/testkit"
)

func run(t *testing.T, input []byte, container string) *engine.Outcome {
	t.Helper()
	e, err := engine.New(config.Options{
		Container: container, Requests: map[string]string{"cpu": "100m", "memory": "128Mi"},
	}, finding.Shell)
	Must(t, err)
	outcome, err := e.Repair(engine.ClusterInfo{}, engine.File{Name: "in.yaml", Content: input})
	Must(t, err)
	return outcome
}

// requireSameAsPostRenderer passes both sides through kustomize, as Flux would.
func requireSameAsPostRenderer(t *testing.T, outcome *engine.Outcome) {
	t.Helper()
	input := outcome.Files[0].Text
	block, err := patch.Block(outcome)
	if bytes.Equal(input, outcome.Manifests()) {
		if err != nil || string(block) != "postRenderers: []\n" {
			t.Errorf("nothing was repaired, yet: %v\n%s", err, block)
		}
		return
	}
	if _, refusal := Flux(input, nil); refusal != nil {
		if err == nil || !strings.Contains(err.Error(), "kustomize refuses") {
			t.Errorf("hpafix says %v, where kustomize refuses the stream: %v", err, refusal)
		}
		return
	}
	Must(t, err)
	want, err := Flux(outcome.Manifests(), nil)
	Must(t, err)
	got, err := Flux(input, block)
	if difference := Difference(want, got); err != nil || difference != "" {
		t.Errorf("%v\n%s\n%s", err, difference, block)
	}
}

func TestFluxPatchesEqualThePostRendererOnTheCorpus(t *testing.T) {
	for _, file := range Releases(t) {
		t.Run(filepath.Base(file), func(t *testing.T) { requireSameAsPostRenderer(t, run(t, Read(t, file), "")) })
	}
}

func TestFluxPatchesEqualThePostRendererForEveryRule(t *testing.T) {
	for name, input := range ScriptInputs(t) {
		// The "unclear" inputs hold objects that are not valid Kubernetes at all.
		ofRule := func(rule fixes.Rule) bool { return strings.HasPrefix(name, rule.Name+"/") }
		if slices.ContainsFunc(fixes.All(), ofRule) && !strings.HasSuffix(name, "unclear.yaml") {
			t.Run(name, func(t *testing.T) {
				requireSameAsPostRenderer(t, run(t, input, ""))
				requireSameAsPostRenderer(t, run(t, input, "app"))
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
	requireSameAsPostRenderer(t, run(t, []byte(rollout+"---\n"+strings.Replace(workload, "a.b", "a-b", 1)+
		"---\n"+strings.Replace(workload, "a.b", "a.b, namespace: other", 1)), ""))
}

func TestFluxPatchesLetSafeChangesThrough(t *testing.T) {
	block, err := patch.Block(run(t, []byte(rollout), ""))
	Must(t, err)
	for name, change := range map[string][2]string{
		"another count":    {"replicas: 2", "replicas: 5"},
		"a planned stop":   {"replicas: 2", "replicas: 0"},
		"no count":         {"  replicas: 2\n", ""},
		"an added limit":   {"{name: second}", "{name: second, resources: {limits: {cpu: 2}}}"},
		"a stated request": {"{name: second}", "{name: second, resources: {requests: {cpu: 2}}}"},
		"a container less": {"      - {name: second}\n", ""},
		"another target":   {"averageUtilization: 70", "averageUtilization: 60"},
	} {
		changed := []byte(strings.Replace(rollout, change[0], change[1], 1))
		want, err := Flux(run(t, changed, "").Manifests(), nil)
		Must(t, err)
		got, err := Flux(changed, block)
		if difference := Difference(want, got); err != nil || difference != "" {
			t.Errorf("%s: %v\n%s", name, err, difference)
		}
	}
}

func TestAFluxPatchFailsRatherThanChangeAnotherContainer(t *testing.T) {
	block, err := patch.Block(run(t, []byte(rollout), ""))
	Must(t, err)
	if _, err := Flux([]byte(strings.Replace(rollout, "{name: second}", "{name: new}", 1)), block); err == nil {
		t.Error("the patches still applied")
	}
}

func TestFluxPatchesHoldNoTriggerCredentials(t *testing.T) {
	r := run(t, []byte(`{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: a}, spec: {triggers: [
  null, {type: rabbitmq, metadata: {host: "amqp://user:hunter2@mq", value: 20}}]}}`), "")
	block, err := patch.Block(r)
	if err != nil || bytes.Contains(block, []byte("hunter2")) || !bytes.Contains(block, []byte(`value: "20"`)) {
		t.Errorf("%v\n%s", err, block)
	}
}

func TestFluxPatchesLeaveNothingToSubstitute(t *testing.T) {
	outcome := run(t, []byte(strings.Replace(rollout, "name: second", `name: "${SECOND}$$"`, 1)), "")
	requireSameAsPostRenderer(t, outcome)
	if block, err := patch.Block(outcome); err != nil || bytes.Contains(block, []byte("$")) ||
		!bytes.Contains(block, []byte("{SECOND}")) {
		t.Errorf("%v\n%s", err, block)
	}
}
