package charts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
)

var aboutRequests = lazy.Regexp(`(?i)request|resources`)

// reword makes a finding one for the chart's maintainer, who has no post-renderer and knows no user's amounts.
func (l *linter) reword(f finding.Finding, v, defaults trial) *finding.Finding {
	if f.Object == nil { // a fault in an overlay
		return &f
	}
	t := l.template(f.At.Object().Source())
	f.Fixed, f.Stops, f.Template = false, false, finding.Place{File: t.file, Line: t.lineOf(f.At)}
	f.Problem = finding.Textf("%s Seen with %s.", f.Problem, v.name)
	// What the chart says against every variant, such as a missing password, excuses nothing else.
	isExcused := v.refusal != "" && v.refusal != defaults.refusal
	var usersPart string
	switch named := t.valuesAt(f.Template.Line); {
	case f.Rule == "replicas" && l.looksUpCount(t, f.Template.Line):
		f.Severity = finding.Info
		f.Advise(
			"It looks the count up, which works under helm upgrade, and not under Argo CD or helm template.")
	case f.Rule == "replicas" && f.Severity != finding.Info:
		f.Severity = finding.Warning // the post-renderer stops for another fault, which is told too
		f.Advise("Leave replicas out while %s. If a condition is there already, it misses that case.",
			l.guardOf(&f, v.variant, t))
	case f.Rule == "requests" && !f.Object.IsHook():
		usersPart = "requests in " + t.resourcesValue(named)
		isExcused = isExcused || aboutRequests().MatchString(v.refusal)
		f.Advise("Give %s a default request, or have the template fail without one while it autoscales.",
			t.resourcesValue(named))
	case f.Rule == "requests":
		f.Advise("Give its containers requests, or labels that the workload's selector does not match.")
	case f.Rule == "duplicate-autoscaler":
		isExcused = isExcused || len(v.switches) > 1
	case f.Rule == "target-ref" && len(v.outcome.Release.Workloads) == 0 && f.Severity == finding.Warning:
		isExcused = true // the chart is for workloads that live elsewhere
	case f.Rule == "target-ref" && v.isMadeUp() && len(f.Fix.Edits) == 0:
		isExcused = isExcused || v.mayLackWorkload || isNeverScaled(f.Autoscaler.Target().Kind)
	case len(named) > 0 &&
		(!f.At.IsSet() || f.Rule == "bounds" && !isTrue(l.defaults.at(child(t.prefix, named[0]...)))):
		usersPart = "the value " + named[0].String()
		f.Advise("Give %s a default in values.yaml.", named[0])
	case f.At.Key() == "triggers" && f.At.Len() == 0, f.At.Key() == "maxReplicas" && !f.At.IsSet(),
		f.Advisory && f.Severity == finding.Error:
		usersPart = f.At.Path().String()
	}
	if isExcused && f.Rule != "target-ref" {
		usersPart = cmp.Or(usersPart, "other values")
	}
	if isExcused || usersPart != "" && v.isMadeUp() {
		if f.Severity == finding.Error {
			f.LeftToUser = usersPart
		}
		f.Severity = finding.Info
	}
	return &f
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

// guardOf words the condition under which the finding's autoscaler is rendered.
func (c *Chart) guardOf(f *finding.Finding, v variant, workload template) string {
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
