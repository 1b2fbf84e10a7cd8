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
	Summary: "Reports an autoscaler that is pinned at its maximum, or held up by memory.",
	Symptom: "`kubectl get hpa` shows a reading far above the target, or a count that never falls.",
	Cause: "The request is too small for the load, or the maximum too low. Memory does not spread over more pods: " +
		"if an idle pod uses more than the threshold, no count brings it below.",
	HoldsBack: "It needs the `status` of objects from a cluster. Under twice the target it is a warning, " +
		"and it is silent for a fixed count.",
	phase: finding.Diagnose,
	needs: []string{averageValue.Name, unreachableTarget.Name},
	run:   eachAutoscaler(checkPinned),
}

func checkPinned(s *subject) {
	readings := s.Readings()
	least, most := s.Bounds()
	if len(readings) == 0 || least.Count == most.Count {
		return
	}
	count, _ := s.HPA().Get("status", "currentReplicas").Int()
	worst := slices.MaxFunc(readings, func(a, b scaling.Reading) int { return cmp.Compare(a.Ratio(), b.Ratio()) })
	isMemory := worst.Measured() && worst.Name == scaling.Memory
	isPinned := count >= most.Count && s.HPA().Condition("ScalingLimited").Reason == "TooManyReplicas"
	// The controller takes a pod away only if the others would stay under the target.
	holds := count > max(least.Count, 1) && worst.Ratio() > min(float64(count-1)/float64(count), 0.9)
	othersIdle := len(readings) > 1 && !slices.ContainsFunc(readings, func(r scaling.Reading) bool {
		return r.Name != scaling.Memory && (r.Failed() || r.Ratio()*float64(count) > float64(max(least.Count, 1)))
	})

	switch {
	case s.hasError(averageValue.Name, unreachableTarget.Name):
	case isPinned && isMemory:
		s.report(finding.Error, most.Value,
			"it is pinned at its maximum of %d by memory, which more pods do not lower: %s.", most.Count, useOf(s,
				worst)).
			Advise("Request more memory, or remove the metric.").Remedy.NeedsSizing = true
	case isPinned && worst.Measured():
		s.report(severityOfExcess(worst), most.Value, "it is pinned at its maximum of %d: %s.", most.Count,
			useOf(s, worst)).
			Advise("Request more cpu, or raise the maximum.").Remedy.NeedsSizing = true
	case isPinned:
		s.report(severityOfExcess(worst), most.Value, "it is pinned at its maximum of %d, with %s.", most.Count,
			worst.Brief()).Advise("Raise the maximum, or the target.")
	case isMemory && holds && othersIdle:
		s.report(finding.Warning, worst.Entry,
			"memory holds it at %s, though its other metrics ask for the minimum: %s.", pods(count), useOf(s, worst)).
			Advise("Request more memory, or remove the metric.").Remedy.NeedsSizing = true
	}
}

func severityOfExcess(r scaling.Reading) finding.Severity {
	if r.Ratio() >= 2 {
		return finding.Error
	}
	return finding.Warning
}

// useOf sets a pod's use beside its request.
func useOf(s *subject, r scaling.Reading) string {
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
