package fixes

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

var atMaximum = Rule{
	Name:    "at-maximum",
	Summary: "Reports an autoscaler that is pinned at its maximum, or that keeps its pods when the load has gone.",
	Symptom: "`kubectl get hpa` shows a reading far above the target, or a count that never falls.",
	Cause: "The request is too small for the load, or the maximum too low. Memory and idle cpu do not spread " +
		"over more pods, and the controller rounds up: three pods become two only at two thirds of the target. " +
		"So the extra pod of a burst or a rollout can stay for ever. The controller also counts a rollout's " +
		"extra pods, so a memory metric can add pods with no load. A target of type Value overshoots if its " +
		"reading is a total, or lags.",
	Skips: "It needs the `status` of objects from a cluster. Under twice the target it is a warning. " +
		"It is silent for a fixed count, a spike that has passed, the scale-down window and a rollout that " +
		"makes progress. Up to 30m a pod counts as idle. What a rollout does to memory is worked out for " +
		"Deployments with a scale-up window under three minutes. Only a metric's name tells a total from a mean, " +
		"and where it does not, the advice asks.",
	phase: finding.Diagnose,
	needs: []string{averageValue.Name, unreachableTarget.Name, selectorOverlap.Name},
	run:   eachAutoscaler(checkSurplus),
}

// idleCPU is the most that a pod is taken to use without any load.
const idleCPU = 0.03

func checkSurplus(s *subject) {
	now, works := s.Standing()
	if !works || s.hasError(averageValue.Name, unreachableTarget.Name) {
		return
	}
	reported := len(s.pass.findings)
	if now.Count > now.Min && now.Desired == now.Count {
		checkHeldUp(s, now)
	}
	if len(s.pass.findings) == reported {
		checkSurge(s, now)
	}
}

// otherMetricsNeedPods reports whether a metric besides the deciding one fails, or asks for more than the minimum and
// more than half of the pods.
func otherMetricsNeedPods(now scaling.Standing) bool {
	return slices.ContainsFunc(now.Others, func(other scaling.Reading) bool {
		if other.Name == now.Decider.Name {
			return false
		}
		return other.Failed() || now.Wants(now.Count, other.Ratio()) > max(now.Min, now.Count/2)
	})
}

// checkHeldUp says why an autoscaler stays above its minimum, if the cause is a fault.
func checkHeldUp(s *subject, now scaling.Standing) {
	r := now.Decider
	w := s.Target().Workload
	_, most := s.Bounds()
	use, _ := scaling.Quantity(r.Current.Get("averageValue"))
	isMemory := r.IsCPUOrMemory() && r.Name == scaling.Memory
	isIdle := r.IsCPUOrMemory() && use.AsApproximateFloat64() <= idleCPU
	// The controller's own TooManyReplicas outlasts a spike by the whole scale-down window.
	isPinned := now.Count >= now.Max && now.Asked(r) > now.Max
	othersIdle := !otherMetricsNeedPods(now)
	shrinks := fmt.Sprintf("%s. It shrinks only at %s or less",
		describeUse(s, r), r.FormatReading(now.ShrinksAt(now.Count)))

	switch {
	case w != nil && w.IsRollingOut():
	case isPinned && isMemory:
		f := s.reportOn(r.Metric, finding.Error, most.Value,
			"it is pinned at its maximum of %d by memory, which more pods do not lower: %s.", now.Max,
			describeUse(s, r))
		adviseRequestOrTarget(f, r, ", or remove the metric")
	case isPinned && isIdle:
		f := s.reportOn(r.Metric, severityOfExcess(r), most.Value,
			"it is pinned at its maximum of %d by pods that are all but idle, which more pods do not change: %s.",
			now.Max, describeUse(s, r))
		adviseRequestOrTarget(f, r, "")
	case isPinned && r.IsCPUOrMemory():
		// The load may be a spike, so a request that is sized from it now would be far too large.
		s.reportOn(r.Metric, severityOfExcess(r), most.Value, "it is pinned at its maximum of %d: %s.", now.Max,
			describeUse(s, r)).
			Advise("Raise the maximum.%s If this load is usual, request more cpu instead; %s sizes that.",
				s.higherMaximum(now), finding.Command("suggest --prometheus URL"))
	case isPinned && overshoots(now):
		reportOvershoot(s, now)
	case isPinned:
		s.report(severityOfExcess(r), most.Value, "it is pinned at its maximum of %d, with %s.", now.Max, r.Brief()).
			Advise("Raise the target, or the maximum.%s", s.higherMaximum(now))
	case now.Asked(r) < now.Count && now.Down.IsDisabled():
		reportKeptByPolicy(s, now)
	case now.Asked(r) < now.Count:
		reportStuck(s, now)
	case isMemory && othersIdle:
		f := s.reportOn(r.Metric, finding.Warning, r.Entry, "memory holds it at %s, and more pods do not lower it: "+
			"%s, so a pod that a burst or a rollout adds is never given back.", finding.Pods(now.Count), shrinks)
		adviseRequestOrTarget(f, r, ", or remove the metric")
	case isIdle && othersIdle:
		f := s.reportOn(r.Metric, finding.Warning, r.Entry,
			"idle cpu holds it at %s, and more pods do not lower it: %s.", finding.Pods(now.Count), shrinks)
		adviseRequestOrTarget(f, r, "")
	}
}

