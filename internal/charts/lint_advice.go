package charts

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
)

// reword makes a finding one for the chart's maintainer, who has no post-renderer and knows no user's amounts.
func (l *linter) reword(ctx context.Context, original *finding.Finding, c check) *finding.Finding {
	f := new(*original)
	if f.Object == nil { // a fault in an overlay
		return f
	}
	t := l.template(f.At.Object().Source())
	f.Fixed = false
	f.Stops = false
	f.Template = finding.Place{File: t.file, Line: t.lineOf(f.At)}
	f.Problem = finding.Textf("%s Seen with %s.", f.Problem, c.name)
	named := l.valuesOf(f, t)
	usersPart := l.advise(ctx, f, c, named)
	switch {
	case slices.Contains(c.byStandIn, original):
		usersPart = cmp.Or(usersPart, "the values that the chart requires")
		f.Advise("lint has made up a value that the chart requires. To have it checked, give one in a " +
			"ci/*-values.yaml.")
	case c.refuses(subjectOf(f, named)):
		usersPart = cmp.Or(usersPart, "other values")
	case usersPart != "" && c.isMadeUp():
		if f.Severity != finding.Error {
			usersPart = ""
		}
	case c.isOwnDoing(f):
		usersPart = ""
	default:
		return f
	}
	if f.Severity != finding.Info {
		f.LeftToUser = usersPart
	}
	f.Severity = finding.Info
	return f
}

// advise gives a finding the advice for a template. It returns what a user could set to end the fault, or "".
func (l *linter) advise(ctx context.Context, f *finding.Finding, c check, named []manifest.Path) (usersPart string) {
	t := l.template(f.At.Object().Source())
	switch {
	case f.Rule == "replicas" && l.looksUpCount(t, f.Template.Line):
		f.Severity = finding.Info
		f.Advise("It looks the count up, which works under helm upgrade, and not under Argo CD or helm template.")
	case f.Rule == "replicas" && f.Severity != finding.Info:
		f.Severity = finding.Warning // the post-renderer stops for another fault, which is told too
		f.Advise("Leave replicas out while %s. If a condition is there already, it misses that case.",
			l.conditionFor(f, c.variant, t))
	case f.Rule == "requests" && f.Object.IsHook():
		f.Advise("Give its containers requests, or labels that the workload's selector does not match.")
	case f.Rule == "requests":
		places := l.placesOfRequests(ctx, f, c)
		f.Advise("Give %s a default request, or have the template fail without one while it autoscales.", places)
		return "requests in " + places
	case f.Rule == "target-ref" || f.Rule == "duplicate-autoscaler":
	case len(named) > 0 && l.lacksDefault(f, named[0]):
		f.Advise("Give %s a default in values.yaml.", named[0])
		return "the value " + named[0].String()
	case isLeftEmpty(f):
		return f.At.Path().String()
	}
	return ""
}

// valuesOf returns the values that a finding's field comes from, as far as the template's text tells.
func (l *linter) valuesOf(f *finding.Finding, t template) (paths []manifest.Path) {
	for _, path := range t.valuesAt(f.Template.Line) {
		if path[0] != "global" {
			path = child(t.prefix, path...)
		}
		paths = append(paths, path)
	}
	if len(paths) > 0 || f.Rule != "bounds" {
		return paths
	}
	// The line may reach its value through a variable or a with.
	for _, u := range usesIn(l.readings, f.At.Object().Source()) {
		if u.it.key == f.At.Key() {
			paths = append(paths, u.it.path)
		}
	}
	if paths = sortedPaths(paths); len(paths) > 1 {
		return nil
	}
	return paths
}

func (l *linter) lacksDefault(f *finding.Finding, path manifest.Path) bool {
	if !f.At.IsSet() {
		return true
	}
	return f.Rule == "bounds" && !isTrue(l.defaults.at(path))
}

