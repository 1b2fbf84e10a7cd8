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
	Summary: "Reports an autoscaler that is above its target and below its maximum, and adds no pod.",
	Symptom: "`kubectl get hpa` shows 300%/80%, and the count does not move.",
	Cause: "Pods that are not ready count as idle, so a few that crash cancel out the busy ones. Or `behavior`, or " +
		"KEDA's `paused-scale-out`, forbids growth or slows it.",
	Skips: "It needs the `status` of objects from a cluster. Pods get a minute to become ready, " +
		"and are a warning for their first five. It is silent during a rollout, unless pods crash.",
	phase: finding.Diagnose,
	needs: []string{missingPods.Name},
	run:   eachAutoscaler(checkGrowth),
}

func checkGrowth(s *subject) {
	now, works := s.Standing()
	if !works || now.Desired != now.Count || now.Decider.Ratio() <= now.GrowsAbove() {
		return
	}
	stays := fmt.Sprintf("it reads %s and stays at %s", now.Decider.Brief(), finding.Pods(now.Count))
	scaleUp := s.HPA().Behavior().Get("scaleUp")
	switch period := now.Up.LongestPeriod(); {
	case now.IsHeldByUnready():
		reportUnready(s, now, stays)
	case now.Count >= now.Max:
	case now.Up.IsDisabled():
		at, cause, way := s.ban(scaleUp, "out")
		s.report(finding.Warning, at, "%s, because %s.", stays, cause).Advise("%s", way)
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

// ban says what forbids a direction, which KEDA calls in or out.
func (s *subject) ban(rules manifest.Value, inOrOut string) (at manifest.Value, cause string, way finding.Text) {
	if pause, isPaused := s.PauseOf(inOrOut); isPaused {
		return pause, pause.Key() + " pauses that direction", finding.Textf("Remove the annotation.")
	}
	field := "behavior." + rules.Key() + ".selectPolicy"
	return rules, field + " is Disabled",
		finding.Textf("Remove %s.%s", field, s.overlaySetting(rules.Get("selectPolicy"), nil))
}

func reportUnready(s *subject, now scaling.Standing, stays string) {
	w := s.Target().Workload
	if len(s.left()) > 0 { // the pods are missing, and that is told
		return
	}
	waited, cause := s.SinceRescale(), "are not ready"
	unready := slices.DeleteFunc(slices.Clone(w.Pods()), func(pod *scaling.Workload) bool {
		return !w.Made(pod) || pod.Condition("Ready").Status == "True"
	})
	if len(unready) > 0 {
		waited = 0
	}
	for _, pod := range unready {
		waited = max(waited, min(pod.Age(), scaling.Age(pod.Condition("Ready").Get("lastTransitionTime"))))
	}
	level := finding.Error
	switch i := slices.IndexFunc(unready, func(pod *scaling.Workload) bool { return pod.Waiting() != "" }); {
	case i >= 0:
		cause += fmt.Sprintf(" (%s is in %s)", unready[i].Name, unready[i].Waiting())
	case waited < scaling.Grace || w.IsRollingOut():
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
