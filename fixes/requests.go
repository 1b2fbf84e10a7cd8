package fixes

import (
	"math"
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

var requests = Rule{
	Name:    "requests",
	Summary: "Fills in the requests that a Utilization metric cannot do without.",
	Symptom: "`kubectl get hpa` shows `<unknown>`, and `kubectl describe hpa` shows `FailedGetResourceMetric` with " +
		"`missing request for cpu`.",
	Cause: "Utilization is use divided by request, over every regular container and native sidecar of every pod " +
		"that the target's selector matches. One container without a request breaks the metric. Many charts ship " +
		"none, and helm-toolkit drops them unless `pod.resources.enabled` is set.",
	Repair: "Adds the request, never a limit, from the first source that has one: `--requests-from`, " +
		"helm-toolkit values, then `--requests`. A recommendation for memory is a use, so it is divided by the " +
		"memory target. A limit, a pod-level value or a LimitRange default already counts as a request, and is left. " +
		"The finding gives the use at which the pods will scale.",
	Skips: "No source has a value; the chart states the request at the wrong indent; or the request would pass a " +
		"limit, the pod's own resources, a LimitRange's bounds or a quota. An explicit `0` is reported and left. " +
		"Jobs, CronJobs and bare Pods are filled only if they are Helm hooks, which Helm 3 does not show to a " +
		"post-renderer.",
	kind:  finding.TemplateRequest,
	phase: finding.Repair,
	run:   fillRequests,
}

// A plan is one resource of one pod template, with the requests filled so far,
// since several metrics may count one container.
type plan struct {
	resources scaling.PodResources
	// lowestTarget is the least percentage, up to 100, that any metric aims at.
	lowestTarget int64
}

func fillRequests(p *pass) {
	type key struct {
		template *scaling.Workload
		resource string
	}
	needs := slices.DeleteFunc(p.needs(), func(n need) bool {
		return p.skips(n.workload) || p.skips(n.workload.Template)
	})
	plans := map[key]*plan{}
	for _, n := range needs {
		k := key{n.workload.Template, n.metric.Name}
		if plans[k] == nil {
			plans[k] = &plan{n.workload.Resources(k.resource), 100}
		}
		if percent, ok := n.metric.Percent(); ok {
			plans[k].lowestTarget = min(plans[k].lowestTarget, percent)
		}
	}
	for _, n := range needs {
		planned := plans[key{n.workload.Template, n.metric.Name}]
		planned.fill(n)
		reportZeros(n, planned.resources)
	}
	if len(p.release.Autoscalers) == 0 {
		return
	}
	for _, file := range p.Recommendations.UnmatchedFiles(p.release.Workloads) {
		p.report(finding.Warning, file, "%s has no request for any container of this release, so it has no effect.",
			file.Object().File()).
			Advise("Check that its kinds, namespaces and names are those of the release.")
	}
}

// answer asks the sources for a container's request. A measured use of memory is divided by the target: memory does not
// spread over more pods, so with a request equal to the use, a target below 100% would be exceeded at any count.
func (p *plan) answer(n need, c scaling.Container) sizing.Answer {
	answer := n.subject.pass.Sources.Request(n.workload, c, n.metric.Name)
	isMeasured := answer.Found() && answer.IsMeasured
	needsHeadroom := n.metric.Name == scaling.Memory && p.lowestTarget < 100
	if isMeasured && needsHeadroom {
		answer.Amount = answer.MemoryRequestForUtilization(p.lowestTarget)
	}
	return answer
}

// fill reports a need's gaps, and adds those that it fills to the plan.
func (p *plan) fill(n need) {
	name := n.metric.Name
	after := p.resources.Clone()
	var filled, unfilled []scaling.Container
	var edits []manifest.Edit
	var changes []finding.Text
	var hint, doubt finding.Text
	use := 0.0 // of the filled containers, where their source measured it
	for _, c := range n.gaps(p.resources) {
		answer := p.answer(n, c)
		switch stray, isStray := c.Stray(name); {
		case isStray:
			n.subject.reportOn(n.metric, n.severity(), stray, "%s", n.problem([]scaling.Container{c})).
				Advise("Move %s: %s, which Kubernetes does not read there, under resources.requests. "+
					"No other request may take its place.", stray.Path(), stray.Text())
		case !answer.Found():
			unfilled = append(unfilled, c)
			if !answer.Hint.IsZero() {
				hint = finding.Textf(" %s", answer.Hint)
			}
		default:
			after.Propose(c, scaling.Requests, answer.Quantity)
			filled = append(filled, c)
			edits = append(edits, c.Stated(scaling.Requests, name).Default(answer.Text))
			doubt = answer.Doubt
			if answer.IsMeasured {
				use += answer.Quantity.AsApproximateFloat64() * float64(p.lowestTarget) / 100
			}
			changes = append(changes, finding.Textf("%s for %s (from %s)", answer.Text, c.Name, answer.Origin))
		}
	}

	if len(unfilled) > 0 {
		reportUnfilled(n, unfilled, hint)
	}
	if len(filled) == 0 {
		return
	}
	f := n.report(filled)
	if objection := after.Objection(); objection != "" {
		f.Advise("Give a request that fits: with %s, %s.", enumerate(changes), objection)
		return
	}
	f.Advise("Request %s.%s", enumerate(changes), n.outcome(after)).By(edits...).
		Unless(n.subject.pass.harmOfResources(n.workload))
	p.resources = after
	isSizedFromMemoryUse := use > 0 && name == scaling.Memory
	if isSizedFromMemoryUse && !n.inHook() {
		warnOfHeldCount(n, f.At, use, after)
	}
	if !doubt.IsZero() {
		n.subject.reportOn(n.metric, finding.Warning, f.At, "its new %s request may be more than any node has.", name).
			Advise("%s", doubt)
	}
}

// warnOfHeldCount warns if the new memory request keeps the HPA from scaling down. It does not raise the request,
// since that would restart the pods of users who already deploy this amount.
func warnOfHeldCount(n need, at manifest.Value, use float64, resources scaling.PodResources) {
	percent, isPercent := n.metric.Percent()
	total, _ := resources.Total(scaling.Requests, n.metric.Container)
	if !isPercent {
		return
	}
	c := n.subject.Settings()
	target := float64(percent) / 100
	if held := c.Holds(use / target / total.AsApproximateFloat64()); held > c.Min && !c.Down.IsDisabled() {
		n.subject.reportOn(n.metric, finding.Warning, at,
			"at the recommended use of %s, the HPA never scales down from %d pods or fewer.",
			scaling.Format(scaling.Memory, use), held).
			Advise("Request %.0fMi a pod with %s, or remove the memory metric.",
				math.Ceil(use/target/c.DrainsAt()/scaling.Mebibyte), finding.Overlay)
	}
}

func reportUnfilled(n need, unfilled []scaling.Container, hint finding.Text) {
	f := n.report(unfilled)
	option := finding.AmountOf(n.metric.Name)
	if n.subject.Live() {
		f.Advise("Give it a request.").Fix.NeedsSizing = true
		return
	}
	if n.isForOlderKEDA() {
		f.Advise("On those versions, use %s.", option)
		return
	}
	if n.inHook() {
		f.Advise("Use %s.%s", option, n.outcome(scaling.PodResources{}))
		return
	}
	f.Advise("Use %s; %s measures amounts.%s", option, finding.Command("suggest"), hint)
}

// reportZeros reports requests of 0. It does not repair them: the chart states them, perhaps to keep the pod out of a
// quota or a LimitRange's default.
func reportZeros(n need, resources scaling.PodResources) {
	s := n.subject
	wholePod := n.metric.Container == ""
	zero := func(level finding.Severity, at manifest.Value, who, consequence string) {
		f := s.reportOn(n.metric, level, at, "%s requests 0 %s, so "+consequence+".", who,
			finding.Resource(resources.Resource), s.Object).
			Advise("Give it a request above 0, in the chart's values or with %s.", finding.Overlay)
		f.Fix.NeedsSizing = s.Live()
	}
	if denied := s.webhookZeros(n.metric, resources); len(denied) > 0 && n.inTarget() {
		zero(finding.Error, denied[0].Stated(scaling.Requests, resources.Resource), "container "+denied[0].Name,
			"KEDA rejects %s")
		return
	}
	if n.metric.TargetType != scaling.Utilization || n.inHook() {
		return
	}
	total, _ := resources.Total(scaling.Requests, n.metric.Container)
	if wholePod && resources.HasPodLevel() {
		if total.IsZero() {
			zero(finding.Error, n.workload.Pod().Get("spec", "resources"), "the pod", "%s cannot compute a utilization")
		}
		return
	}
	for _, c := range n.workload.Counted(n.metric.Container) {
		request, ok := resources.Request(c)
		isZero := ok && request.IsZero()
		switch {
		case !isZero || resources.IsGap(c):
		case total.IsZero():
			zero(finding.Error, c.Stated(scaling.Requests, resources.Resource), "container "+c.Name,
				"%s cannot compute a utilization")
		default:
			zero(finding.Warning, c.Stated(scaling.Requests, resources.Resource), "container "+c.Name,
				"its use counts against the other containers' requests and inflates the utilization that %s sees")
		}
	}
}
