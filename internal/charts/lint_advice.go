package charts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
)

// forMaintainer returns a copy of a finding that is worded for the chart's maintainer, who runs no post-renderer and
// does not know what requests the chart's users need.
func (l *linter) forMaintainer(ctx context.Context, original *finding.Finding, result variantResult) *finding.Finding {
	f := new(*original)
	if f.Object == nil { // The fault is in an overlay.
		return f
	}
	t := l.template(f.At.Object().Source())
	f.Fixed = false
	f.Stops = false
	f.Template = finding.Place{File: t.file, Line: t.lineOf(f.At)}
	f.Problem = finding.Textf("%s Seen with %s.", f.Problem, result.name)
	named := l.valuesOf(f, t)
	var containersWithoutKey []string
	if f.Kind == finding.TemplateRequest {
		named, containersWithoutKey = l.valuesOfRequests(ctx, f, result)
	}
	mustSet := l.advise(f, result, t, named, containersWithoutKey)
	related := l.relatedValues(f, named)
	switch {
	case slices.Contains(result.placeholderFindings, original):
		madeUp := slices.DeleteFunc(related, func(path manifest.Path) bool { return !l.isRequired(path) })
		downgradeToInfo(f, cmp.Or(mustSet, describeValues(madeUp), "the values that the chart requires"))
		f.Advise("lint has made up a value that the chart requires. To have it checked, give one in a " +
			"ci/*-values.yaml.")
	case l.refusesValues(result, related):
		downgradeToInfo(f, cmp.Or(mustSet, describeValues(related), "other values, since the chart refuses these"))
	case mustSet != "" && result.isMadeUp():
		// An autoscaler with only a warning works as it is, so the report does not ask the user to set anything.
		if f.Severity != finding.Error {
			mustSet = ""
		}
		downgradeToInfo(f, mustSet)
	case result.isCausedByLint(f):
		downgradeToInfo(f, "")
	}
	return f
}

// downgradeToInfo lowers a finding's severity, and records what the chart's user must set to resolve it.
func downgradeToInfo(f *finding.Finding, mustSet string) {
	if f.Severity != finding.Info {
		f.LeftToUser = mustSet
	}
	f.Severity = finding.Info
}

// advise sets the advice on how to change the template. It returns what a user could set to resolve the fault, or "".
// named holds the values at fault, and containersWithoutKey the containers whose requests no value sets.
func (l *linter) advise(
	f *finding.Finding, result variantResult, t template, named []manifest.Path, containersWithoutKey []string,
) (mustSet string) {
	switch {
	case f.Kind == finding.StatedReplicas && l.looksUpReplicas(t, f.Template.Line):
		f.Severity = finding.Info
		f.Advise("It looks the count up, which works under helm upgrade, and not under Argo CD or helm template.")
	case f.Kind == finding.StatedReplicas && f.Severity != finding.Info:
		// If the post-renderer stops here, the cause is another fault, which is reported too.
		f.Severity = finding.Warning
		f.Advise("Leave replicas out while %s. If a condition is there already, it misses that case.",
			l.conditionFor(f, result.variant, t))
	case f.Kind == finding.TemplateRequest && f.Object.IsHook():
		f.Advise("Give its containers requests, or labels that the workload's selector does not match.")
	case len(containersWithoutKey) > 0:
		containers := enumerate(containersWithoutKey)
		advice := "lint found no value for the requests of " + containers + ". Add one, with a default."
		if len(named) > 0 {
			advice += " Give " + describeValues(named) + " a default request too."
		}
		f.Advise("%s", advice)
	case f.Kind == finding.TemplateRequest:
		place := cmp.Or(describeValues(named), "the container")
		f.Advise("Give %s a default request, or have the template fail without one while it autoscales.", place)
		return "requests in " + place
	case f.Kind == finding.WrongTarget || f.Kind == finding.RivalAutoscaler:
		// The rule's own advice suits a template too.
	case len(named) > 0 && l.lacksDefault(f, named[0]):
		f.Advise("Give %s a default in values.yaml.", named[0])
		return "the value " + named[0].String()
	case isLeftEmpty(f):
		return f.At.Path().String()
	}
	return ""
}

// valuesOf returns the values that a finding's field comes from, as far as the template's text shows.
func (l *linter) valuesOf(f *finding.Finding, t template) (paths []manifest.Path) {
	for _, path := range t.valuesAt(f.Template.Line) {
		if path[0] != "global" {
			path = child(t.prefix, path...)
		}
		paths = append(paths, path)
	}
	if len(paths) > 0 || f.Kind != finding.WrongBounds {
		return paths
	}
	// The line may reach its value through a variable or a with.
	if paths = l.writtenAfter(f, f.At.Key()); len(paths) > 1 {
		return nil
	}
	return paths
}