// higherMaximum returns sentences to append to advice, with an overlay that raises the maximum to what the deciding
// metric asks for.
func (s *subject) higherMaximum(now scaling.Standing) finding.Text {
	const largestStep = 4
	_, most := s.Bounds()
	asked := now.Asked(now.Decider)
	if limit, isThrottled := s.throttledAt(now.Decider); isThrottled {
		return finding.Textf("%s The pods are throttled at their cpu limit of %s, so the real need is unknown.",
			s.overlaySetting(most.Value, max(asked, 2*now.Max)), scaling.Format(scaling.CPU, limit))
	}
	if asked > largestStep*now.Max {
		return finding.Textf("%s The reading asks for %d pods, so check the target before you go further.",
			s.overlaySetting(most.Value, largestStep*now.Max), asked)
	}
	return s.overlaySetting(most.Value, asked)
}

// adviseRequestOrTarget advises on a use that more pods do not lower. A larger request helps only a Utilization
// metric, so any other needs a higher target.
func adviseRequestOrTarget(f *finding.Finding, r scaling.Reading, otherWays string) {
	if r.TargetType != scaling.Utilization {
		f.Advise("Raise the %s target%s.", r.Name, otherWays)
		return
	}
	f.Advise("Request more %s%s.", r.Name, otherWays).Fix.NeedsSizing = true
}

// reportKeptByPolicy reports an autoscaler that is forbidden to scale down. That may be intended, so it is a warning
// only at the maximum, where the count can no longer change at all.
func reportKeptByPolicy(s *subject, now scaling.Standing) {
	level := finding.Info
	if now.Count >= now.Max {
		level = finding.Warning
	}
	at, cause, advice := s.whyDisabled(s.HPA().Behavior().Get("scaleDown"), "in")
	s.report(level, at, "it stays at %s with %s, because %s.", finding.Pods(now.Count), now.Decider.Brief(), cause).
		Advise("%s", advice)
}

func severityOfExcess(r scaling.Reading) finding.Severity {
	if r.Ratio() >= 2 {
		return finding.Error
	}
	return finding.Warning
}

// describeUse compares a pod's use with its request and the target, for a message.
func describeUse(s *subject, r scaling.Reading) string {
	use, _ := scaling.Quantity(r.Current.Get("averageValue"))
	text := fmt.Sprintf("a pod uses %s of %s", scaling.Share(r.Name, use, 100), r.Name)
	percent, isPercent := r.Percent()
	if !isPercent {
		return fmt.Sprintf("%s, against a target of %s", text, r.TargetValue.Text())
	}
	request := "its request"
	if w := s.pods(); w != nil {
		if total, complete := cmp.Or(w.OwnPod(), w).Resources(r.Name).Total(scaling.Requests, r.Container); complete {
			request += " of " + scaling.Share(r.Name, total, 100)
		}
	}
	return fmt.Sprintf("%s, which is %s%% of %s, against a target of %d%%", text,
		r.Current.Get("averageUtilization").Text(), request, percent)
}
