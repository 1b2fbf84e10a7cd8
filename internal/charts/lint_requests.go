package charts

import (
	"context"
	"slices"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/sizing"
)

// A requestID is the same in each variant that renders the container under one name.
type requestID struct{ workload, container, resource string }

func (g gap) id() requestID {
	o := g.container.Object()
	return requestID{o.Source() + " " + nameOf(o), g.container.Name, g.resource}
}

// valuesOfRequests returns the values that set the requests which a finding misses, and the containers that have none.
func (l *linter) valuesOfRequests(ctx context.Context, f *finding.Finding, c variantResult) (
	paths []manifest.Path, keyless []string,
) {
	for _, g := range gapsOf(f, c) {
		if _, isKnown := l.resourcesValues[g.id()]; !isKnown {
			l.findResourcesValues(ctx, c)
		}
		switch path := l.resourcesValues[g.id()]; {
		case path == nil:
			keyless = append(keyless, "container "+g.container.Name)
		case !slices.ContainsFunc(paths, path.Within):
			paths = append(paths, path)
		}
	}
	return paths, slices.Compact(keyless)
}

// gapsOf returns the requests that a finding misses, or finds to be 0 or out of place.
func gapsOf(f *finding.Finding, c variantResult) (gaps []gap) {
	for _, container := range f.Gaps {
		gaps = append(gaps, gap{container, string(f.Resource)})
	}
	if len(gaps) > 0 {
		return gaps
	}
	return slices.DeleteFunc(gapsIn(c.outcome.Release), func(g gap) bool {
		return g.container.Object() != f.At.Object() || !f.At.Path().Within(g.container.Path())
	})
}

// findResourcesValues looks for the keys of all requests that a variant lacks, as values does.
func (l *linter) findResourcesValues(ctx context.Context, c variantResult) {
	var gaps []gap
	for _, f := range c.outcome.Findings {
		if f.Kind == finding.TemplateRequest {
			gaps = append(gaps, gapsOf(f, c)...)
		}
	}
	gaps = slices.DeleteFunc(gaps, func(g gap) bool { return l.resourcesValues[g.id()] != nil })
	before, err := compare.Read(c.outcome.Files[0].Text, compare.ByTemplate)
	if err != nil {
		return
	}
	finder := &keyFinder{
		Chart: l.Chart, dir: c.dir, file: c.file, before: before, merged: l.valuesOfVariant(c.variant),
		readings: l.readings,
	}
	for i, f := range finder.findForGaps(ctx, gaps) {
		value := finder.keyOf[f].valueToSet()
		if value == nil { // no marker gets past the user's --set
			_, value = finder.flagOver(f)
		}
		l.resourcesValues[gaps[i].id()] = value
	}
}

// valuesOfVariant returns its values over the defaults.
func (l *linter) valuesOfVariant(v variant) values {
	stream, err := manifest.Read(v.name, v.file, manifest.AnyKind)
	if err != nil || len(stream.Objects) == 0 {
		return l.defaults
	}
	own, _ := stream.Objects[0].Root().Any().(map[string]any)
	return sizing.MergeValues(l.defaults, own)
}