// writtenAfter returns the values that a finding's template writes after one of some YAML keys.
func (l *linter) writtenAfter(f *finding.Finding, keys ...string) (paths []manifest.Path) {
	for _, u := range usesIn(l.summaries, f.At.Object().Source()) {
		if slices.Contains(keys, u.key) {
			paths = append(paths, u.path)
		}
	}
	return sortedPaths(paths)
}

// relatedValues returns the values that may resolve a fault: the values of its field and of related fields.
func (l *linter) relatedValues(f *finding.Finding, named []manifest.Path) []manifest.Path {
	switch f.Kind {
	case finding.WrongBounds:
		least, most := f.Autoscaler.Bounds()
		return sortedPaths(slices.Concat(named, l.writtenAfter(f, least.Key(), most.Key())))
	case finding.StatedReplicas:
		return sortedPaths(slices.Concat(named, l.writtenAfter(f, "replicas")))
	case finding.SharedVolume:
		return slices.DeleteFunc(l.knownPaths(), func(path manifest.Path) bool { return last(path) != "persistence" })
	}
	var keys []string
	for key := range f.At.Fields() {
		keys = append(keys, key)
	}
	return sortedPaths(slices.Concat(named, l.writtenAfter(f, keys...)))
}

// describeValues returns "the values a and b", or "" for none.
func describeValues(paths []manifest.Path) string {
	var names []string
	for _, path := range paths {
		names = append(names, path.String())
	}
	switch len(names) {
	case 0:
		return ""
	case 1:
		return "the value " + names[0]
	}
	return "the values " + enumerate(names)
}

// enumerate joins names as a sentence does.
func enumerate(names []string) string {
	end := len(names) - 1
	if end < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:end], ", ") + " and " + names[end]
}

func (l *linter) lacksDefault(f *finding.Finding, path manifest.Path) bool {
	if !f.At.IsSet() {
		return true
	}
	return f.Kind == finding.WrongBounds && !isTrue(l.defaults.at(path))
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

// isCausedByLint reports whether a finding comes from switches that lint has turned on, and that no user would.
func (vr variantResult) isCausedByLint(f *finding.Finding) bool {
	if f.Kind == finding.RivalAutoscaler {
		return len(vr.switches) > 1
	}
	if f.Kind != finding.WrongTarget {
		return false
	}
	if len(vr.outcome.Release.Workloads) == 0 && f.Severity == finding.Warning {
		return true // the chart is for workloads that live elsewhere
	}
	if !vr.isMadeUp() || len(f.Fix.Edits) > 0 {
		return false
	}
	return vr.mayLackWorkload || isNeverScaled(f.Autoscaler.Target().Kind)
}

// isNeverScaled reports whether no user of a chart would turn autoscaling on for a kind.
func isNeverScaled(kind string) bool {
	return slices.Contains([]string{"Job", "CronJob", "DaemonSet"}, kind)
}

var looksUpWorkload = lazy.Regexp(`lookup\s+"apps/`)

// looksUpReplicas reports whether the replicas on a line may come from the running workload.
func (l *linter) looksUpReplicas(t template, line int) bool {
	text := strings.Split(string(t.text), "\n")[max(line-1, 0)]
	if !strings.Contains(text, "include") && !strings.Contains(text, "template") {
		return looksUpWorkload().Match(t.text)
	}
	return slices.ContainsFunc(l.loaded.Templates, func(f *chart.File) bool { return looksUpWorkload().Match(f.Data) })
}

// conditionFor describes the condition under which the finding's autoscaler is rendered.
func (c *Chart) conditionFor(f *finding.Finding, v variant, workload template) string {
	switches := slices.DeleteFunc(pathsIn(c.template(f.Autoscaler.Source()).text), func(path manifest.Path) bool {
		return !isSwitch(path) || !isEnableKey(path)
	})
	if len(v.switches) == 1 && v.switches[0].Within(workload.prefix) {
		switches = []manifest.Path{v.switches[0][len(workload.prefix):]}
	}
	if len(switches) == 0 {
		return "the chart renders " + f.Autoscaler.String()
	}
	return fmt.Sprintf("%s is on, as in `{{- if not .Values.%[1]s }}`", switches[0])
}
