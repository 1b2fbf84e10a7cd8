// Package krm lets hpafix serve as a KRM function for kustomize and kpt. Such a function reads a ResourceList, and
// writes one back.
package krm

import (
	"strconv"

	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/kio/kioutil"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/report"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A ResourceList is a function's input, which is edited in place to become its output.
type ResourceList struct {
	list   *manifest.Object
	stream *manifest.Stream
}

// Find returns the input as a ResourceList, or nil if it is anything else.
func Find(in *engine.Input) *ResourceList {
	if len(in.Streams) != 1 || len(in.Streams[0].Lists) == 0 {
		return nil
	}
	list := in.Streams[0].Lists[0]
	if list.Get("kind").Str() != kio.ResourceListKind ||
		scaling.Group(list.Get("apiVersion").Str()) != scaling.Group(kio.ResourceListAPIVersion) {
		return nil
	}
	return &ResourceList{list, in.Streams[0]}
}

// Config reads functionConfig. It also takes a ConfigMap, which is how kpt passes key=value.
func (l *ResourceList) Config() (config.Config, error) {
	v := l.list.Get("functionConfig")
	if v.Get("kind").Str() == "ConfigMap" {
		v = v.Get("data")
	}
	return config.FromValue(v, ".")
}

// Answer returns the list with its items repaired, and the findings added to its results.
func (l *ResourceList) Answer(run report.Run) ([]byte, error) {
	findings := finding.OfThisRelease(run.Findings)
	if len(findings) == 0 {
		return run.Manifests(), nil
	}
	field := l.list.Get("results")
	results, _ := field.Any().([]any)
	for _, f := range findings {
		var plain yaml.Node
		if err := plain.Encode(newResult(run, f)); err != nil {
			return nil, err
		}
		results = append(results, manifest.Decode(&plain))
	}
	if err := manifest.Apply(field.Set(results)); err != nil {
		return nil, err
	}
	return l.stream.Bytes()
}

// Refuse is Answer for a run that fails. It returns the items unchanged, because a run makes all of its repairs or
// none.
func (l *ResourceList) Refuse(run report.Run) ([]byte, error) {
	l.stream.Revert()
	run.Checking = true
	return l.Answer(run)
}

// A result mirrors kyaml's framework.Result, and a test compares the two. Importing that package would add a fifth to
// the start-up time of every run.
type result struct {
	Message     string                   `yaml:"message"`
	Severity    finding.Severity         `yaml:"severity"`
	ResourceRef *yaml.ResourceIdentifier `yaml:"resourceRef,omitempty"`
	Field       place                    `yaml:"field,omitempty"`
	File        place                    `yaml:"file,omitempty"`
	Tags        map[string]string        `yaml:"tags"`
}

// A place is a field in an object, or a document in a file.
type place struct {
	Path  string `yaml:"path"`
	Index int    `yaml:"index,omitempty"`
}

// newResult converts a finding. It leaves out the value of the field, which may be a trigger's credentials.
func newResult(run report.Run, f *finding.Finding) result {
	r := result{
		Message:  run.Annotation(f),
		Severity: run.Severity(f),
		Field:    place{Path: f.At.Path().String()},
		File:     place{Path: f.At.Object().File()},
		Tags:     map[string]string{"rule": f.Rule},
	}
	if f.Object != nil && !f.Object.Outside {
		r.File = origin(f.Object)
	}
	if o := f.Object; o != nil {
		// Identify the item as it is written in the output, so that the caller can find it there.
		r.ResourceRef = &yaml.ResourceIdentifier{
			TypeMeta: yaml.TypeMeta{APIVersion: o.APIVersion(), Kind: o.Object.Kind()},
			NameMeta: yaml.NameMeta{
				Name: o.Get("metadata", "name").Text(), Namespace: o.Get("metadata", "namespace").Text(),
			},
		}
	}
	return r
}

// origin returns the file that the caller read an item from, if the item's annotations name it.
func origin(o *scaling.Object) place {
	//nolint:staticcheck // older callers set only the legacy annotations
	annotations := []struct{ path, index string }{
		{kioutil.PathAnnotation, kioutil.IndexAnnotation},
		{kioutil.LegacyPathAnnotation, kioutil.LegacyIndexAnnotation},
	}
	for _, keys := range annotations {
		if path := o.Annotation(keys.path).Str(); path != "" {
			index, _ := strconv.Atoi(o.Annotation(keys.index).Text())
			return place{Path: path, Index: index}
		}
	}
	return place{}
}
