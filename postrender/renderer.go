// Package postrender repairs the autoscalers in rendered Kubernetes manifests.
// A [Renderer] is a PostRenderer for the Go SDK of Helm 3 and Helm 4.
//
// Only the repairs change: every other byte leaves as it came, and a second run
// changes nothing. No request is invented, and nothing here reaches a network.
package postrender

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Renderer repairs releases. It is safe for concurrent use.
type Renderer struct {
	rules     []fixes.Rule
	settings  fixes.Settings
	outside   []*manifest.Object
	namespace string
}

// New checks the options and reads the files that they name.
func New(options Options) (*Renderer, error) {
	r := &Renderer{namespace: options.Namespace}
	var err error
	if r.rules, err = options.rules(); err != nil {
		return nil, err
	}
	if r.settings, err = options.settings(); err != nil {
		return nil, err
	}
	if err := r.settings.CheckContainer(r.rules); err != nil {
		return nil, err
	}
	for _, file := range options.With {
		stream, err := manifest.Open(file, scaling.Matters)
		if err != nil {
			return nil, err
		}
		r.outside = append(r.outside, stream.Objects...)
	}
	return r, nil
}

// Run implements Helm's PostRenderer. It fails only on input that it cannot
// read; use [Renderer.Repair] to see the findings too.
func (r *Renderer) Run(rendered *bytes.Buffer) (*bytes.Buffer, error) {
	result, err := r.Repair(File{Name: "manifests", Content: rendered.Bytes()})
	if err != nil {
		return nil, err
	}
	return bytes.NewBuffer(result.Manifests()), nil
}

// Repair runs the rules over the files, which together are one release.
func (r *Renderer) Repair(files ...File) (*Result, error) {
	var streams []*manifest.Stream
	var objects []*manifest.Object
	size := 0
	for _, file := range files {
		if size += len(file.Content); size > manifest.MaxBytes {
			return nil, fmt.Errorf("%s: %w", file.Name, manifest.ErrTooLarge)
		}
		stream, err := manifest.Read(file.Name, file.Content, scaling.Matters)
		if err != nil {
			return nil, err
		}
		streams, objects = append(streams, stream), append(objects, stream.Objects...)
	}
	release := scaling.NewRelease(objects, r.outside, r.namespace)
	if err := fixes.CheckAnnotations(release); err != nil {
		return nil, err
	}

	// A document that fails verification refuses edits from then on. Starting
	// over keeps each finding whole, and each rule's view true. Every round
	// locks another document, so this ends.
	for {
		result := r.runRules(release)
		if result.write(streams) {
			return result, nil
		}
		for _, stream := range streams {
			stream.Revert()
		}
	}
}

func (r *Renderer) runRules(release *scaling.Release) *Result {
	result := &Result{}
	concerning := map[*scaling.Autoscaler][]int{}
	for _, rule := range r.rules {
		for _, found := range rule.Run(release, r.settings) {
			concerning[found.Autoscaler] = append(concerning[found.Autoscaler], len(result.Findings))
			result.Findings = append(result.Findings, repair(release, rule.Name, found))
		}
	}
	for _, a := range release.Autoscalers {
		result.Autoscalers = append(result.Autoscalers, result.summarize(a, concerning[a], r.settings.SkipsAll(a)))
	}
	return result
}

// repair applies a finding's edits, if it has any and they can all be made.
func repair(release *scaling.Release, rule string, found *fixes.Finding) Finding {
	f := Finding{
		Rule: rule, Severity: Severity(found.Severity),
		File: found.At.Object().File(), Source: found.At.Object().Source(), Line: found.At.Line(),
		Problem: found.Problem, Remedy: found.Remedy,
	}
	if o := release.Object(found.At.Object()); o != nil {
		f.Object = identify(o)
	}
	if len(found.Edits) == 0 {
		return f
	}
	if slices.ContainsFunc(found.Edits, func(e manifest.Edit) bool { return release.Object(e.Object).Outside }) {
		f.Remedy += " hpafix cannot: the object is not part of the release."
		return f
	}
	if err := manifest.Apply(found.Edits...); err != nil {
		f.Remedy += fmt.Sprintf(" hpafix cannot: %v.", err)
		return f
	}
	f.Fixed = true
	for _, e := range found.Edits {
		f.Edits = append(f.Edits, Edit{
			Object: identify(release.Object(e.Object)), Op: Op(e.Op), Path: e.Path,
			Value: e.Value, Key: e.Key, Order: e.Order,
		})
	}
	return f
}

// write reports whether every stream could be written.
func (r *Result) write(streams []*manifest.Stream) bool {
	verified := true
	for _, stream := range streams {
		repaired, err := stream.Bytes()
		verified = verified && err == nil
		r.Files = append(r.Files, RepairedFile{Name: stream.Name, Before: stream.Text, After: repaired})
	}
	return verified
}
