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
	"github.com/hpafix/hpafix/internal/report"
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
	renderers, err := postRenderers(outcome, keepsAnyOrder(outcome))
	return manifest.Marshal(map[string]any{"postRenderers": renderers}), err
}

// keepsAnyOrder reports whether the cluster is known to keep metrics in any order, which spares a patch.
func keepsAnyOrder(outcome *engine.Outcome) bool {
	return !outcome.Release.Version.Assumed && outcome.Release.Version.Minor >= scaling.V2StoredFrom
}

// postRenderers returns one kustomize post-renderer, or none if nothing was repaired.
func postRenderers(outcome *engine.Outcome, leaveOrder bool) ([]any, error) {
	repairs := map[*scaling.Object][]repair{}
	for _, f := range outcome.Findings {
		if edits := f.Fix.Edits; len(edits) > 0 && (!leaveOrder || edits[0].Op != manifest.Reorder) {
			o := outcome.Release.Object(edits[0].Object)
			repairs[o] = append(repairs[o], repair{f.Rule, f.At.Path(), edits})
		}
	}
	if len(repairs) == 0 {
		return []any{}, nil
	}
	sameNamed, err := readAsKustomize(outcome.Files)
	if err != nil {
		return nil, fmt.Errorf("%w; kustomize refuses such a stream, so Flux cannot patch this release", err)
	}
	// Sorted, so that a chart that reorders its templates leaves the block current.
	order := slices.SortedFunc(maps.Keys(repairs), func(a, b *scaling.Object) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name),
			cmp.Compare(a.Position().Line, b.Position().Line))
	})
	var patches []any
	for _, o := range order {
		steps, err := writeScript(o.Unedited(), repairs[o])
		if err != nil {
			return nil, err
		}
		for _, s := range steps {
			patches = append(patches, s.patch(target(identify(o.Unedited()), identify(o.Object), sameNamed)))
		}
	}
	return []any{map[string]any{"kustomize": map[string]any{"patches": patches}}}, nil
}

func (s *step) patch(target map[string]any) map[string]any {
	var text strings.Builder
	for i, line := range strings.Split(s.why, "\n") {
		text.WriteString([]string{patchMark, "#"}[min(i, 1)] + " " + report.Printable(line) + "\n")
	}
	text.WriteString(strings.Join(s.operations, ""))
	if len(s.when) > 0 {
		target["annotationSelector"] = strings.Join(s.when, ",")
	}
	if s.version != "" {
		target["version"] = regexp.QuoteMeta(s.version)
	}
	return map[string]any{"patch": strings.ReplaceAll(text.String(), "$", escapedDollar), "target": target}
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
			id, isHook := identify(o), scaling.IsHook(o)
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

// target selects one object, before and after its repairs. kustomize reads each field as a regular expression.
func target(id, repaired resid.ResId, sameNamed map[resid.ResId]int) map[string]any {
	either := func(before, after string) string {
		if before == after {
			return regexp.QuoteMeta(before)
		}
		return "(" + regexp.QuoteMeta(before) + "|" + regexp.QuoteMeta(after) + ")"
	}
	target := map[string]any{"kind": either(id.Kind, repaired.Kind), "name": either(id.Name, repaired.Name)}
	if id.Group != "" && id.Group == repaired.Group {
		target["group"] = id.Group
	}
	// Flux patches before it sets the namespace, and to kustomize none is "default".
	if id.Namespace != "" && !hasPlaceholder(id.Namespace) || sameNamed[resid.NewResIdKindOnly(id.Kind, id.Name)] > 1 {
		target["namespace"] = regexp.QuoteMeta(id.EffectiveNamespace())
	}
	return target
}
