package fixes

import (
	"cmp"
	"fmt"
	"slices"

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
	budgets := map[key]scaling.Budget{}
	for _, s := range p.subjects {
		for _, n := range s.needs() {
			if p.spares(n.workload) || p.spares(n.workload.Template) {
				continue
			}
			k := key{n.workload.Template, n.metric.Name}
			if _, seen := budgets[k]; !seen {
				budgets[k] = n.workload.Budget(k.resource)
			}
			budgets[k] = fill(n, budgets[k])
			reportZeros(n, budgets[k])
		}
	}
}

// fill reports a need's gaps, and returns the budget with those that it fills.
func fill(n need, before scaling.Budget) scaling.Budget {
	sources, name, after := n.subject.pass.Sources, n.metric.Name, before.Clone()
	var filled, unfilled []scaling.Container
	var edits []manifest.Edit
	var changes []string
	var hint string
	for _, c := range n.gaps(before) {
		amount, ok := sources.Request(n.workload, c, name)
		if !ok {
			unfilled, hint = append(unfilled, c), cmp.Or(sources.Hint(n.workload, c, name), hint)
			continue
		}
		after.Propose(c, scaling.Requests, amount.Quantity)
		filled, edits = append(filled, c), append(edits, c.Stated(scaling.Requests, name).Set(amount.Text))
		changes = append(changes, fmt.Sprintf("%s for %s (from %s)", amount.Text, c.Name, amount.Origin))
	}

	if len(unfilled) > 0 {
		n.subject.report(sevError, unfilled[0].Get("resources"), "%s", n.problem(unfilled)).
			remedy("Pass --requests %s=<amount>, sized from measured use, or set it in the chart's values; the workload cannot scale up on %[1]s until then.%s", name, hint)
	}
	if len(filled) == 0 {
		return before
	}
	f := n.subject.report(sevError, filled[0].Get("resources"), "%s", n.problem(filled))
	if objection := after.Objection(); objection != "" {
		f.remedy("Give a request that fits: with %s, %s.", enumerate(changes), objection)
		return before
	}
	f.remedy("Request %s.%s", enumerate(changes), n.outcome(after)).by(edits...)
	return after
}

func reportZeros(n need, b scaling.Budget) {
	if n.metric.Aim != scaling.Utilization || n.metric.Container == "" && b.HasPodLevel() {
		return
	}
	gaps := n.gaps(b)
	total, _ := b.Total(scaling.Requests, n.metric.Container)
	for _, c := range n.workload.Counted(n.metric.Container) {
		request, ok := b.Request(c)
		if !ok || !request.IsZero() || slices.ContainsFunc(gaps, func(gap scaling.Container) bool { return gap.Index == c.Index }) {
			continue
		}
		level, consequence := sevWarning, "its use counts against the other containers' requests and inflates the utilization that %s sees"
		if total.IsZero() {
			level, consequence = sevError, "%s cannot compute a utilization"
		}
		n.subject.report(level, c.Stated(scaling.Requests, b.Resource), "container %s requests 0 %s, so "+consequence+".", c.Name, b.Resource, n.subject.Object).
			remedy("Give it a request above 0, in the chart's values or with --overlay.")
	}
}
