package krm_test

import (
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/kyaml/fn/framework"
	"sigs.k8s.io/kustomize/kyaml/yaml"
	strict "sigs.k8s.io/yaml"

	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/krm"
	"github.com/hpafix/hpafix/internal/report"
	. "github.com/hpafix/hpafix/internal/testkit"
)

const list = `apiVersion: config.kubernetes.io/v1
kind: ResourceList
items:
- apiVersion: autoscaling/v1
  kind: HorizontalPodAutoscaler
  metadata:
    name: web
    annotations: {internal.config.kubernetes.io/path: base/web.yaml, internal.config.kubernetes.io/index: "2"}
  spec:
    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
    maxReplicas: "5"
`

func TestResultsAreThoseOfKyamlsFramework(t *testing.T) {
	for _, refused := range []bool{false, true} {
		input, err := engine.Read(engine.File{Name: "stdin", Content: []byte(list)})
		Must(t, err)
		e, err := engine.New(config.Options{Namespace: "shop"}, finding.Function)
		Must(t, err)
		outcome, err := e.Run(engine.ClusterInfo{}, input)
		Must(t, err)
		respond, severity := krm.Find(input).Answer, framework.Info
		if refused {
			respond, severity = krm.Find(input).Refuse, framework.Error
		}
		text, err := respond(report.Run{Report: outcome.Report, Host: finding.Function})
		Must(t, err)

		var answer struct {
			APIVersion, Kind string
			Items            []any
			Results          framework.Results
		}
		Must(t, strict.UnmarshalStrict(text, &answer))
		want := &framework.Result{
			Message: answer.Results[0].Message, Severity: severity, Tags: map[string]string{"rule": "field-types"},
			Field: &framework.Field{Path: "spec.maxReplicas"}, File: &framework.File{Path: "base/web.yaml", Index: 2},
			ResourceRef: &yaml.ResourceIdentifier{
				TypeMeta: yaml.TypeMeta{APIVersion: "autoscaling/v1", Kind: "HorizontalPodAutoscaler"},
				NameMeta: yaml.NameMeta{Name: "web"},
			},
		}
		if !reflect.DeepEqual(answer.Results[0], want) || strings.HasPrefix(string(text), list) != refused ||
			strings.Contains(string(text), " --") {
			t.Errorf("refused is %v, and the answer:\n%s", refused, text)
		}
	}
}
