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

// switchRule stands in a rule's place on the findings about a template that shows no autoscaler.
const switchRule = "switch"

// onTemplate makes a finding that has no rendered object to point at.
func (l *linter) onTemplate(source string, line int, level finding.Severity, problem finding.Text) *finding.Finding {
	stream, _ := manifest.Read(source, []byte("template: true"), manifest.AnyKind)
	return &finding.Finding{
		Rule: switchRule, Severity: level, At: stream.Objects[0].Root(), Problem: problem,
		Template: finding.Place{File: l.template(source).file, Line: line},
	}
}

// brokenRender returns the finding for a variant that does not render, or nil if lint's own values may be to blame.
func (l *linter) brokenRender(t, defaults trial) *finding.Finding {
	said := cause(t.err)
	place := regexp.MustCompile(regexp.QuoteMeta(l.loaded.Name()) + `/(?:charts/\S+/)?templates/([^\s:)]+)(?::(\d+))?`).
		FindStringSubmatch(said)
	if place == nil || defaults.err != nil || !t.isMadeUp() {
		return nil
	}
	source := strings.TrimSuffix(place[0], ":"+place[2])
	line, _ := strconv.Atoi(place[2])
	isScaler := slices.ContainsFunc(l.readings, func(r reading) bool {
		return r.source == source && len(r.writes(scalerKind())) > 0
	})
	switch {
	case t.refusal != "" && t.refusal != defaults.refusal:
		return l.onTemplate(source, line, finding.Info, finding.Textf("The chart refuses %s: %s", t.name, t.refusal)).
			Advise("To have it checked, give the values that it needs in a ci/*-values.yaml.")
	case isScaler && len(t.switches) < 2 || len(t.switches) == 1 && len(t.madeUp) == 1:
		return l.onTemplate(source, line, finding.Error,
			finding.Textf("With %s the chart does not render: %s", t.name, said)).
			Advise("Fix the template, or give the values that it reads a default.")
	}
	return nil
}

// neverRendered names each template that can render an autoscaler, and has done so in no variant.
func (l *linter) neverRendered(trials []trial, told []*finding.Finding) (findings []*finding.Finding) {
	for _, r := range l.readings {
		places, file := r.writes(scalerKind()), l.template(r.source).file
		isShown := func(t trial) bool { return t.err == nil && t.hasScalerFrom(l, file) }
		if len(places) == 0 || slices.ContainsFunc(trials, isShown) ||
			slices.ContainsFunc(told, func(f *finding.Finding) bool { return f.Template.File == file }) {
			continue
		}
		level, advice := finding.Warning, "Give the values that turn it on in a ci/*-values.yaml, or with -f."
		name := madeUp(places[0].needs).name
		switch own := trials[max(slices.IndexFunc(trials, func(t trial) bool { return t.name == name }), 0)]; {
		case own.refusal != "" && own.refusal != trials[0].refusal:
			level = finding.Info
		case own.err == nil && len(own.scalers()) > 0 &&
			bytes.Contains(l.template(r.source).text, []byte("semverCompare")):
			level, advice = finding.Info, "If it is for another version of Kubernetes, pass --kube-version."
		}
		findings = append(findings, l.onTemplate(r.source, 0, level,
			finding.Textf("This template can render a %s, and no variant did, so that is not checked.", places[0].it)).
			Advise("%s", advice))
	}
	return findings
}

func (t trial) scalers() []*scaling.Object {
	scalers := t.outcome.OtherScalers()
	for _, a := range t.outcome.Release.Autoscalers {
		scalers = append(scalers, a.Object)
	}
	return scalers
}

// hasScalerFrom goes by the file, which the aliases of one subchart share.
func (t trial) hasScalerFrom(l *linter, file string) bool {
	return slices.ContainsFunc(t.scalers(), func(o *scaling.Object) bool { return l.template(o.Source()).file == file })
}

// deadSwitches finds the workloads that a switch leaves with neither a count nor an autoscaler.
func (l *linter) deadSwitches(t, defaults trial) (findings []*finding.Finding) {
	isForOthers := func(path manifest.Path) bool { return strings.Contains(strings.ToLower(path.String()), "external") }
	if defaults.err != nil || len(t.switches) != 1 || t.dangling() > 0 || t.refusal != defaults.refusal ||
		isForOthers(t.switches[0]) {
		return nil
	}
	for _, w := range t.outcome.Release.Workloads {
		before := defaults.outcome.Release.Workload(w.ID())
		if before == nil || !before.Unedited().Get("spec", "replicas").IsSet() ||
			w.Unedited().Get("spec", "replicas").IsSet() || len(t.outcome.Release.Index().Autoscalers(w)) > 0 {
			continue
		}
		template := l.template(w.Source())
		f := &finding.Finding{
			Rule: switchRule, Severity: finding.Error, At: w.Replicas(), Object: w.Object,
			Template: finding.Place{File: template.file, Line: template.lineOf(w.Replicas())},
			Problem:  finding.Textf("%s removes replicas and renders no autoscaler, so it falls to one pod.", t.name),
		}
		findings = append(findings, f.Advise("Render an autoscaler under the same condition, or keep replicas."))
	}
	return findings
}
