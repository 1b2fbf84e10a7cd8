// Package patch writes a release's repairs as the patches of one Flux post-renderer, which it calls the block.
// It also tells whether the block that a release has still gives the right objects.
package patch

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/report"
	"github.com/hpafix/hpafix/internal/scaling"
)

// escapedDollar is YAML's own spelling of $ within quotes. Unlike Flux's $$, it
// means the same whether or not the Kustomization substitutes variables.
const escapedDollar = `\u0024`

// Block is the repairs as a HelmRelease's postRenderers.
func Block(outcome *engine.Outcome) ([]byte, error) {
	patches, err := patchesFor(outcome, outcome.Findings, keepsAnyOrder(outcome))
	return manifest.Marshal(map[string]any{"postRenderers": blockOf(patches)}), err
}

// keepsAnyOrder reports whether the cluster is known to keep metrics in any order, which spares a patch.
func keepsAnyOrder(outcome *engine.Outcome) bool {
	return !outcome.Release.Version.Assumed && outcome.Release.Version.Minor >= scaling.V2StoredFrom
}

// patchesFor returns the patches that make the repairs of some findings.
func patchesFor(outcome *engine.Outcome, findings []*finding.Finding, leaveOrder bool) ([]map[string]any, error) {
	repairs := map[*scaling.Object][]repair{}
	for _, f := range findings {
		if len(f.Fix.Edits) == 0 {
			continue
		}
		first := f.Fix.Edits[0]
		if leaveOrder && first.Op == manifest.Reorder {
			continue
		}
		o := outcome.Release.Object(first.Object)
		repairs[o] = append(repairs[o], repairOf(f))
	}
	if len(repairs) == 0 {
		return nil, nil
	}
	sameNamed, err := flux.ReadAsKustomize(outcome.Files)
	if err != nil {
		return nil, fmt.Errorf("%w; kustomize refuses such a stream, so Flux cannot patch this release", err)
	}
	// Sorted, so that a chart that reorders its templates leaves the block current.
	order := slices.SortedFunc(maps.Keys(repairs), func(a, b *scaling.Object) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name),
			cmp.Compare(a.Position().Line, b.Position().Line))
	})
	var patches []map[string]any
	for _, o := range order {
		steps, err := writeScript(o.Unedited(), repairs[o])
		if err != nil {
			return nil, err
		}
		for _, s := range steps {
			patches = append(patches, s.patch(target(flux.Identify(o.Unedited()), flux.Identify(o.Object), sameNamed)))
		}
	}
	return patches, nil
}

// blockOf returns one post-renderer with some patches, or none if there are no patches.
func blockOf(patches []map[string]any) []any {
	if len(patches) == 0 {
		return []any{}
	}
	var items []any
	for _, patch := range patches {
		items = append(items, patch)
	}
	return []any{map[string]any{"kustomize": map[string]any{"patches": items}}}
}

// HoldsVariable reports whether a block spells out a ${NAME}.
func HoldsVariable(block []any) bool {
	return bytes.Contains(manifest.Marshal(block), []byte(escapedDollar+"{"))
}

func (s *step) patch(target map[string]any) map[string]any {
	var text strings.Builder
	for i, line := range strings.Split(s.why, "\n") {
		text.WriteString([]string{flux.PatchMark, "#"}[min(i, 1)] + " " + report.Printable(line) + "\n")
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
	statesNamespace := id.Namespace != "" && !flux.HasPlaceholder(id.Namespace)
	if statesNamespace || sameNamed[resid.NewResIdKindOnly(id.Kind, id.Name)] > 1 {
		target["namespace"] = regexp.QuoteMeta(id.EffectiveNamespace())
	}
	return target
}
