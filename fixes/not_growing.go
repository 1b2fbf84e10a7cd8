package fixes

import (
	"fmt"
	"slices"
	"time"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

var notGrowing = Rule{
	Name:    "not-growing",
	Summary: "Reports an autoscaler that is above its target and below its maximum, and adds no pod or too few.",
	Symptom: "`kubectl get hpa` shows 300%/80%, and the count does not move.",
	Cause: "Pods that are not ready count as idle, so a few that crash cancel out the busy ones. Or `behavior`, or " +
		"KEDA's `paused-scale-out`, forbids growth or slows it. Or the pods are throttled at a cpu limit just " +
		"above the target, so each step is small and waits for new pods to start.",
	Skips: "It needs the `status` of objects from a cluster. Pods get a minute to become ready, or longer if they " +
		"are known to start slowly, and are a warning for their first five. It is silent during a rollout, unless " +
		"pods crash. A cpu limit is reported only while the pods are at it, and if it delays a doubling by over a " +
		"minute.",
	phase: finding.Diagnose,
	needs: []string{missingPods.Name},
	run:   eachAutoscaler(checkGrowth),
}

func checkGrowth(s *subject) {
	now, works := s.Standing()
	if !works || now.Decider.Ratio() <= now.GrowsAbove() {
		return
	}
	if checkThrottled(s, now) || now.Desired != now.Count {
		return
	}
	stays := fmt.Sprintf("it reads %s and stays at %s", now.Decider.Brief(), finding.Pods(now.Count))
	scaleUp := s.HPA().Behavior().Get("scaleUp")
	switch period := now.Up.LongestPeriod(); {
	case now.IsHeldByUnready():
		reportUnready(s, now, stays)
	case now.Count >= now.Max:
	case now.Up.IsDisabled():
		at, cause, advice := s.whyDisabled(scaleUp, "out")
		s.report(finding.Warning, at, "%s, because %s.", stays, cause).Advise("%s", advice)
	case period > scaling.Grace && s.HPA().Condition("ScalingLimited").Reason == "ScaleUpLimit":
		s.report(finding.Warning, scaleUp, "%s, because its policies allow no more pods within %s.", stays,
			period).
			Advise("Allow more pods, or a shorter periodSeconds, under behavior.scaleUp.policies.")
	case now.Up.Window > 5*time.Minute && s.HPA().Condition("AbleToScale").Reason == "ScaleUpStabilized":
		s.report(finding.Warning, scaleUp, "%s, because it waits for a reading to last %s.", stays, now.Up.Window).
			Advise("Shorten the scale-up window.%s",
				s.overlaySetting(scaleUp.Get("stabilizationWindowSeconds"), int64(60)))
	default:
		reportStuck(s, now)
	}
}

// whyDisabled says what forbids scaling in one direction: an annotation of KEDA's, or the rules under behavior.
// inOrOut is KEDA's word for that direction.
func (s *subject) whyDisabled(
	rules manifest.Value, inOrOut string,
) (at manifest.Value, cause string, advice finding.Text) {
	if pause, isPaused := s.PauseOf(inOrOut); isPaused {
		return pause, pause.Key() + " pauses that direction", finding.Textf("Remove the annotation.")
	}
	field := "behavior." + rules.Key() + ".selectPolicy"
	return rules, field + " is Disabled",
		finding.Textf("Remove %s.%s", field, s.overlaySetting(rules.Get("selectPolicy"), nil))
}

func reportUnready(s *subject, now scaling.Standing, stays string) {
	w := s.Target().Workload
	if len(s.unrepaired()) > 0 { // The rule missing-pods has found the cause.
		return
	}
	waited := s.SinceRescale()
	cause := "are not ready"
	unready := unreadyPods(w)
	if len(unready) > 0 {
		waited = 0
	}
	for _, pod := range unready {
		waited = max(waited, unreadyFor(pod))
	}
	level := finding.Error
	switch i := slices.IndexFunc(unready, func(pod *scaling.Workload) bool { return pod.WaitingReason() != "" }); {
	case i >= 0:
		cause += fmt.Sprintf(" (%s is in %s)", unready[i].Name, unready[i].WaitingReason())
	case waited < timeToStart(w) || w.IsRollingOut():
		return
	case s.mayBeStartingUnseen(now):
		s.report(finding.Info, w.Replicas(), "%s, because %d of them are not ready. They may only be starting, "+
			"which takes %s or more.", stays, now.Count-now.Pods.Serving(), w.StartsIn()).
			Advise("See with `kubectl get pods` that they become ready.").Fix.OutsideRelease = true
		return
	case waited < 5*time.Minute:
		level = finding.Warning
	}
	s.report(level, w.Replicas(), "%s, because %d of them %s, and the controller counts those as idle.", stays,
		now.Count-now.Pods.Serving(), cause).
		Advise(
			"Find out why with `kubectl describe pod`: a probe that fails under load, or a memory limit, is common.").
		Fix.OutsideRelease = true
}

// mayBeStartingUnseen reports whether the pods start slowly, and the input has no Pod objects to check. A saved file
// may be of any age, so the time since the last step does not show that they are late.
func (s *subject) mayBeStartingUnseen(now scaling.Standing) bool {
	w := s.pods()
	if w == nil || len(w.Pods()) > 0 {
		return false
	}
	return w.StartsIn() >= scaling.Grace && s.isOnlyStarting(now)
}

func unreadyPods(w *scaling.Workload) []*scaling.Workload {
	return slices.DeleteFunc(slices.Clone(w.Pods()), func(pod *scaling.Workload) bool {
		return !w.Made(pod) || pod.Condition("Ready").Status == "True"
	})
}

func unreadyFor(pod *scaling.Workload) time.Duration {
	return min(pod.Age(), scaling.Age(pod.Condition("Ready").Get("lastTransitionTime")))
}

// timeToStart returns how long a pod may be unready before that is a fault.
func timeToStart(w *scaling.Workload) time.Duration { return max(scaling.Grace, w.StartsIn()*3/2) }
