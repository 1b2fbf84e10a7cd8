package charts

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	sdk "helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/strvals"

	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/render"
	"github.com/hpafix/hpafix/internal/sizing"
	. "github.com/hpafix/hpafix/internal/testkit"
)

// A library runs `helm template r CHART` on Helm 3's library, in this process.
type library struct{}

func (library) Run(ctx context.Context, call helm.Call) error {
	text, err := renderCall(ctx, call)
	if err != nil {
		_, _ = fmt.Fprintln(call.Stderr, "Error:", err)
		return &helm.ExitError{Status: 1}
	}
	_, err = io.WriteString(call.Stdout, text)
	return err
}

func renderCall(ctx context.Context, call helm.Call) (string, error) {
	flags := pflag.NewFlagSet("helm", pflag.ContinueOnError)
	pipes := flags.StringArray("values", nil, "")
	sets := flags.StringArray("set", nil, "")
	setsOfJSON := flags.StringArray("set-json", nil, "")
	flags.StringArray("api-versions", nil, "")
	if err := flags.Parse(call.Args); err != nil {
		return "", err
	}
	given := map[string]any{}
	for _, name := range *pipes {
		descriptor, _ := strconv.Atoi(strings.TrimPrefix(name, "/dev/fd/"))
		layer, err := chartutil.ReadValues(call.Pipes[descriptor-3])
		if err != nil {
			return "", err
		}
		given = sizing.MergeValues(given, layer)
	}
	for _, set := range *setsOfJSON {
		if err := strvals.ParseJSON(set, given); err != nil {
			return "", err
		}
	}
	for _, set := range *sets {
		if err := strvals.ParseInto(set, given); err != nil {
			return "", err
		}
	}
	loaded, err := loader.Load(flags.Arg(2))
	if err != nil {
		return "", err
	}
	install := sdk.NewInstall(&sdk.Configuration{Log: func(string, ...any) {}})
	install.ReleaseName = flags.Arg(1)
	install.DryRun = true
	install.ClientOnly = true
	release, err := install.RunWithContext(ctx, loaded, given)
	if err != nil {
		return "", err
	}
	text := release.Manifest
	for _, hook := range release.Hooks {
		text += "---\n# Source: " + hook.Path + "\n" + hook.Manifest + "\n"
	}
	return text, nil
}

// files are those of a chart, by name.
type files map[string]string

// open writes a chart named shop. overlay is the spec of one for its HPAs, or "".
func open(t *testing.T, chart files, overlay string, flags ...string) *Chart {
	t.Helper()
	dir := t.TempDir()
	Write(t, dir, "shop/Chart.yaml", []byte("{apiVersion: v2, name: shop, version: 1.0.0}"))
	for name, text := range chart {
		Write(t, dir, "shop/"+name, []byte(text))
	}
	var options config.Options
	var helmFlags []string
	for _, flag := range flags {
		if amounts, isRequests := strings.CutPrefix(flag, "--requests="); isRequests {
			options.Requests = map[string]string{}
			for amount := range strings.SplitSeq(amounts, ",") {
				name, quantity, _ := strings.Cut(amount, "=")
				options.Requests[name] = quantity
			}
		} else {
			helmFlags = append(helmFlags, flag)
		}
	}
	if overlay != "" {
		options.Overlays = []string{Write(t, dir, "overlay.yaml", []byte("kind: HorizontalPodAutoscaler\n"+overlay))}
	}
	e, err := engine.New(options, finding.Shell)
	Must(t, err)
	command, err := helm.Parse("template", append([]string{"r", dir + "/shop"}, helmFlags...), new(pflag.FlagSet))
	Must(t, err)
	on := render.Chart{Helm: &helm.Helm{Runner: library{}, Major: 3}, Command: command}
	c, err := Open(on, e, engine.ClusterInfo{KeepsPods: true}, t.TempDir())
	Must(t, err)
	return c
}

// deployment returns one with some more lines for its spec, and the resources of its container.
func deployment(name, spec, resources string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: %[1]s
spec:
  %[2]s
  selector:
    matchLabels:
      app: %[1]s
  template:
    metadata:
      labels:
        app: %[1]s
    spec:
      containers:
        - name: app
          resources: %[3]s
`, name, spec, resources)
}

// hpa returns one for the Deployment of that name, with the rest of its spec.
func hpa(name string, spec ...string) string {
	return fmt.Sprintf(`---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: %[1]s
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: %[1]s
  %[2]s
`, name, strings.Join(spec, "\n  "))
}

// utilization returns a metric on one line.
func utilization(resource, percent string) string {
	return "{type: Resource, resource: {name: " + resource + ", target: {type: Utilization, averageUtilization: " +
		percent + " } } }"
}

const (
	sized        = "{requests: {cpu: 100m, memory: 64Mi}}"
	ownResources = "{{ toJson .Values.resources }}"
)

// requireParts checks a text for each part, and for the absence of one that starts with "!".
func requireParts(t *testing.T, text string, parts []string) {
	t.Helper()
	for _, part := range parts {
		wanted, isAbsent := strings.CutPrefix(part, "!")
		if strings.Contains(text, wanted) == isAbsent {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}
