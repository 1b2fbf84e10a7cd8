// Package patch writes a release's repairs as the patches of one Flux post-renderer, which it calls the block.
// It also checks whether a release's stored block still produces the right objects.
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

// escapedDollar is YAML's escape for $ inside double quotes. Unlike Flux's $$, it means the same whether or not the
// Kustomization substitutes variables.
const escapedDollar = `\u0024`

// Block returns the repairs as the YAML of a HelmRelease's postRenderers field.
func Block(outcome *engine.Outcome) ([]byte, error) {
	patches, err := patchesFor(outcome, outcome.Findings, keepsMetricOrder(outcome))
	return manifest.Marshal(map[string]any{"postRenderers": blockOf(patches)}), err
}

// keepsMetricOrder reports whether the API server is known to keep metrics in the order given, so that no patch has
// to sort them.
func keepsMetricOrder(outcome *engine.Outcome) bool {
	return !outcome.Release.Version.Assumed && outcome.Release.Version.Minor >= scaling.V2StoredFrom
}

// patchesFor returns the patches that repair the findings. skipSorting leaves out those that sort metrics.
func patchesFor(outcome *engine.Outcome, findings []*finding.Finding, skipSorting bool) ([]map[string]any, error) {
	repairs := map[*scaling.Object][]repair{}
	for _, f := range findings {
		if len(f.Fix.Edits) == 0 {
			continue
		}
		first := f.Fix.Edits[0]
		if skipSorting && first.Op == manifest.Reorder {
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
	// Sort the objects, so that the block stays the same when a chart reorders its templates.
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
			target := patchTarget(flux.Identify(o.Unedited()), flux.Identify(o.Object), sameNamed)
			patches = append(patches, s.patch(target))
		}
	}
	return patches, nil
}

// blockOf returns a list of one post-renderer that holds the patches, or an empty list if there are no patches.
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

// HoldsVariable reports whether a block contains a ${NAME}, which its patches write with escapedDollar.
func HoldsVariable(block []any) bool {
	return bytes.Contains(manifest.Marshal(block), []byte(escapedDollar+"{"))
}

// patch returns the step as a kustomize patch. It adds the step's selector and version to target.
func (s *step) patch(target map[string]any) map[string]any {
	var text strings.Builder
	prefix := flux.PatchMark
	for line := range strings.SplitSeq(s.comment, "\n") {
		text.WriteString(prefix + " " + report.Printable(line) + "\n")
		prefix = "#"
	}
	text.WriteString(strings.Join(s.operations, ""))
	if len(s.selector) > 0 {
		target["annotationSelector"] = strings.Join(s.selector, ",")
	}
	if s.version != "" {
		target["version"] = regexp.QuoteMeta(s.version)
	}
	return map[string]any{"patch": strings.ReplaceAll(text.String(), "$", escapedDollar), "target": target}
}

// patchTarget returns a target that matches one object both before and after its repairs, which may change its kind
// or name. kustomize reads each field as a regular expression.
func patchTarget(id, repaired resid.ResId, sameNamed map[resid.ResId]int) map[string]any {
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
	// The patches run before the release's namespace is set, and kustomize treats a missing namespace as "default".
	statesNamespace := id.Namespace != "" && !flux.HasPlaceholder(id.Namespace)
	if statesNamespace || sameNamed[resid.NewResIdKindOnly(id.Kind, id.Name)] > 1 {
		target["namespace"] = regexp.QuoteMeta(id.EffectiveNamespace())
	}
	return target
}
