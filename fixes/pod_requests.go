package fixes

import (
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

var podRequests = Rule{
	Name:    "pod-requests",
	Summary: "Reports a running pod that lacks a request, though its template has them.",
	Symptom: "`FailedGetResourceMetric` names a container or a pod that is not in the chart.",
	Cause: "The controller divides by the requests of every pod that the selector matches, as it runs: " +
		"with injected sidecars, and with pods that a `helm test` or a Job has left behind.",
	Skips: "It needs pods from a cluster, as `hpafix doctor` reads them. A request that the template itself " +
		"lacks is for the `requests` rule.",
	kind:  finding.PodRequest,
	phase: finding.Diagnose,
	run:   eachAutoscaler(checkPodRequests),
}

func checkPodRequests(s *subject) {
	w := s.pods()
	hasRunningPods := w != nil && len(w.Pods()) > 0
	if !hasRunningPods || len(w.Containers()) == 0 {
		return
	}
	// The workload's own pods all have the same fault, so it is reported once for each container and resource.
	// Any other pod is reported once, since one step fixes it for every resource.
	reported := map[string]bool{}
	for _, m := range s.Metrics() {
		if !m.NeedsRequest() {
			continue
		}
		inTemplate := w.Resources(m.Name).Gaps(m.Container)
		for _, pod := range w.Pods() {
			for _, c := range pod.Resources(m.Name).Gaps(m.Container) {
				isOwn := w.Made(pod)
				key := "pod " + pod.Name
				if isOwn {
					key = c.Name + " " + m.Name
				}
				lacksToo := slices.ContainsFunc(inTemplate, func(gap scaling.Container) bool {
					return gap.Name == c.Name
				})
				if isOwn && lacksToo { // The rule requests reports this.
					continue
				}
				if !reported[key] && len(reported) < mostEnumerated {
					reported[key] = true
					reportPod(s, m, pod, c)
				}
			}
		}
	}
}

func reportPod(s *subject, m scaling.Metric, pod *scaling.Workload, c scaling.Container) {
	w := s.pods()
	report := func(what string) *finding.Finding {
		return s.reportOn(m, finding.Error, c.Get("resources"),
			"%s %s has no %s request, so %s cannot compute its utilization.", what, c.Name,
			finding.Resource(m.Name), s.Object)
	}
	hasEnded := slices.Contains([]string{"Succeeded", "Failed"}, pod.Get("status", "phase").Str())
	isLeftOver := pod.IsHook() || hasEnded
	switch {
	case !w.Made(pod) && isLeftOver:
		what := "it is left over from a Job or a hook, and its container"
		if pod.IsHelmTest() {
			what = "it is left over from `helm test`, and its container"
		}
		report(what).Advise("Run %s, and give such pods a request.",
			finding.Line{"kubectl", "delete", "pod", pod.Name, "-n", pod.Namespace}).Fix.OutsideRelease = true
	case !w.Made(pod):
		report("it matches the selector of " + w.String() + ", and its container").
			Advise("Give it a request, or other labels.").Fix.OutsideRelease = true
	case len(w.Counted(c.Name)) > 0:
		report("it was made before its template had requests, and its container").
			Advise("Finish the rollout, or replace the pods with %s.", finding.Line{
				"kubectl", "rollout", "restart", w.Kind + "/" + w.Name, "-n", w.Namespace,
			}).Fix.OutsideRelease = true
	default:
		way := "Have its injector set a request"
		if i := slices.IndexFunc(injectors, func(i injector) bool { return i.container == c.Name }); i >= 0 {
			way = "Annotate the pods with " + injectors[i].annotations[m.Name][0]
		}
		application := w.Containers()[0].Name
		f := report("the injected container").
			Advise("%s, or scale on the application alone with %s.", way, finding.Container.As(application))
		f.Fix.Flags = []string{"--container", application}
	}
}
