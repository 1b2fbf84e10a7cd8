package fixes

import (
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

var selectorOverlap = Rule{
	Name:    "selector-overlap",
	Summary: "Reports a target whose selector also matches other pods.",
	Symptom: "`FailedGetResourceMetric` names a pod of another workload or a Job, the utilization is off, " +
		"or two HPAs show `AmbiguousSelector`.",
	Cause: "An autoscaler measures every pod that its target's selector matches, whoever owns it. " +
		"A Job's pod without a request breaks a Utilization metric even after it has finished.",
	Skips: "A Helm hook is `info`, since the `requests` rule looks after its pod. A workload at `replicas: 0`, " +
		"and the Deployment that a Rollout takes its template from, are not counted. A suspended Job or CronJob " +
		"starts no pod, so it is a warning if it lacks requests, and otherwise `info`.",
	phase: finding.Diagnose,
	run:   findOverlaps,
}

// An overlap sorts the workloads under one selector by the harm that their pods do.
type overlap struct {
	rivals        group // They have an autoscaler too.
	breaking      group // Their pods run to completion, and lack a request.
	hooks         group // They are Helm tests, or hooks that run to completion.
	suspended     group // They are suspended jobs.
	breakingIfRun group // They are suspended jobs that lack a request.
	others        group
}

// A group is some workloads, counted by name so that one can be left out without a search.
type group struct {
	members []*scaling.Workload
	count   map[string]int
}

func (g *group) add(w *scaling.Workload) {
	if g.count == nil {
		g.count = map[string]int{}
	}
	g.members = append(g.members, w)
	g.count[w.String()]++
}

// beside names the members other than target, if there are any.
func (g *group) beside(target *scaling.Workload) (finding.Text, bool) {
	var first []*scaling.Workload
	for _, w := range g.members {
		if len(first) == mostEnumerated {
			break
		}
		if w.RunsBeside(target) {
			first = append(first, w)
		}
	}
	if len(first) == 0 {
		return finding.Text{}, false
	}
	return enumerateSome(first, len(g.members)-g.count[target.String()]), true
}

func findOverlaps(p *pass) {
	type key struct {
		selection   *scaling.Selection
		cpu, memory bool
	}
	overlaps := map[key]*overlap{}
	for _, s := range p.subjects {
		w := s.Target().Workload
		if w == nil {
			continue
		}
		resources := utilizedResources(s)
		k := key{w.Selection(), slices.Contains(resources, scaling.CPU), slices.Contains(resources, scaling.Memory)}
		if overlaps[k] == nil {
			overlaps[k] = sortOverlap(k.selection, p.index(), resources)
		}
		report := func(level finding.Severity, matched *group, consequence string) {
			if names, found := matched.beside(w); found {
				s.report(level, w.Get("spec", "selector"), "its selector also matches the pods of %s, "+consequence,
					names, s.Object).
					Advise("Give those pods labels that the selector does not match, or narrow the selector, " +
						"which means recreating the workload.")
			}
		}
		o := overlaps[k]
		report(finding.Error, &o.rivals, "also autoscaled, so Kubernetes stops %s as ambiguous.")
		// The overlap may be the other selector's doing, and stops this autoscaler all the same.
		if _, named := o.rivals.beside(w); !named {
			if rivals := p.index().Rivals(s.Autoscaler); len(rivals) > 0 && rivals[0].Target().Workload != w {
				s.report(finding.Error, w.Get("spec", "selector"),
					"the selector of %s matches pods that %s measures, so Kubernetes stops both autoscalers "+
						"as ambiguous.",
					rivals[0].Target().Workload, s.Object).
					Advise("Narrow that selector, which means recreating its workload.")
			}
		}
		report(finding.Error, &o.breaking,
			"which lack requests, so %s cannot compute its utilization while one exists.")
		report(finding.Warning, &o.others, "so %s counts them as its own.")
		report(finding.Warning, &o.breakingIfRun,
			"which lack requests. The job is suspended, but one run would stop the metric of %s.")
		report(finding.Info, &o.suspended, "so %s counts them as its own if the job is resumed or run by hand.")
		report(finding.Info, &o.hooks, "so %s counts them as its own once that hook has run.")
	}
}

func sortOverlap(selection *scaling.Selection, index *scaling.Index, resources []string) *overlap {
	o := &overlap{}
	for _, w := range selection.Workloads {
		switch {
		case w.Parked():
		case w.IsHelmTest(), w.IsHook() && !w.LongRunning():
			o.hooks.add(w)
		case w.Suspended() && lacksRequests(w, resources):
			o.breakingIfRun.add(w)
		case w.Suspended():
			o.suspended.add(w)
		case len(index.Autoscalers(w)) > 0:
			o.rivals.add(w)
		case !w.LongRunning() && lacksRequests(w, resources):
			o.breaking.add(w)
		default:
			o.others.add(w)
		}
	}
	return o
}

// utilizedResources returns the resources whose utilization over whole pods the
// autoscaler measures. A metric on one container passes over pods without it.
func utilizedResources(s *subject) []string {
	var resources []string
	for _, m := range s.Metrics() {
		if isPodUtilization(m) && !slices.Contains(resources, m.Name) {
			resources = append(resources, m.Name)
		}
	}
	return resources
}

// isPodUtilization reports whether a metric divides by the requests of all containers of a pod.
func isPodUtilization(m scaling.Metric) bool {
	return m.Type == scaling.Resource && m.NeedsRequest()
}

func lacksRequests(w *scaling.Workload, resources []string) bool {
	return slices.ContainsFunc(resources, func(name string) bool { return len(w.Resources(name).Gaps("")) > 0 })
}
