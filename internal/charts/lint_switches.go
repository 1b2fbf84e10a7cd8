package charts

import (
	"bytes"
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// onTemplate makes a finding that has no rendered object to point at.
func (l *linter) onTemplate(at finding.Place, level finding.Severity, problem finding.Text) *finding.Finding {
	stream, _ := manifest.Read(at.File, []byte("template: true"), manifest.AnyKind)
	return &finding.Finding{
		Rule: finding.SwitchRule, Severity: level, At: stream.Objects[0].Root(), Problem: problem,
		Template: finding.Place{File: l.template(at.File).file, Line: at.Line},
	}
}

// brokenRender returns the finding for a variant that does not render, or none if lint's own values may be to blame.
func (l *linter) brokenRender(ctx context.Context, c, defaults variantResult) []*finding.Finding {
	isBroken := c.err != nil && defaults.err == nil
	isMadeUpScaler := c.isMadeUp() && !c.onlyChecksReplicas
	if !isBroken || !isMadeUpScaler {
		return nil
	}
	places := l.placesIn(c.err)
	if len(places) == 0 {
		return nil
	}
	refused := func(why string) []*finding.Finding {
		f := l.onTemplate(places[0], finding.Info, finding.Textf("The chart refuses %s: %s", c.name, why))
		return []*finding.Finding{f.Advise("To have it checked, give the values that it needs in a ci/*-values.yaml.")}
	}
	if l.mayBeBrokenByCopy(c) {
		return refused(c.whyNot())
	}
	if !l.isBrokenBySwitch(c, places[0].File) {
		return nil
	}
	// If the schema refuses the defaults too, it may be for a password.
	if _, err := l.render(ctx, l.path, c.file); isSchemaError(err) {
		if _, errOfDefaults := l.render(ctx, l.path); !isSchemaError(errOfDefaults) {
			return refused(cause(err))
		}
	}
	f := l.onTemplate(places[0], finding.Error,
		finding.Textf("With %s the chart does not render: %s", c.name, cause(c.err)))
	return []*finding.Finding{f.Advise("Fix the template, or give the values that it reads a default.")}
}

// placesIn returns the templates that an error of Helm's names, by Helm's names. The first has called the others.
func (l *linter) placesIn(err error) (places []finding.Place) {
	pattern := `(` + regexp.QuoteMeta(l.loaded.Name()) + `/(?:charts/\S+/)?templates/[^\s:)"]+)(?::(\d+))?`
	for _, found := range regexp.MustCompile(pattern).FindAllStringSubmatch(oneLine(err), -1) {
		line, _ := strconv.Atoi(found[2])
		places = append(places, finding.Place{File: found[1], Line: line})
	}
	return places
}

// mayBeBrokenByCopy reports whether a variant may fail only because lint has taken out a guard: the guard is about
// autoscaling, or the failing line reads a value that a guard demands.
func (l *linter) mayBeBrokenByCopy(c variantResult) bool {
	if c.refuses(isAboutScaling) {
		return true
	}
	places := l.placesIn(c.err)
	if len(c.refusals) == 0 || len(places) == 0 {
		return false
	}
	if strings.Contains(c.err.Error(), "no template ") { // a missing helper, which no value brings
		return false
	}
	isAtFailure := func(u use) bool {
		// An error in the rendered YAML names no line of the template.
		if places[0].Line == 0 {
			return u.isWritten
		}
		return slices.ContainsFunc(places, func(p finding.Place) bool {
			return u.line == filepath.Base(p.File)+":"+strconv.Itoa(p.Line)
		})
	}
	return slices.ContainsFunc(usesIn(l.readings, places[0].File), func(u guarded[use]) bool {
		return isAtFailure(u.it) && l.isDemanded(u.it.path)
	})
}

// isBrokenBySwitch reports whether a user who turns on one autoscaler meets the failure of a template.
func (l *linter) isBrokenBySwitch(c variantResult, source string) bool {
	if len(c.switches) > 1 {
		return false
	}
	setsOnlyOneSwitch := len(c.switches) == 1 && len(c.madeUp) == 1
	failsInScalerTemplate := slices.ContainsFunc(l.readings, func(r reading) bool {
		return r.source == source && len(r.writes(scalerKind())) > 0
	})
	return setsOnlyOneSwitch || failsInScalerTemplate
}

// unrendered returns each template that can render an autoscaler which no variant has rendered.
func (l *linter) unrendered(checks []variantResult) (readings []reading) {
	// It goes by the file, which the aliases of one subchart share.
	most := map[string]int{}
	for _, c := range checks {
		if c.err != nil || c.onlyChecksReplicas {
			continue
		}
		counts := map[string]int{}
		for _, o := range c.scalers() {
			file := l.template(o.Source()).file
			counts[file]++
			most[file] = max(most[file], counts[file])
		}
	}
	for _, r := range l.readings {
		file := l.template(r.source).file
		if wanted := r.scalersToSee(); most[file] < wanted {
			most[file] = wanted
			readings = append(readings, r)
		}
	}
	return readings
}

// scalersToSee returns how many autoscalers one variant must render for the template to count as checked. No switch
// fills a loop, so one that is in an empty loop must come on top of all others.
func (r reading) scalersToSee() int {
	places := r.writes(scalerKind())
	outside := slices.DeleteFunc(slices.Clone(places), func(p guarded[string]) bool { return p.isInEmptyLoop })
	if len(outside) < len(places) {
		return len(outside) + 1
	}
	return min(len(places), 1)
}

// tellUnrendered names each of those templates that has no finding yet.
func (l *linter) tellUnrendered(
	readings []reading, checks []variantResult, told []*finding.Finding,
) (all []*finding.Finding) {
	for _, r := range readings {
		t := l.template(r.source)
		if slices.ContainsFunc(told, func(f *finding.Finding) bool { return f.Template.File == t.file }) {
			continue
		}
		place := r.writes(scalerKind())[0]
		name := madeUp(place.needs).name
		own := checks[0] // the defaults, for a template that no value is known to turn on
		if i := slices.IndexFunc(checks, func(c variantResult) bool { return c.name == name }); i >= 0 {
			own = checks[i]
		}
		f := l.onTemplate(finding.Place{File: r.source}, finding.Warning,
			finding.Textf("A %s in this template is not checked: no values that lint tried render it.", place.it)).
			Advise("Give the values that turn it on in a ci/*-values.yaml, or with -f.")
		switch {
		case own.err != nil:
			if l.mayBeBrokenByCopy(own) {
				f.Severity = finding.Info
			}
		case own.refuses(isAboutScaling):
			f.Severity = finding.Info
		case l.needsCluster(r):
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
func (l *linter) needsCluster(r reading) bool {
	return len(r.writes(scalerKind())) > 0 && callsLookup().Match(l.template(r.source).text)
}

func (c variantResult) scalers() []*scaling.Object {
	scalers := c.outcome.OtherScalers()
	for _, a := range c.outcome.Release.Autoscalers {
		scalers = append(scalers, a.Object)
	}
	return scalers
}

// deadSwitches finds the workloads that a switch leaves with neither a count nor an autoscaler.
func (l *linter) deadSwitches(c, defaults variantResult) (findings []*finding.Finding) {
	if defaults.err != nil || c.err != nil {
		return nil
	}
	if len(c.switches) != 1 || c.dangling() > 0 {
		return nil
	}
	waitsForCluster := slices.ContainsFunc(l.readings, func(r reading) bool {
		return l.needsCluster(r) && r.writes(scalerKind())[0].needs.sets(c.switches[0])
	})
	if waitsForCluster || c.refuses(isAboutScaling) {
		return nil
	}
	for _, w := range c.outcome.Release.Workloads {
		before := defaults.outcome.Release.Workload(w.ID())
		hadCount := before != nil && statesReplicas(before)
		isLeftAlone := !statesReplicas(w) && len(c.outcome.Release.Index().Autoscalers(w)) == 0
		if !hadCount || !isLeftAlone {
			continue
		}
		template := l.template(w.Source())
		f := &finding.Finding{
			Rule: finding.SwitchRule, Severity: finding.Error, At: w.Replicas(), Object: w.Object,
			Template: finding.Place{File: template.file, Line: template.lineOf(w.Replicas())},
			Problem:  finding.Textf("%s removes replicas and renders no autoscaler, so it falls to one pod.", c.name),
		}
		findings = append(findings, f.Advise("Render an autoscaler under the same condition, or keep replicas."))
	}
	return findings
}

func statesReplicas(w *scaling.Workload) bool { return w.Unedited().Get("spec", "replicas").IsSet() }
