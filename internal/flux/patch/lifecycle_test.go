package patch_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/flux/patch"
	. "github.com/hpafix/hpafix/internal/testkit"
)

const bareDeployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      initContainers:
      - {name: proxy, restartPolicy: Always}
      containers:
      - {name: app}
      - {name: logs}
`

const drainOverlay = `spec:
  strategy: {rollingUpdate: {maxSurge: 50%, maxUnavailable: 0}}
  template:
    spec:
      terminationGracePeriodSeconds: 2000000
      containers:
      - lifecycle: {preStop: {sleep: {seconds: 5}}}
      - name: app
        resources: {requests: {cpu: 1}}
        lifecycle:
          preStop:
            exec:
              command:
              - "yes"
              - "10"
              - |
                # Wait for the job, é.
                kill ${PID} $$ "$(cat /pid)" '\$x' \u0024
`

const removingOverlay = `spec:
  strategy: {rollingUpdate: {maxSurge: null}}
  template:
    spec:
      terminationGracePeriodSeconds: null
      containers: [{name: app, lifecycle: {preStop: null}}, {name: logs, lifecycle: null}]
`

// chartChanges turn the bare Deployment into what another version of its chart may render.
var chartChanges = map[string][2]string{
	"no change":       {"", ""},
	"a strategy":      {"\nspec:\n", "\nspec:\n  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 3}}\n"},
	"a null strategy": {"\nspec:\n", "\nspec:\n  strategy:\n"},
	"Recreate":        {"\nspec:\n", "\nspec:\n  strategy: {type: Recreate}\n"},
	"a grace period":  {"    spec:\n", "    spec:\n      terminationGracePeriodSeconds: 10\n"},
	"an empty map":    {"name: app}", "name: app, lifecycle: {}}"},
	"other handlers": {
		"name: app}", "name: app, lifecycle: {preStop: {httpGet: {port: 80}}, postStart: {exec: {command: [a]}}}}",
	},
	"a handler where the default goes": {"name: logs}", "name: logs, lifecycle: {preStop: {exec: {command: [a]}}}}"},
	"a container less":                 {"      - {name: logs}\n", ""},
	"a sidecar no more":                {", restartPolicy: Always", ""},
	"no init containers":               {"      initContainers:\n      - {name: proxy, restartPolicy: Always}\n", ""},
}

func overlaid(t *testing.T, input, overlay string) *engine.Outcome {
	t.Helper()
	file := Write(t, t.TempDir(), "overlay.yaml", []byte(overlay))
	e, err := engine.New(config.Options{Overlays: []string{file}}, finding.Shell)
	Must(t, err)
	outcome, err := e.Repair(engine.ClusterInfo{}, engine.File{Name: "in.yaml", Content: []byte(input)})
	Must(t, err)
	return outcome
}

// requirePatchesServe checks that the patches for one render give another what the post-renderer would.
func requirePatchesServe(t *testing.T, original, later, overlay string) {
	t.Helper()
	block, err := patch.Block(overlaid(t, original, overlay))
	Must(t, err)
	if bytes.Contains(block, []byte("$")) {
		t.Errorf("Flux could substitute in\n%s", block)
	}
	want, err := Flux(overlaid(t, later, overlay).Manifests(), nil)
	Must(t, err)
	got, err := Flux([]byte(later), block)
	if difference := Difference(want, got); err != nil || difference != "" {
		t.Errorf("%v\n%s", err, difference)
	}
}

func TestFluxPatchesSetTheLifecycleWhateverTheChartGainsOrLoses(t *testing.T) {
	for name, change := range chartChanges {
		changed := strings.Replace(bareDeployment, change[0], change[1], 1)
		t.Run(name, func(t *testing.T) {
			requirePatchesServe(t, bareDeployment, changed, drainOverlay)
			requirePatchesServe(t, changed, changed, drainOverlay)
			requirePatchesServe(t, changed, changed, removingOverlay)
			requirePatchesServe(t, changed, bareDeployment, removingOverlay)
		})
	}
}

func TestAFluxPatchFailsRatherThanGiveAnotherContainerAHandler(t *testing.T) {
	const overlay = "spec: {template: {spec: {containers: [{name: app, lifecycle: {preStop: {sleep: {seconds: 5}}}}]}}}"
	block, err := patch.Block(overlaid(t, bareDeployment, overlay))
	Must(t, err)
	if _, err := Flux([]byte(strings.Replace(bareDeployment, "name: app", "name: new", 1)), block); err == nil {
		t.Error("the patches still applied")
	}
}
