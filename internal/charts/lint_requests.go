package charts

import (
	"context"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

// A containerID is the same in each variant that renders the container under one name.
type containerID struct{ workload, container, resource string }

func (g gap) id() containerID {
	o := g.container.Object()
	return containerID{o.Source() + " " + nameOf(o), g.container.Name, g.resource}
}

// placesOfRequests names where each request that a finding misses is to be set: a value, or else the container.
func (l *linter) placesOfRequests(ctx context.Context, f *finding.Finding, c check) string {
	var keys, places []string
	for _, g := range gapsOf(f, c) {
		if _, isKnown := l.resourcesValues[g.id()]; !isKnown {
			l.findResourcesValues(ctx, c)
		}
		switch key := l.resourcesValues[g.id()]; {
		case key == "":
			places = append(places, "container "+g.container.Name)
		case !slices.Contains(keys, key):
			keys = append(keys, key)
		}
	}
	switch {
	case len(keys) == 1:
		places = slices.Insert(places, 0, "the value "+keys[0])
	case len(keys) > 1:
		places = slices.Insert(places, 0, "the values "+enumerate(keys))
	case len(places) == 0:
		return "the container"
	}
	return enumerate(places)
}

// enumerate joins one or more names as a sentence does.
func enumerate(names []string) string {
	end := len(names) - 1
	if end == 0 {
		return names[0]
	}
	return strings.Join(names[:end], ", ") + " and " + names[end]
}

// gapsOf returns the requests that a finding misses, or the one that it finds to be 0 or out of place.
func gapsOf(f *finding.Finding, c check) (gaps []gap) {
	for _, container := range f.Gaps {
		gaps = append(gaps, gap{container, f.Resource})
	}
	if len(gaps) > 0 {
		return gaps
	}
	for _, w := range c.outcome.Release.Workloads {
		if w.Object != f.Object {
			continue
		}
		for _, container := range w.Containers() {
			isAmount := f.At.Key() == scaling.CPU || f.At.Key() == scaling.Memory
			if isAmount && f.At.Path().Within(container.Path()) {
				gaps = append(gaps, gap{container, f.At.Key()})
			}
		}
	}
	return gaps
}

// findResourcesValues looks for the keys of all requests that a variant lacks, as values does.
func (l *linter) findResourcesValues(ctx context.Context, c check) {
	var gaps []gap
	for _, f := range c.outcome.Findings {
		if f.Rule != "requests" {
			continue
		}
		for _, g := range gapsOf(f, c) {
			if _, isKnown := l.resourcesValues[g.id()]; !isKnown {
				l.resourcesValues[g.id()] = ""
				gaps = append(gaps, g)
			}
		}
	}
	before, err := compare.Read(c.outcome.Files[0].Text, compare.ByTemplate)
	if err != nil {
		return
	}
	var fields []compare.Field
	for _, g := range gaps {
		fields = append(fields, g.fieldIn(before))
	}
	finder := &keyFinder{
		Chart: l.Chart, open: l.open, files: c.files, before: before, merged: l.valuesOfVariant(c.variant),
		readings: l.readings,
	}
	finder.find(ctx, fields)
	for i, g := range gaps {
		if k, isFed := finder.fed[fields[i]]; isFed {
			l.resourcesValues[g.id()] = k.holder().String()
		}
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
