package report

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/postrender"
)

// patchMark starts every generated patch, and is how a HelmRelease's earlier
// block is known again. It is inside the patch's text, where no formatter
// strips it. Users have it stored: it must not change.
const patchMark = "# hpafix:"

// Flux is the repairs as a HelmRelease's postRenderers. namespace is the
// release's, or "".
func (r Run) Flux(namespace string) ([]byte, error) {
	renderers, err := r.postRenderers(namespace)
	return manifest.Marshal(map[string]any{"postRenderers": renderers}), err
}

// postRenderers returns one kustomize post-renderer, or none if nothing was repaired.
func (r Run) postRenderers(namespace string) ([]any, error) {
	rules, edits := map[postrender.Object][]string{}, map[postrender.Object][]postrender.Edit{}
	for _, f := range r.Findings {
		for _, e := range f.Edits {
			rules[e.Object], edits[e.Object] = append(rules[e.Object], f.Rule), append(edits[e.Object], e)
		}
	}
	if len(edits) == 0 {
		return []any{}, nil
	}
	input, err := readAsKustomize(r.Files, namespace)
	if err != nil {
		return nil, err
	}
	// Sorted, so that a chart that reorders its templates leaves the block current.
	order := slices.SortedFunc(maps.Keys(edits), func(a, b postrender.Object) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	var patches []any
	for _, id := range order {
		object := input.objects[id]
		target := input.target(object)
		operations, err := jsonPatch(object, edits[id])
		if err != nil {
			return nil, err
		}
		text := fmt.Sprintf("%s %s\n%s", patchMark, strings.Join(slices.Compact(rules[id]), ", "), operations)
		patches = append(patches, map[string]any{"patch": text, "target": target})
	}
	return []any{map[string]any{"kustomize": map[string]any{"patches": patches}}}, nil
}

// A kustomizeInput is the release before any repair.
type kustomizeInput struct {
	objects   map[postrender.Object]*manifest.Object
	namesakes map[postrender.Object]int // by kind and name alone
}

// readAsKustomize fails where kustomize would, which is before it patches anything.
func readAsKustomize(files []postrender.RepairedFile, namespace string) (kustomizeInput, error) {
	input := kustomizeInput{map[postrender.Object]*manifest.Object{}, map[postrender.Object]int{}}
	refused := func(err error) error {
		return fmt.Errorf("%w; kustomize refuses such a stream, so Flux cannot patch this release", err)
	}
	type identity struct{ apiVersion, kind, namespace, name string }
	seen := map[identity]bool{}
	for _, file := range files {
		stream, err := manifest.Read(file.Name, file.Before, manifest.AnyKind)
		if err != nil {
			return input, refused(err)
		}
		for _, o := range stream.Objects {
			if err := o.CheckUniqueKeys(); err != nil {
				return input, refused(err)
			}
			id := identity{o.Get("apiVersion").Str(), o.Get("kind").Str(), ownNamespace(o), o.Get("metadata", "name").Text()}
			isHook := o.Get("metadata", "annotations", "helm.sh/hook").IsSet()
			if seen[id] && !isHook {
				return input, refused(o.Root().Errorf("a second %s %s", id.kind, id.name))
			}
			seen[id] = !isHook
			if scaling.Known(o) {
				input.objects[postrender.Object{Kind: id.kind, Namespace: cmp.Or(id.namespace, namespace), Name: id.name}] = o
				input.namesakes[postrender.Object{Kind: id.kind, Name: id.name}]++
			}
		}
	}
	return input, nil
}

func ownNamespace(o *manifest.Object) string { return o.Get("metadata", "namespace").Text() }

// target selects o alone. kustomize reads each field as a regular expression.
func (k kustomizeInput) target(o *manifest.Object) map[string]any {
	kind, name, namespace := o.Get("kind").Str(), o.Get("metadata", "name").Text(), ownNamespace(o)
	target := map[string]any{"kind": kind, "name": regexp.QuoteMeta(name)}
	if group := scaling.Group(o.Get("apiVersion").Str()); group != "" {
		target["group"] = group
	}
	// Flux patches before it sets the namespace, and to kustomize none is "default".
	if namespace != "" || k.namesakes[postrender.Object{Kind: kind, Name: name}] > 1 {
		target["namespace"] = regexp.QuoteMeta(cmp.Or(namespace, "default"))
	}
	return target
}
