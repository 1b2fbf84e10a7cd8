// Package flux writes repairs as the patches of a Flux HelmRelease, since Flux
// cannot run a post-renderer of its own.
package flux

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// patchMark starts every generated patch, and is how a HelmRelease's earlier
// block is known again. It is inside the patch's text, where no formatter
// strips it. Users have it stored: it must not change.
const patchMark = "# hpafix:"

// escapedDollar is YAML's own spelling of $ within quotes. Unlike Flux's $$, it
// means the same whether or not the Kustomization substitutes variables.
const escapedDollar = `\u0024`

// Block is the repairs as a HelmRelease's postRenderers.
func Block(outcome *engine.Outcome) ([]byte, error) {
	renderers, err := postRenderers(outcome)
	return manifest.Marshal(map[string]any{"postRenderers": renderers}), err
}

// postRenderers returns one kustomize post-renderer, or none if nothing was repaired.
func postRenderers(outcome *engine.Outcome) ([]any, error) {
	rules, edits := map[*scaling.Object][]string{}, map[*scaling.Object][]manifest.Edit{}
	for _, f := range outcome.Findings {
		for _, e := range f.Remedy.Edits {
			o := outcome.Release.Object(e.Object)
			rules[o], edits[o] = append(rules[o], f.Rule), append(edits[o], e)
		}
	}
	if len(edits) == 0 {
		return []any{}, nil
	}
	sameNamed, err := readAsKustomize(outcome.Files)
	if err != nil {
		return nil, fmt.Errorf("%w; kustomize refuses such a stream, so Flux cannot patch this release", err)
	}
	// Sorted, so that a chart that reorders its templates leaves the block current.
	order := slices.SortedFunc(maps.Keys(edits), func(a, b *scaling.Object) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name),
			cmp.Compare(a.Position().Line, b.Position().Line))
	})
	var patches []any
	for _, o := range order {
		operations, err := jsonPatch(o.Unedited(), edits[o])
		if err != nil {
			return nil, err
		}
		text := fmt.Sprintf("%s %s\n%s", patchMark, strings.Join(slices.Compact(rules[o]), ", "),
			strings.ReplaceAll(operations, "$", escapedDollar))
		patches = append(patches, map[string]any{"patch": text, "target": target(identify(o.Unedited()), sameNamed)})
	}
	return []any{map[string]any{"kustomize": map[string]any{"patches": patches}}}, nil
}

// identify gives an object's identity as kustomize sees it, with no namespace but its own.
func identify(o *manifest.Object) resid.ResId {
	group, version := resid.ParseGroupVersion(o.APIVersion())
	return resid.NewResIdWithNamespace(resid.Gvk{Group: group, Version: version, Kind: o.Kind()},
		o.Get("metadata", "name").Text(), o.Get("metadata", "namespace").Text())
}

// readAsKustomize fails where kustomize would, which is before it patches
// anything. It counts the objects of each kind and name.
func readAsKustomize(files []engine.OutputFile) (sameNamed map[resid.ResId]int, err error) {
	sameNamed, seen := map[resid.ResId]int{}, map[resid.ResId]bool{}
	for _, file := range files {
		objects, err := file.Everything()
		if err != nil {
			return nil, err
		}
		for _, o := range objects {
			if err := o.CheckUniqueKeys(); err != nil {
				return nil, err
			}
			id, isHook := identify(o), o.Get("metadata", "annotations", "helm.sh/hook").IsSet()
			if id.Kind == "" || id.Name == "" && !manifest.IsList(id.Kind) {
				return nil, o.Root().Errorf("an object without a kind or a name")
			}
			if seen[id] && !isHook {
				return nil, o.Root().Errorf("a second %s %s", id.Kind, id.Name)
			}
			seen[id] = !isHook
			if scaling.Known(o) {
				sameNamed[resid.NewResIdKindOnly(id.Kind, id.Name)]++
			}
		}
	}
	return sameNamed, nil
}

// target selects one object. kustomize reads each field as a regular expression.
func target(id resid.ResId, sameNamed map[resid.ResId]int) map[string]any {
	target := map[string]any{"kind": id.Kind, "name": regexp.QuoteMeta(id.Name)}
	if id.Group != "" {
		target["group"] = id.Group
	}
	// Flux patches before it sets the namespace, and to kustomize none is "default".
	if id.Namespace != "" || sameNamed[resid.NewResIdKindOnly(id.Kind, id.Name)] > 1 {
		target["namespace"] = regexp.QuoteMeta(id.EffectiveNamespace())
	}
	return target
}
