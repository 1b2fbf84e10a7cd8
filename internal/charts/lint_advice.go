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

// reword makes a finding one for the chart's maintainer, who has no post-renderer and knows no user's amounts.
func (l *linter) reword(ctx context.Context, original *finding.Finding, c variantResult) *finding.Finding {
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
	var keyless []string
	if f.Kind == finding.TemplateRequest {
		named, keyless = l.valuesOfRequests(ctx, f, c)
	}
	mustSet := l.advise(f, c, t, named, keyless)
	related := l.bearingOn(f, named)
	switch {
	case slices.Contains(c.byStandIn, original):
		madeUp := slices.DeleteFunc(related, func(path manifest.Path) bool { return !l.isDemanded(path) })
		excuse(f, cmp.Or(mustSet, nameValues(madeUp), "the values that the chart requires"))
		f.Advise("lint has made up a value that the chart requires. To have it checked, give one in a " +
			"ci/*-values.yaml.")
	case l.refusesValues(c, related):
		excuse(f, cmp.Or(mustSet, nameValues(related), "other values, since the chart refuses these"))
	case mustSet != "" && c.isMadeUp():
		// An autoscaler with a mere warning works as it is, so its row is judged and asks for nothing.
		if f.Severity != finding.Error {
			mustSet = ""
		}
		excuse(f, mustSet)
	case c.isCausedByLint(f):
		excuse(f, "")
	}
	return f
}

// excuse makes a finding info, and notes what the chart's user must set to end it.
func excuse(f *finding.Finding, mustSet string) {
	if f.Severity != finding.Info {
		f.LeftToUser = mustSet
	}
	f.Severity = finding.Info
}

// advise gives a finding the advice for a template. It returns what a user could set to end the fault, or "".
// named has the values at fault, and keyless the containers whose requests no value sets.
func (l *linter) advise(
	f *finding.Finding, c variantResult, t template, named []manifest.Path, keyless []string,
) (mustSet string) {
	switch {
	case f.Kind == finding.StatedReplicas && l.looksUpCount(t, f.Template.Line):
		f.Severity = finding.Info
		f.Advise("It looks the count up, which works under helm upgrade, and not under Argo CD or helm template.")
	case f.Kind == finding.StatedReplicas && f.Severity != finding.Info:
		f.Severity = finding.Warning // the post-renderer stops for another fault, which is told too
		f.Advise("Leave replicas out while %s. If a condition is there already, it misses that case.",
			l.conditionFor(f, c.variant, t))
	case f.Kind == finding.TemplateRequest && f.Object.IsHook():
		f.Advise("Give its containers requests, or labels that the workload's selector does not match.")
	case len(keyless) > 0:
		advice := "lint found no value for the requests of " + enumerate(keyless) + ". Add one, with a default."
		if len(named) > 0 {
			advice += " Give " + nameValues(named) + " a default request too."
		}
		f.Advise("%s", advice)
	case f.Kind == finding.TemplateRequest:
		place := cmp.Or(nameValues(named), "the container")
		f.Advise("Give %s a default request, or have the template fail without one while it autoscales.", place)
		return "requests in " + place
	case f.Kind == finding.WrongTarget || f.Kind == finding.RivalAutoscaler:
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
	for _, u := range usesIn(l.readings, f.At.Object().Source()) {
		if slices.Contains(keys, u.it.key) {
			paths = append(paths, u.it.path)
		}
	}
	return sortedPaths(paths)
}

// bearingOn returns the values whose change may end a fault: those of its field, and of the fields that go with it.
func (l *linter) bearingOn(f *finding.Finding, named []manifest.Path) []manifest.Path {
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

// nameValues returns "the values a and b", or "" for none.
func nameValues(paths []manifest.Path) string {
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
func (c variantResult) isCausedByLint(f *finding.Finding) bool {
	if f.Kind == finding.RivalAutoscaler {
		return len(c.switches) > 1
	}
	if f.Kind != finding.WrongTarget {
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
