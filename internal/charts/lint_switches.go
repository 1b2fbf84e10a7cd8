package charts

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// onTemplate makes a finding that has no rendered object to point at.
func (l *linter) onTemplate(source string, line int, level finding.Severity, problem finding.Text) *finding.Finding {
	stream, _ := manifest.Read(source, []byte("template: true"), manifest.AnyKind)
	return &finding.Finding{
		Rule: finding.SwitchRule, Severity: level, At: stream.Objects[0].Root(), Problem: problem,
		Template: finding.Place{File: l.template(source).file, Line: line},
	}
}

// brokenRender returns the finding for a variant that does not render, or nil if lint's own values may be to blame.
func (l *linter) brokenRender(c, defaults check) *finding.Finding {
	if defaults.err != nil || !c.isMadeUp() {
		return nil
	}
	source, line := l.placeOf(c.err)
	switch {
	case source == "":
		return nil
	case l.mayBeBrokenByCopy(c, source):
		return l.onTemplate(source, line, finding.Info, finding.Textf("The chart refuses %s: %s", c.name, c.whyNot())).
			Advise("To have it checked, give the values that it needs in a ci/*-values.yaml.")
	case l.isBrokenBySwitch(c, source):
		return l.onTemplate(source, line, finding.Error,
			finding.Textf("With %s the chart does not render: %s", c.name, cause(c.err))).
			Advise("Fix the template, or give the values that it reads a default.")
	}
	return nil
}

// placeOf returns the template that an error of Helm's names, or "", and its line or 0.
func (l *linter) placeOf(err error) (source string, line int) {
	pattern := `(` + regexp.QuoteMeta(l.loaded.Name()) + `/(?:charts/\S+/)?templates/[^\s:)]+)(?::(\d+))?`
	found := regexp.MustCompile(pattern).FindStringSubmatch(cause(err))
	if found == nil {
		return "", 0
	}
	line, _ = strconv.Atoi(found[2])
	return found[1], line
}

// mayBeBrokenByCopy reports whether a template may fail only because lint has taken out the guard before it.
func (l *linter) mayBeBrokenByCopy(c check, source string) bool {
	if len(c.refusals) == 0 {
		return false
	}
	if c.refuses(aboutScaling()) {
		return true
	}
	if strings.Contains(c.err.Error(), "no template ") { // a missing helper, which no value brings
		return false
	}
	return slices.ContainsFunc(usesIn(l.readings, source), func(u guarded[use]) bool {
		if u.it.isWritten {
			return l.isDemanded(u.it.path)
		}
		return l.isDemanded(u.it.path[:len(u.it.path)-1])
	})
}

// isBrokenBySwitch reports whether a user who turns on one autoscaler meets the failure of a template.
func (l *linter) isBrokenBySwitch(c check, source string) bool {
	if len(c.switches) == 1 && len(c.madeUp) == 1 {
		return true
	}
	return len(c.switches) < 2 && slices.ContainsFunc(l.readings, func(r reading) bool {
		return r.source == source && len(r.writes(scalerKind())) > 0
	})
}

// unrendered returns each template that can render an autoscaler, and has done so in no variant.
func (l *linter) unrendered(checks []check) (readings []reading) {
	// It goes by the file, which the aliases of one subchart share.
	seen := map[string]bool{}
	for _, c := range checks {
		if c.err != nil || c.isForCount {
			continue
		}
		for _, o := range c.scalers() {
			seen[l.template(o.Source()).file] = true
		}
	}
	for _, r := range l.readings {
		if file := l.template(r.source).file; len(r.writes(scalerKind())) > 0 && !seen[file] {
			seen[file] = true
			readings = append(readings, r)
		}
	}
	return readings
}

// tellUnrendered names each of those templates that has no finding yet.
func (l *linter) tellUnrendered(readings []reading, checks []check, told []*finding.Finding) (all []*finding.Finding) {
	for _, r := range readings {
		t := l.template(r.source)
		if slices.ContainsFunc(told, func(f *finding.Finding) bool { return f.Template.File == t.file }) {
			continue
		}
		place := r.writes(scalerKind())[0]
		name := madeUp(place.needs).name
		own := checks[max(slices.IndexFunc(checks, func(c check) bool { return c.name == name }), 0)]
		f := l.onTemplate(r.source, 0, finding.Warning,
			finding.Textf("This template can render a %s, and no variant did, so that is not checked.", place.it)).
			Advise("Give the values that turn it on in a ci/*-values.yaml, or with -f.")
		switch {
		case own.err != nil:
			if source, _ := l.placeOf(own.err); l.mayBeBrokenByCopy(own, source) {
				f.Severity = finding.Info
			}
		case own.refuses(aboutScaling()):
			f.Severity = finding.Info
		case len(own.scalers()) > 0 && bytes.Contains(t.text, []byte("semverCompare")):
			f.Severity = finding.Info
			f.Advise("If it is for another version of Kubernetes, pass --kube-version.")
		}
		all = append(all, f)
	}
	return all
}

func (c check) scalers() []*scaling.Object {
	scalers := c.outcome.OtherScalers()
	for _, a := range c.outcome.Release.Autoscalers {
		scalers = append(scalers, a.Object)
	}
	return scalers
}

// deadSwitches finds the workloads that a switch leaves with neither a count nor an autoscaler.
func (l *linter) deadSwitches(c, defaults check) (findings []*finding.Finding) {
	if defaults.err != nil || c.err != nil {
		return nil
	}
	if len(c.switches) != 1 || c.dangling() > 0 {
		return nil
	}
	if c.refuses(aboutScaling()) {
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
