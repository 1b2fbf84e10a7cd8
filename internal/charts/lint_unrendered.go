package charts

import (
	"bytes"
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/scaling"
)

// unrenderedTemplates returns each template that has an autoscaler which no variant has rendered.
func (l *linter) unrenderedTemplates(results []variantResult) (summaries []templateSummary) {
	// Count by file, because the aliases of one subchart share their files.
	mostRendered := map[string]int{}
	for _, result := range results {
		if !result.isChecked() {
			continue
		}
		counts := map[string]int{}
		for _, o := range result.scalers() {
			file := l.template(o.Source()).file
			counts[file]++
			mostRendered[file] = max(mostRendered[file], counts[file])
		}
	}
	for _, summary := range l.summaries {
		file := l.template(summary.source).file
		if wanted := summary.minScalersToCheck(); mostRendered[file] < wanted {
			mostRendered[file] = wanted
			summaries = append(summaries, summary)
		}
	}
	return summaries
}

// minScalersToCheck returns how many autoscalers one variant must render for the template to count as checked. No
// switch adds items to an empty range, so an autoscaler inside one must be rendered in addition to all the others.
func (t templateSummary) minScalersToCheck() int {
	places := t.placesWriting(scalerKind())
	outside := slices.DeleteFunc(slices.Clone(places), func(p writtenKind) bool { return p.isInEmptyLoop })
	if len(outside) < len(places) {
		return len(outside) + 1
	}
	return min(len(places), 1)
}

// unrenderedFindings returns a finding for each unrendered template that has none among those already reported.
func (l *linter) unrenderedFindings(
	summaries []templateSummary, results []variantResult, reported []*finding.Finding,
) (all []*finding.Finding) {
	for _, summary := range summaries {
		t := l.template(summary.source)
		if slices.ContainsFunc(reported, func(f *finding.Finding) bool { return f.Template.File == t.file }) {
			continue
		}
		place := summary.placesWriting(scalerKind())[0]
		name := madeUpVariant(place.needs).name
		// Use the default values if no known value turns the template on.
		own := results[0]
		if i := slices.IndexFunc(results, func(r variantResult) bool { return r.name == name }); i >= 0 {
			own = results[i]
		}
		f := l.templateFinding(finding.Place{File: summary.source}, finding.Warning,
			finding.Textf("A %s in this template is not checked: no values that lint tried render it.", place.kind)).
			Advise("Give the values that turn it on in a ci/*-values.yaml, or with -f.")
		switch {
		case own.err != nil:
			if l.mayBeBrokenByCopy(own) {
				f.Severity = finding.Info
			}
		case own.refuses(isAboutScaling):
			f.Severity = finding.Info
		case l.needsCluster(summary):
			f.Severity = finding.Info
			f.Advise("It calls lookup, which finds nothing without a cluster.")
		case len(own.scalers()) > 0 && bytes.Contains(t.text, []byte("semverCompare")):
			f.Severity = finding.Info
			f.Advise("If it is for another version of Kubernetes, pass --kube-version.")
		}
		all = append(all, f)
	}
	return all
}

var callsLookup = lazy.Regexp(`\blookup\s+"`)

// needsCluster reports whether a template may render its autoscaler only if lookup finds something.
func (l *linter) needsCluster(summary templateSummary) bool {
	return len(summary.placesWriting(scalerKind())) > 0 && callsLookup().Match(l.template(summary.source).text)
}

func (vr variantResult) scalers() []*scaling.Object {
	scalers := vr.outcome.OtherScalers()
	for _, a := range vr.outcome.Release.Autoscalers {
		scalers = append(scalers, a.Object)
	}
	return scalers
}
