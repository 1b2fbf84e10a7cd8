package charts

import (
	"context"
	"slices"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/sizing"
)

// A requestID identifies a request across the variants that render its workload and container under the same names.
type requestID struct{ workload, container, resource string }

func (g gap) id() requestID {
	o := g.container.Object()
	return requestID{o.Source() + " " + nameOf(o), g.container.Name, g.resource}
}

// valuesOfRequests returns the values that set the missing requests of a finding, and the containers for which there
// is no such value.
func (l *linter) valuesOfRequests(ctx context.Context, f *finding.Finding, result variantResult) (
	paths []manifest.Path, containersWithoutKey []string,
) {
	for _, g := range gapsOf(f, result) {
		if _, isKnown := l.resourcesValues[g.id()]; !isKnown {
			l.findResourcesValues(ctx, result)
		}
		switch path := l.resourcesValues[g.id()]; {
		case path == nil:
			containersWithoutKey = append(containersWithoutKey, "container "+g.container.Name)
		case !slices.ContainsFunc(paths, path.Within):
			paths = append(paths, path)
		}
	}
	return paths, slices.Compact(containersWithoutKey)
}

// gapsOf returns the requests that a finding reports as missing, 0 or misplaced.
func gapsOf(f *finding.Finding, result variantResult) (gaps []gap) {
	for _, container := range f.Gaps {
		gaps = append(gaps, gap{container, string(f.Resource)})
	}
	if len(gaps) > 0 {
		return gaps
	}
	return slices.DeleteFunc(gapsIn(result.outcome.Release), func(g gap) bool {
		return g.container.Object() != f.At.Object() || !f.At.Path().Within(g.container.Path())
	})
}

// findResourcesValues looks for the keys of all requests that a variant lacks, in the same way as FindValues.
func (l *linter) findResourcesValues(ctx context.Context, result variantResult) {
	var gaps []gap
	for _, f := range result.outcome.Findings {
		if f.Kind == finding.TemplateRequest {
			gaps = append(gaps, gapsOf(f, result)...)
		}
	}
	gaps = slices.DeleteFunc(gaps, func(g gap) bool { return l.resourcesValues[g.id()] != nil })
	before, err := compare.Read(result.outcome.Files[0].Text, compare.ByTemplate)
	if err != nil {
		return
	}
	finder := &keyFinder{
		Chart:     l.Chart,
		dir:       result.dir,
		file:      result.file,
		before:    before,
		merged:    l.valuesOfVariant(result.variant),
		summaries: l.summaries,
	}
	for i, f := range finder.findForGaps(ctx, gaps) {
		value := finder.keyOf[f].valueToSet()
		if value == nil { // The user's --set may have overridden the marker.
			_, value = finder.overridingFlag(f)
		}
		l.resourcesValues[gaps[i].id()] = value
	}
}

// valuesOfVariant returns the variant's values, merged over the chart's defaults.
func (l *linter) valuesOfVariant(v variant) values {
	stream, err := manifest.Read(v.name, v.file, manifest.AnyKind)
	if err != nil || len(stream.Objects) == 0 {
		return l.defaults
	}
	own, _ := stream.Objects[0].Root().Any().(map[string]any)
	return sizing.MergeValues(l.defaults, own)
}
