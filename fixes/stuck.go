package fixes

import (
	"fmt"
	"math"
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

// reportStuck reports a count that differs from the one that the controller's formula gives, whatever the cause.
func reportStuck(s *subject, now scaling.Standing) {
	// A cluster may have a wider tolerance than the default, and no object shows that setting.
	const widestTolerance = 0.2
	if !now.IsStuck() || math.Abs(now.Decider.Ratio()-1) <= widestTolerance {
		return
	}
	w := s.Target().Workload
	if w != nil && w.IsSettling() {
		return
	}
	countedAs := "fully busy"
	if now.Expected() > now.Count {
		countedAs = "idle"
	}
	cause := "Most often some pods give no reading, and the controller counts those as " + countedAs
	advice := fmt.Sprintf("See that every pod that the selector matches reports %s.", now.Decider.Name)
	if w != nil {
		if i := slices.IndexFunc(w.Pods(), func(pod *scaling.Workload) bool { return !w.Made(pod) }); i >= 0 {
			cause = fmt.Sprintf("Its selector also matches pod %s, which is not its own", w.Pods()[i].Name)
			advice = "Give such pods labels that the selector does not match."
		} else if pod := crashingPod(w); pod != nil {
			cause = fmt.Sprintf("Pod %s is in %s and gives no reading, so the controller counts it as %s", pod.Name,
				pod.WaitingReason(), countedAs)
			advice = crashAdvice
		}
	}
	s.reportOn(now.Decider.Metric, finding.Warning, now.Decider.Entry,
		"it reads %s, which asks for %s, yet it stays at %d. %s.",
		now.Decider.Brief(), finding.Pods(now.Expected()), now.Count, cause).
		Advise("%s", advice).Fix.OutsideRelease = true
}

const crashAdvice = "Find out why with `kubectl describe pod` and `kubectl logs --previous`."

// crashingPod returns a pod of a workload whose container keeps failing to run, or nil.
func crashingPod(w *scaling.Workload) *scaling.Workload {
	if w == nil {
		return nil
	}
	if i := slices.IndexFunc(w.Pods(), func(pod *scaling.Workload) bool { return pod.WaitingReason() != "" }); i >= 0 {
		return w.Pods()[i]
	}
	return nil
}