// isLeftEmpty reports whether a finding is about a part of an autoscaler that only the chart's user can fill in.
func isLeftEmpty(f *finding.Finding) bool {
	switch {
	case f.Advisory && f.Severity == finding.Error:
		return true
	case f.At.Key() == "triggers":
		return f.At.Len() == 0
	}
	return f.At.Key() == "maxReplicas" && !f.At.IsSet()
}

// isOwnDoing reports whether a finding comes from switches that lint has turned on, and that no user would.
func (c check) isOwnDoing(f *finding.Finding) bool {
	if f.Rule == "duplicate-autoscaler" {
		return len(c.switches) > 1
	}
	if f.Rule != "target-ref" {
		return false
	}
	if len(c.outcome.Release.Workloads) == 0 && f.Severity == finding.Warning {
		return true // the chart is for workloads that live elsewhere
	}
	if !c.isMadeUp() || len(f.Fix.Edits) > 0 {
		return false
	}
	return c.mayLackWorkload || isNeverScaled(f.Autoscaler.Target().Kind)
}

// refuses reports whether the chart stops the variant for a reason that has to do with some subject.
func (c check) refuses(subject *regexp.Regexp) bool {
	return slices.ContainsFunc(c.refusals, func(r refusal) bool { return r.isAbout(subject) })
}

// subjects has the words for what ends a rule's faults, besides the faulty field and the values on its line.
var subjects = map[string]string{
	"replicas":             `\breplicaCount\b`,
	"requests":             `request|resources`,
	"duplicate-autoscaler": `hpa|keda|scaledobject`,
	"bounds":               `(min|max)_?replica`,
	"target-ref":           `\bkind\b|\bmode\b|daemonset`,
	"shared-volume":        `persist|volume|storage|accessmode`,
}

// subjectOf returns the words by which a guard that is about a finding's fault is known.
func subjectOf(f *finding.Finding, named []manifest.Path) *regexp.Regexp {
	words := []string{`^$`}
	if own := subjects[f.Rule]; own != "" {
		words = append(words, own)
	}
	if key := f.At.Key(); key != "" {
		words = append(words, `\b`+regexp.QuoteMeta(key)+`\b`)
	}
	for _, path := range named {
		words = append(words, `\b`+regexp.QuoteMeta(path.String())+`\b`)
	}
	return regexp.MustCompile("(?i)" + strings.Join(words, "|"))
}

// isNeverScaled is true of the kinds that a chart's user would not turn autoscaling on for.
func isNeverScaled(kind string) bool {
	return slices.Contains([]string{"Job", "CronJob", "DaemonSet"}, kind)
}

var looksUpWorkload = lazy.Regexp(`lookup\s+"apps/`)

// looksUpCount reports whether the replicas on a line may come from the running workload.
func (l *linter) looksUpCount(t template, line int) bool {
	text := strings.Split(string(t.text), "\n")[max(line-1, 0)]
	if !strings.Contains(text, "include") && !strings.Contains(text, "template") {
		return looksUpWorkload().Match(t.text)
	}
	return slices.ContainsFunc(l.loaded.Templates, func(f *chart.File) bool { return looksUpWorkload().Match(f.Data) })
}

// conditionFor words the condition under which the finding's autoscaler is rendered.
func (c *Chart) conditionFor(f *finding.Finding, v variant, workload template) string {
	switches := slices.DeleteFunc(pathsIn(c.template(f.Autoscaler.Source()).text), func(path manifest.Path) bool {
		return !isSwitch(path) || !isEnabler(path)
	})
	if len(v.switches) == 1 && v.switches[0].Within(workload.prefix) {
		switches = []manifest.Path{v.switches[0][len(workload.prefix):]}
	}
	if len(switches) == 0 {
		return "the chart renders " + f.Autoscaler.String()
	}
	return fmt.Sprintf("%s is on, as in `{{- if not .Values.%[1]s }}`", switches[0])
}
