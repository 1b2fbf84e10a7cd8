package fixes

import (
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A need is a metric's demand for requests in one workload's pods.
type need struct {
	subject  *subject
	metric   scaling.Metric
	workload *scaling.Workload
}

// needs returns where the autoscalers must find requests: in their targets, and
// in the other pods that a target's selector matches. A Job's template is
// immutable, so it is left to selector-overlap, unless it is a hook, which Helm makes afresh.
func (p *pass) needs() []need {
	var needs []need
	// If many autoscalers share a selector, the other workloads under it are listed for the first one only. The rule
	// selector-overlap reports each of those autoscalers in any case.
	seen := map[scaling.Measurement]bool{}
	for _, s := range p.subjects {
		target := s.pods()
		if target == nil {
			continue
		}
		for _, m := range s.Metrics() {
			// KEDA's webhook wants requests whatever the target type.
			isResourceTrigger := m.IsCPUOrMemory() && s.IsKEDA()
			wantsRequest := m.NeedsRequest() || isResourceTrigger
			if !wantsRequest || s.Computes(m) {
				continue
			}
			needs = append(needs, need{s, m, target})
			key := scaling.Measurement{Selection: target.Selection(), Resource: m.Name, Container: m.Container}
			if m.TargetType != scaling.Utilization || seen[key] {
				continue
			}
			seen[key] = !target.Parked()
			for _, w := range key.Selection.Workloads {
				canChange := w.LongRunning() || w.IsHook()
				if !canChange || w.Template == nil {
					continue
				}
				if w.RunsBeside(target) {
					needs = append(needs, need{s, m, w})
				}
			}
		}
	}
	return needs
}

// gaps returns the containers that lack the request.
func (n need) gaps(resources scaling.PodResources) []scaling.Container {
	var measured []scaling.Container
	if n.metric.TargetType == scaling.Utilization {
		measured = resources.Gaps(n.metric.Container)
	}
	if len(measured) > 0 || !n.inTarget() {
		return measured
	}
	return n.subject.webhookGaps(n.metric, resources)
}

// inTarget reports whether the pods are those of the autoscaler's target, and not others that its selector matches.
func (n need) inTarget() bool { return n.workload == n.subject.pods() }

// inHook reports whether the pods are those of a hook that runs to completion.
func (n need) inHook() bool { return n.workload.IsHook() && !n.workload.LongRunning() }

// isForOlderKEDA reports whether only the webhook of an older KEDA wants the containers' requests.
func (n need) isForOlderKEDA() bool {
	isCheckedByWebhook := n.subject.IsKEDA() && n.inTarget()
	return isCheckedByWebhook && n.subject.hasPodLevelRequest(n.metric)
}

// severity returns how grave the missing request is. For a hook, that depends on how long its pod stays.
func (n need) severity() finding.Severity {
	switch {
	case n.isForOlderKEDA():
		return finding.Warning
	case !n.inHook():
		return finding.Error
	case n.workload.DeletedOnSuccess():
		return finding.Info
	}
	return finding.Warning
}

// report adds a finding for the containers that lack the request.
func (n need) report(gaps []scaling.Container) *finding.Finding {
	f := n.subject.reportOn(n.metric, n.severity(), gaps[0].Get("resources"), "%s", n.problem(gaps))
	f.Gaps = gaps
	return f
}

func (n need) problem(gaps []scaling.Container) finding.Text {
	consequence := "%s cannot compute its utilization"
	switch {
	case n.isForOlderKEDA():
		consequence = "KEDA before 2.21, which reads no pod-level request, rejects %s"
	case n.inTarget() && n.subject.lacksWebhookRequest(n.metric):
		consequence = "KEDA rejects %s"
	case n.inHook() && n.workload.DeletedOnSuccess():
		consequence = "%s, which counts this hook's pod, cannot compute its utilization while the hook runs"
	case n.inHook() && n.workload.IsHelmTest():
		consequence = "after one `helm test` the finished pod stays and stops the metric of %s"
	case n.inHook():
		consequence = "once the hook has run, its finished pod stays and stops the metric of %s"
	case !n.inTarget():
		consequence = "%s, whose target's selector matches these pods too, cannot compute its utilization"
	}
	problem := finding.Textf("no %s request on %s, so "+consequence+".", finding.Resource(n.metric.Name),
		containersNamed(gaps), n.subject.Object)
	cluster := n.subject.pass.cluster()
	if cluster.Minor < scaling.PodLevelFrom && n.workload.Pod().Get("spec", "resources").IsSet() {
		return finding.Textf("%s The pod's own resources do not count on %s.", problem, cluster)
	}
	return problem
}

// outcome gives the use at which the pods will scale, as a sentence to append:
// too small a request pins a service at its maximum.
func (n need) outcome(resources scaling.PodResources) finding.Text {
	if n.inHook() {
		return finding.Textf(" Helm 3 hides hooks from a post-renderer: there, delete the finished pod, " +
			"or set the request in the chart.")
	}
	if threshold := n.metric.Threshold(resources); threshold != "" {
		return finding.Textf(" The %s target is then %s.", n.metric.Name, threshold)
	}
	return finding.Text{}
}
