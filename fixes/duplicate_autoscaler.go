package fixes

import (
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

var duplicateAutoscaler = Rule{
	Name:    "duplicate-autoscaler",
	Summary: "Reports two autoscalers that pull at one workload.",
	Symptom: "`kubectl describe hpa` shows `AmbiguousSelector` and nothing scales; or, " +
		"beside a VerticalPodAutoscaler, pod count and pod size chase each other.",
	Cause: "Kubernetes stops all HPAs that share pods, and KEDA makes an HPA of each ScaledObject. " +
		"A VPA that changes a request moves the utilization that the HPA scales on.",
	Skips: "A VPA in mode `Off`, one on other resources or containers, and the HPA that KEDA made from a " +
		"ScaledObject, or takes over, are fine.",
	kind:  finding.RivalAutoscaler,
	phase: finding.Diagnose,
	run:   findDuplicates,
}

func findDuplicates(p *pass) {
	// Targets that are not in the input are told apart by their reference.
	type identity struct {
		workload  *scaling.Workload
		reference string
	}
	identify := func(o *scaling.Object, t scaling.ScaleTarget) identity {
		if t.Workload != nil {
			return identity{workload: t.Workload}
		}
		return identity{
			reference: strings.Join([]string{o.Namespace, scaling.Group(t.APIVersion), strings.ToLower(t.Kind), t.Name},
				"/"),
		}
	}
	// Two autoscalers that refer to one missing workload are no rivals if each likely means the workload that has the
	// autoscaler's own name.
	meant := func(a *scaling.Autoscaler) identity {
		w := p.release.Scalable(a.Namespace, a.Name)
		mayMeanNamesake := a.Target().Intended() == nil && w != nil
		if mayMeanNamesake && p.index().LikelyTarget(a) == w {
			return identity{workload: w}
		}
		return identify(a.Object, a.Target())
	}
	horizontal := map[identity][]*scaling.Autoscaler{}
	vertical := map[identity][]*scaling.Object{}
	for _, a := range p.release.Autoscalers {
		if id := meant(a); a.Lasts() {
			horizontal[id] = append(horizontal[id], a)
		}
	}
	for _, vpa := range p.release.OfKind("VerticalPodAutoscaler") {
		id := identify(vpa, p.release.Resolve(vpa, vpa.Get("spec", "targetRef")))
		vertical[id] = append(vertical[id], vpa)
	}

	for _, s := range p.subjects {
		id := meant(s.Autoscaler)
		rival := slices.IndexFunc(horizontal[id], s.IsRivalOf)
		if rival >= 0 && s.Target().Name != "" {
			s.report(finding.Error, s.Target().Ref, "%s also scales %s, and Kubernetes stops both.",
				horizontal[id][rival], s.Target()).Advise("Keep one, with the metrics of both.")
		}
		for _, vpa := range vertical[id] {
			for _, m := range s.Metrics() {
				if m.NeedsRequest() && mutates(vpa, m, s.pods()) {
					s.report(finding.Warning, m.Entry,
						"%s changes the %s requests that its utilization is measured against, "+
							"so the two chase each other.", vpa, m.Name).
						Advise("Set the VPA's updateMode to Off, or take %s out of its controlledResources.", m.Name)
				}
			}
		}
	}
}

// mutates reports whether a VPA changes a request that the metric divides by.
func mutates(vpa *scaling.Object, m scaling.Metric, w *scaling.Workload) bool {
	// Unquoted, Off is YAML's false.
	isOff := func(mode manifest.Value) bool { return mode.Str() == "Off" || mode.Any() == false }
	if isOff(vpa.Get("spec", "updatePolicy", "updateMode")) {
		return false
	}
	policies := map[string]manifest.Value{}
	for _, policy := range vpa.Get("spec", "resourcePolicy", "containerPolicies").Items() {
		policies[policy.Get("containerName").Text()] = policy
	}
	names := []string{m.Container}
	if w != nil {
		names = nil
		for _, c := range w.Counted(m.Container) {
			names = append(names, c.Name)
		}
	}
	return slices.ContainsFunc(names, func(name string) bool {
		policy, ok := policies[name]
		if !ok {
			policy = policies["*"]
		}
		if isOff(policy.Get("mode")) {
			return false
		}
		controlled := policy.Get("controlledResources")
		isMeasured := func(v manifest.Value) bool { return v.Str() == m.Name }
		return !controlled.IsSet() || slices.ContainsFunc(controlled.Items(), isMeasured)
	})
}
