package config

import (
	"bytes"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"github.com/hpafix/hpafix/fixes"
	. "github.com/hpafix/hpafix/internal/testkit"
)

func TestSchemaAgreesWithTheProgram(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(Root(), "docs", "config.schema.json"))
	Must(t, err)
	if inSchema := slices.Sorted(maps.Keys(schema.Properties)); !slices.Equal(inSchema,
		slices.Sorted(slices.Values(keys))) {
		t.Errorf("the schema has the keys %v", inSchema)
	}

	valid := []string{
		string(ScriptInputs(t)["config/ops/hpafix.yaml"]), "", "requests: cpu=1,memory=1Gi", "requests: {cpu: 0.5}",
		"overlays: one.yaml",
		"{chart: c, values: [a, b], set: [a=b], with: [w], only: all, container: app}", "kubeVersion: v1.29.4-gke.1",
		"{skip: null, autoscalers: null}",
		"{dropReplicas: always, autoscalers: [{name: a, dropReplicas: safe}]}",
	}
	for _, rule := range fixes.All() {
		valid = append(valid, "skip: ["+rule.Name+"]", "only: bounds, "+rule.Name)
	}
	invalid := []string{
		"[a]", "request: {}", "apiVersion: hpafix/v2", "kind: Deployment", "requests: {gpu: 1}",
		"requests: {cpu: lots}", "requests: {cpu: 0}",
		"requests: {cpu: null}", "requests: 100m", "requests: [cpu]", "skip: [replica]", "skip: {replicas: true}",
		"chart: [a]", "set: {a: b}", "kubeVersion: latest",
		"dropReplicas: never", "kubeVersion: 2", "autoscalers: {name: a}", "autoscalers: [{container: a}]",
		"autoscalers: [{name: a, targetType: percent}]", "autoscalers: [{name: a, only: []}]",
	}
	for _, text := range slices.Concat(valid, invalid) {
		asJSON, err := yaml.YAMLToJSON([]byte(text))
		Must(t, err)
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
		Must(t, err)
		_, programErr := ReadFile(Write(t, t.TempDir(), "config.yaml", []byte(text)))
		if want, schemaErr := slices.Contains(valid, text), schema.Validate(value); (programErr == nil) != want ||
			(schemaErr == nil) != want {
			t.Errorf("%q: valid is %v, but the program says %v and the schema %v", text, want, programErr, schemaErr)
		}
	}
}
