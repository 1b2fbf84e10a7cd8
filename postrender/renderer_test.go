package postrender_test

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart/loader"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"sigs.k8s.io/yaml"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	. "github.com/hpafix/hpafix/internal/testkit"
	"github.com/hpafix/hpafix/postrender"
)

var withRequests = postrender.Options{Requests: map[string]string{"cpu": "100m", "memory": "128Mi"}}

// A failer is a testing.T or a rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func repair(t failer, options postrender.Options, input []byte) *postrender.Result {
	t.Helper()
	renderer, err := postrender.New(options)
	if err != nil {
		t.Fatalf("%v", err)
	}
	result, err := renderer.Repair(postrender.File{Name: "in.yaml", Content: input})
	if err != nil {
		t.Fatalf("%v\n%s", err, input)
	}
	return result
}

func objects(t failer, stream []byte) []any {
	t.Helper()
	all, err := Objects(stream)
	if err != nil {
		t.Fatalf("%v\n%s", err, stream)
	}
	return all
}

// requireOnlyEdits checks that the output means the input plus the reported
// edits, and that a second run changes nothing.
func requireOnlyEdits(t failer, options postrender.Options, result *postrender.Result) {
	t.Helper()
	want := objects(t, result.Files[0].Before)
	for _, f := range result.Findings {
		for _, e := range f.Edits {
			argument := map[postrender.Op]any{
				postrender.Set: e.Value, postrender.Rename: e.Key, postrender.Reorder: e.Order,
			}[e.Op]
			for _, object := range want {
				if namespace, _ := At(object, "metadata.namespace").(string); ID(object) == e.Object.Kind+"/"+
					e.Object.Name && namespace == e.Object.Namespace {
					Edited(object, string(e.Op), e.Path, argument)
				}
			}
		}
	}
	output := result.Manifests()
	if difference := Difference(want, objects(t, output)); difference != "" {
		t.Fatalf("the output is not the input plus the edits:\n%s", difference)
	}
	requireConverged(t, options, output)
}

func requireConverged(t failer, options postrender.Options, output []byte) {
	t.Helper()
	again := repair(t, options, output)
	for _, f := range again.Findings {
		if f.Fixed {
			t.Fatalf("a second run repairs: %s\n%s", f.Message(), output)
		}
	}
	if !bytes.Equal(again.Manifests(), output) {
		t.Fatalf("a second run changed the output")
	}
}

func TestAsPostRendererOfHelmsSDK(t *testing.T) {
	chart, err := loader.Load(filepath.Join(Root(), "testdata", "chart"))
	Must(t, err)
	install := action.NewInstall(&action.Configuration{Log: t.Logf})
	install.ReleaseName, install.DryRun, install.ClientOnly = "shop", true, true
	install.PostRenderer, err = postrender.New(withRequests)
	Must(t, err)
	release, err := install.Run(chart, nil)
	Must(t, err)

	all := objects(t, []byte(release.Manifest))
	deployment, hpa := Find(all, "Deployment/shop"), Find(all, "HorizontalPodAutoscaler/shop")
	if At(deployment, "spec.replicas") != nil ||
		At(deployment, "spec.template.spec.containers.0.resources.requests.cpu") != "100m" ||
		At(hpa, "spec.metrics.1.resource.target.averageUtilization") != int64(80) {
		t.Errorf("not repaired:\n%s", release.Manifest)
	}
}

func TestConvertedHPAsDecodeStrictly(t *testing.T) {
	types, inputs := map[autoscalingv2.MetricSourceType]bool{}, ScriptInputs(t)
	for _, name := range []string{
		"api-version/old.yaml", "api-version/half.yaml", "field-types/hpa.yaml", "average-value/percent.yaml",
	} {
		for _, object := range objects(t, repair(t, postrender.Options{}, inputs[name]).Manifests()) {
			for _, metric := range decodeHPA(t, object).Spec.Metrics {
				types[metric.Type] = true
			}
		}
	}
	if len(types) != 5 {
		t.Errorf("only these metric types were tried: %v", types)
	}
}

// decodeHPA returns the zero value for anything but an HPA of a v2 version.
func decodeHPA(t *testing.T, object any) (hpa autoscalingv2.HorizontalPodAutoscaler) {
	t.Helper()
	if apiVersion, _ := At(object, "apiVersion").(string); strings.HasPrefix(apiVersion, "autoscaling/v2") {
		text, err := yaml.Marshal(object)
		Must(t, err)
		if err := yaml.UnmarshalStrict(text, &hpa); err != nil || apiVersion != "autoscaling/v2" {
			t.Errorf("%s in %s: %v", ID(object), apiVersion, err)
		}
	}
	return hpa
}

func TestFilesAsWindowsSavesThemGiveTheSameResult(t *testing.T) {
	inputs := ScriptInputs(t)
	run := func(save func([]byte) []byte) string {
		file := func(name string) []string { return []string{Write(t, t.TempDir(), "file", save(inputs[name]))} }
		options := postrender.Options{
			Overlays: file("config/ops/memory.yaml"), Values: file("toolkit/kiosk/values.yaml"),
			RequestsFrom: file("requests-from/krr.json"), With: file("replicas/autoscaler.yaml"),
		}
		input := bytes.Join([][]byte{inputs["toolkit/in.yaml"], inputs["requests/reach.yaml"]}, []byte("---\n"))
		return strings.ReplaceAll(string(repair(t, options, save(input)).Manifests()), "\r\n", "\n")
	}
	crlf := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")) }
	want := run(bytes.Clone)
	for _, part := range []string{"memory: 1Gi", "cpu: 20m"} {
		if !strings.Contains(want, part) {
			t.Fatalf("the clean files did not give %q", part)
		}
	}
	for name, save := range map[string]func([]byte) []byte{
		"CRLF":         crlf,
		"UTF-8 marked": func(text []byte) []byte { return append([]byte("\ufeff"), text...) },
		"UTF-16": func(text []byte) []byte {
			encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(crlf(text))
			Must(t, err)
			return encoded
		},
	} {
		if got := run(save); got != want {
			t.Errorf("%s gave:\n%s", name, got)
		}
	}
}

// outcomeOf is repair for the tests that go on to a diff, a report or patches.
func outcomeOf(t failer, options postrender.Options, input []byte) *engine.Outcome {
	t.Helper()
	e, err := engine.New(postrender.Internal(options), finding.Shell)
	if err != nil {
		t.Fatalf("%v", err)
	}
	outcome, err := e.Repair(engine.ClusterInfo{}, engine.File{Name: "in.yaml", Content: input})
	if err != nil {
		t.Fatalf("%v\n%s", err, input)
	}
	return outcome
}
