package repository

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hpafix/hpafix/internal/engine"
	. "github.com/hpafix/hpafix/internal/testkit"
)

func readBuild(t *testing.T, spec, others string) *Build {
	t.Helper()
	input, err := engine.Read(engine.File{
		Name: "build", Content: []byte("kind: HelmRelease\nmetadata: {name: shop}\nspec: " + spec + "\n" + others),
	})
	Must(t, err)
	build, err := (&Repository{Namespace: "apps"}).ReadBuild(input)
	Must(t, err)
	return build
}

func TestHelmName(t *testing.T) {
	for spec, want := range map[string]string{
		"{}":                     "shop",
		"{targetNamespace: far}": "far-shop",
		"{targetNamespace: far, releaseName: own}":       "own",
		"{releaseName: " + strings.Repeat("a", 54) + "}": strings.Repeat("a", 40) + "-a3f01b693925",
	} {
		if got := readBuild(t, spec, "").Releases[0].HelmName(); got != want {
			t.Errorf("%s gives %s, want %s", spec, got, want)
		}
	}
}

func TestValuesMergeAsInFlux(t *testing.T) {
	const configMap = `---
kind: ConfigMap
metadata: {name: v}
data: {values.yaml: "{a: {b: 1, c: 1}, list: [1, 2]}", five: "5", quoted: "'5'", commas: "x,y=z"}
`
	for spec, want := range map[string]string{
		"{values: {a: {b: 2}, list: [3]}, valuesFrom: [{kind: " +
			"ConfigMap, name: v}]}": `{"a":{"b":2,"c":1},"list":[3]}`,
		"{valuesFrom: [{kind: ConfigMap, name: v, valuesKey: five, targetPath: a.b}]}":                `{"a":{"b":5}}`,
		"{valuesFrom: [{kind: ConfigMap, name: v, valuesKey: quoted, targetPath: a}]}":                `{"a":"5"}`,
		"{valuesFrom: [{kind: ConfigMap, name: v, valuesKey: commas, targetPath: a, literal: true}]}": `{"a":"x,y=z"}`,
		"{valuesFrom: [{kind: ConfigMap, name: v, valuesKey: none, optional: true}]}":                 `{}`,
		// An inline value wins over a path, unless that leads into an inline map or list.
		"{values: {a: 1}, valuesFrom: [{kind: ConfigMap, name: v, valuesKey: five, targetPath: a}]}": `{"a":1}`,
		"{values: {a: {b: 1}}, valuesFrom: [{kind: ConfigMap, name: v, valuesKey: five, " +
			"targetPath: a.b}]}": `{"a":{"b":5}}`,
		"{values: {a: [1]}, valuesFrom: [{kind: ConfigMap, name: v, valuesKey: five, " +
			"targetPath: 'a[0]'}]}": `{"a":[5]}`,
	} {
		build := readBuild(t, spec, configMap)
		values, err := build.values(build.Releases[0])
		Must(t, err)
		if got, _ := json.Marshal(values.merged); string(got) != want {
			t.Errorf("%s gives %s, want %s", spec, got, want)
		}
	}
}

func TestARollbackIsAppliedInItsOwnWay(t *testing.T) {
	for rollback, want := range map[string]bool{"auto": false, "enabled": false, "disabled": true} {
		spec := "{upgrade: {serverSideApply: enabled}, rollback: {force: true, serverSideApply: " + rollback + "}}"
		if got := readBuild(t, spec, "").Releases[0].Replacement().OnRollback; got != want {
			t.Errorf("with %s, it replaces the workload: %v", rollback, got)
		}
	}
}
