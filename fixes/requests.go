package fixes

import (
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

var requests = Rule{
	Name:    "requests",
	Summary: "Fills in the requests that a Utilization metric cannot do without.",
	Symptom: "`kubectl get hpa` shows `<unknown>`, and `kubectl describe hpa` shows `FailedGetResourceMetric` with `missing request for cpu`.",
	Cause: "Utilization is use divided by request, over every regular container and native sidecar of every pod that the target's selector matches. " +
		"One container without a request breaks the metric. Many charts ship none, and helm-toolkit drops them unless `pod.resources.enabled` is set.",
	Repair: "Adds the request, never a limit, from the first source that has one: `--requests-from`, helm-toolkit values, then `--requests`. " +
		"A limit, a pod-level value or a LimitRange default already counts as a request, and is left. The finding gives the use at which the pods will scale.",
	HoldsBack: "No source has a value; or the request would pass a limit, the pod's own resources or a LimitRange's bounds. " +
		"An explicit `0` is reported and left. Jobs, CronJobs and bare Pods are never filled.",
	run: fillRequests,
}

func fillRequests(p *pass) {
	type key struct {
		template *scaling.Workload
		resource string
	}
	// With the requests already planned, since several metrics may count one container.
	planned := map[key]scaling.PodResources{}
	for _, n := range p.needs() {
		if p.skips(n.workload) || p.skips(n.workload.Template) {
			continue
		}
		k := key{n.workload.Template, n.metric.Name}
		if _, seen := planned[k]; !seen {
			planned[k] = n.workload.Resources(k.resource)
		}
		planned[k] = fill(n, planned[k])
		reportZeros(n, planned[k])
	}
}

// fill reports a need's gaps, and returns the resources with those that it fills.
func fill(n need, before scaling.PodResources) scaling.PodResources {
	sources, name, after := n.subject.pass.Sources, n.metric.Name, before.Clone()
	var filled, unfilled []scaling.Container
	var edits []manifest.Edit
	var changes []finding.Text
	var hint finding.Text
	for _, c := range n.gaps(before) {
		answer := sources.Request(n.workload, c, name)
		if !answer.Found() {
			if unfilled = append(unfilled, c); !answer.Hint.IsZero() {
				hint = finding.Textf(" %s", answer.Hint)
			}
			continue
		}
		after.Propose(c, scaling.Requests, answer.Quantity)
		filled, edits = append(filled, c), append(edits, c.Stated(scaling.Requests, name).Set(answer.Text))
		changes = append(changes, finding.Textf("%s for %s (from %s)", answer.Text, c.Name, answer.Origin))
	}

	if len(unfilled) > 0 {
		n.subject.report(finding.Error, unfilled[0].Get("resources"), "%s", n.problem(unfilled)).
			Advise("Use %s, sized from measured use, or set it in the chart's values; the workload cannot scale up on %s until then.%s",
				finding.Requests.As(name+"=<amount>"), name, hint)
	}
	if len(filled) == 0 {
		return before
	}
	f := n.subject.report(finding.Error, filled[0].Get("resources"), "%s", n.problem(filled))
	// All of a pod's gaps are filled or none: a part would roll the pods and mend nothing.
	if objection := after.Objection(); objection != "" {
		f.Advise("Give a request that fits: with %s, %s.", enumerate(changes), objection)
		return before
	}
	f.Advise("Request %s.%s", enumerate(changes), n.outcome(after)).By(edits...)
	return after
}

// reportZeros never repairs: a 0 is the chart's word, and may be meant to keep
// the pod out of a quota or a LimitRange's default.
func reportZeros(n need, resources scaling.PodResources) {
	if n.metric.TargetType != scaling.Utilization || n.metric.Container == "" && resources.HasPodLevel() {
		return
	}
	gaps := n.gaps(resources)
	total, _ := resources.Total(scaling.Requests, n.metric.Container)
	for _, c := range n.workload.Counted(n.metric.Container) {
		request, ok := resources.Request(c)
		if !ok || !request.IsZero() || slices.ContainsFunc(gaps, func(gap scaling.Container) bool { return gap.Index == c.Index }) {
			continue
		}
		level, consequence := finding.Warning, "its use counts against the other containers' requests and inflates the utilization that %s sees"
		if total.IsZero() {
			level, consequence = finding.Error, "%s cannot compute a utilization"
		}
		n.subject.report(level, c.Stated(scaling.Requests, resources.Resource), "container %s requests 0 %s, so "+consequence+".", c.Name, resources.Resource, n.subject.Object).
			Advise("Give it a request above 0, in the chart's values or with %s.", finding.Overlay)
	}
}
