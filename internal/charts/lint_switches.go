package charts

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// templateFinding makes a finding that has no rendered object to point at.
func (l *linter) templateFinding(at finding.Place, level finding.Severity, problem finding.Text) *finding.Finding {
	stream, _ := manifest.Read(at.File, []byte("template: true"), manifest.AnyKind)
	return &finding.Finding{
		Rule:     finding.SwitchRule,
		Severity: level,
		At:       stream.Objects[0].Root(),
		Problem:  problem,
		Template: finding.Place{File: l.template(at.File).file, Line: at.Line},
	}
}

// brokenRender returns the finding for a variant that does not render, or none if lint's own values may be to blame.
func (l *linter) brokenRender(ctx context.Context, result, defaults variantResult) []*finding.Finding {
	isBroken := result.err != nil && defaults.err == nil
	isMadeUpScaler := result.isMadeUp() && !result.onlyChecksReplicas
	if !isBroken || !isMadeUpScaler {
		return nil
	}
	places := l.placesIn(result.err)
	if len(places) == 0 {
		return nil
	}
	refused := func(why string) []*finding.Finding {
		f := l.templateFinding(places[0], finding.Info, finding.Textf("The chart refuses %s: %s", result.name, why))
		return []*finding.Finding{f.Advise("To have it checked, give the values that it needs in a ci/*-values.yaml.")}
	}
	if l.mayBeBrokenByCopy(result) {
		return refused(result.failureReason())
	}
	if !l.isBrokenBySwitch(result, places[0].File) {
		return nil
	}
	// If the schema refuses the defaults too, the cause may be a missing password rather than the switch.
	if _, err := l.render(ctx, l.path, result.file); isSchemaError(err) {
		if _, errOfDefaults := l.render(ctx, l.path); !isSchemaError(errOfDefaults) {
			return refused(shortError(err))
		}
	}
	f := l.templateFinding(places[0], finding.Error,
		finding.Textf("With %s the chart does not render: %s", result.name, shortError(result.err)))
	return []*finding.Finding{f.Advise("Fix the template, or give the values that it reads a default.")}
}

// placesIn returns the templates in an error from Helm, under Helm's names for them. The first has called the others.
func (l *linter) placesIn(err error) (places []finding.Place) {
	pattern := `(` + regexp.QuoteMeta(l.loaded.Name()) + `/(?:charts/\S+/)?templates/[^\s:)"]+)(?::(\d+))?`
	for _, found := range regexp.MustCompile(pattern).FindAllStringSubmatch(oneLine(err), -1) {
		line, _ := strconv.Atoi(found[2])
		places = append(places, finding.Place{File: found[1], Line: line})
	}
	return places
}

// mayBeBrokenByCopy reports whether a variant may fail only because lint has taken out a guard: the guard is about
// autoscaling, or the failing line reads a value that a guard requires.
func (l *linter) mayBeBrokenByCopy(result variantResult) bool {
	if result.refuses(isAboutScaling) {
		return true
	}
	places := l.placesIn(result.err)
	if len(result.refusals) == 0 || len(places) == 0 {
		return false
	}
	if strings.Contains(result.err.Error(), "no template ") { // No value can supply a missing helper.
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
	return slices.ContainsFunc(usesIn(l.summaries, places[0].File), func(u use) bool {
		return isAtFailure(u) && l.isRequired(u.path)
	})
}

// isBrokenBySwitch reports whether the template would also fail for a user who turns on just one autoscaler.
func (l *linter) isBrokenBySwitch(result variantResult, source string) bool {
	if len(result.switches) > 1 {
		return false
	}
	setsOnlyOneSwitch := len(result.switches) == 1 && len(result.madeUp) == 1
	failsInScalerTemplate := slices.ContainsFunc(l.summaries, func(summary templateSummary) bool {
		return summary.source == source && len(summary.placesWriting(scalerKind())) > 0
	})
	return setsOnlyOneSwitch || failsInScalerTemplate
}

// deadSwitches finds the workloads that a switch leaves with neither replicas nor an autoscaler.
func (l *linter) deadSwitches(result, defaults variantResult) (findings []*finding.Finding) {
	if defaults.err != nil || result.err != nil {
		return nil
	}
	if len(result.switches) != 1 || result.missingTargets() > 0 {
		return nil
	}
	waitsForCluster := slices.ContainsFunc(l.summaries, func(summary templateSummary) bool {
		return l.needsCluster(summary) && summary.placesWriting(scalerKind())[0].needs.sets(result.switches[0])
	})
	if waitsForCluster || result.refuses(isAboutScaling) {
		return nil
	}
	for _, w := range result.outcome.Release.Workloads {
		before := defaults.outcome.Release.Workload(w.ID())
		hadReplicas := before != nil && statesReplicas(before)
		hasNeither := !statesReplicas(w) && len(result.outcome.Release.Index().Autoscalers(w)) == 0
		if !hadReplicas || !hasNeither {
			continue
		}
		template := l.template(w.Source())
		f := &finding.Finding{
			Rule:     finding.SwitchRule,
			Severity: finding.Error,
			At:       w.Replicas(),
			Object:   w.Object,
			Template: finding.Place{File: template.file, Line: template.lineOf(w.Replicas())},
			Problem: finding.Textf("%s removes replicas and renders no autoscaler, so it falls to one pod.",
				result.name),
		}
		findings = append(findings, f.Advise("Render an autoscaler under the same condition, or keep replicas."))
	}
	return findings
}

func statesReplicas(w *scaling.Workload) bool { return w.Unedited().Get("spec", "replicas").IsSet() }
