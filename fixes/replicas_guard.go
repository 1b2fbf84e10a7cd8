package fixes

import (
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

// Dropping replicas can cost pods. So can bringing the field back to a release that already runs without it, and the
// post-renderer cannot tell which of the two releases it has. So replicas is kept only for a cause that lasts. For a
// mistake, which the next upgrade will fix, the run stops instead. The guards assume the strictest client, such as
// Helm 4, and are the same for every caller.

// A guard is a reason not to drop a count. The zero value is none.
type guard struct {
	why finding.Text
	// until is set if the count is kept, and says when it goes.
	until string
	// remedy is set if the run stops, and says how to go on.
	remedy finding.Text
}

var dropAlways = finding.DropReplicas.As(DropAlways)

func (g guard) keeps() bool { return g.until != "" }
func (g guard) stops() bool { return !g.remedy.IsZero() }

func stopForMistake(why finding.Text) guard {
	return guard{why: why, remedy: finding.Textf("Fix that, or use %s", dropAlways)}
}

// guardOf returns the first reason not to drop a workload's replicas. If the running release has already lost the
// field, it is brought back only if every upgrade would otherwise cost pods.
func (s *subject) guardOf(w *scaling.Workload, count int64, alreadyDropped bool) guard {
	if s.pass.Replaced.OnUpgrade {
		why := finding.Textf(
			"upgrade.force replaces the workload, so without a count every upgrade would take it to one pod")
		return guard{why: why, until: "once upgrade.force is off"}
	}
	for _, check := range []func(*scaling.Workload, int64) guard{
		s.keepIfHook, s.stopIfRefused, s.keepIfNoMetric, keepIfTakingOver, s.stopIfVolumesGo,
	} {
		g := check(w, count)
		canKeep := g.keeps() && !alreadyDropped
		if g.stops() || canKeep {
			return g
		}
	}
	return guard{}
}

func (s *subject) keepIfHook(_ *scaling.Workload, count int64) guard {
	if s.Lasts() || count == 1 {
		return guard{}
	}
	why := finding.Textf("%s is a hook that does not stay, so one pod would be left with nothing to scale it", s.Object)
	return guard{why: why, until: "once the autoscaler is no hook"}
}

func (s *subject) stopIfRefused(w *scaling.Workload, count int64) guard {
	const lead = "an apply would take the workload to one pod and then fail on"
	if count <= 1 {
		return guard{}
	}
	if f := s.pass.refusal(w, finding.Certain); f != nil {
		return stopForMistake(finding.Textf("%s %s, for its %s", lead, f.Autoscaler.Object, f.At.Path()))
	}
	for _, a := range s.pass.index().Autoscalers(w) {
		if !a.Outside && slices.ContainsFunc(a.Metrics(), s.pass.subject(a).lacksWebhookRequest) {
			return guard{
				why: finding.Textf("%s %s, which KEDA refuses without a request", lead, a.Object),
				remedy: finding.Textf("Give it one, pass the LimitRange that does with %s, or use %s", finding.With,
					dropAlways),
			}
		}
	}
	return guard{}
}

// refusal returns an unrepaired finding for which an autoscaler of w is refused in one of some ways, or nil.
func (p *pass) refusal(w *scaling.Workload, ways ...finding.Refusal) *finding.Finding {
	for _, a := range p.index().Autoscalers(w) {
		for _, f := range p.subject(a).unrepaired() {
			if !a.Outside && slices.Contains(ways, f.Refusal) {
				return f
			}
		}
	}
	return nil
}

// keepIfNoMetric keeps replicas when no metric works and minReplicas is lower.
func (s *subject) keepIfNoMetric(w *scaling.Workload, count int64) guard {
	floor := s.pass.index().Floor(w)
	_, paused := s.Pause()
	setsCount := !paused && s.Lasts()
	if count <= floor || !setsCount {
		return guard{}
	}
	g := s.guardOfDefect()
	g.why = finding.Textf("%s, and would hold the workload at %s", g.why, finding.Pods(floor))
	return g
}

// guardOfDefect returns no guard if the autoscaler works. Nor does it for one that misreads its target, which
// overrides a kept count anyway, or for one that misses its workload, which leaves the count alone.
func (s *subject) guardOfDefect() guard {
	d := s.defect()
	// The request may be missing only because a typo has left the HPA on its default metric.
	hasUnknownField := slices.ContainsFunc(s.unrepaired(), func(f *finding.Finding) bool {
		return f.Refusal == finding.IfStrict
	})
	switch {
	case d.cause == hasRival:
		return guard{why: d.why, until: "once only one of them does"}
	case d.cause != lacksRequest && d.cause != misnamesMetric:
		return guard{}
	case hasUnknownField:
		return stopForMistake(finding.Textf("%s has an unknown field and computes no metric", s.Object))
	case d.cause == lacksRequest:
		return guard{why: d.why, until: "once the request is there"}
	}
	return stopForMistake(d.why)
}

// keepIfTakingOver keeps replicas on a new Rollout beside a running Deployment, which no adoption can help.
func keepIfTakingOver(w *scaling.Workload, count int64) guard {
	if count <= 1 || !w.ScalesDownTemplate() {
		return guard{}
	}
	ref := w.Get("spec", "workloadRef")
	why := finding.Textf("a new Rollout without it starts one pod and then scales %s %s to zero",
		ref.Get("kind").Text(), ref.Get("name").Text())
	return guard{why: why, until: "once the Rollout has taken over and workloadRef.scaleDown is removed"}
}

func (s *subject) stopIfVolumesGo(w *scaling.Workload, _ int64) guard {
	if !w.DeletesVolumes() || s.pass.Adopts {
		return guard{}
	}
	return guard{
		why:    finding.Textf("with whenScaled: Delete, a moment at one pod deletes the volumes of the others"),
		remedy: finding.Textf("Set whenScaled: Retain, or %s", finding.KeepVolumes{}),
	}
}
