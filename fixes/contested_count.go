package fixes

import (
	"slices"
	"time"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

var contestedCount = Rule{
	Name:    "contested-count",
	Summary: "Reports a running workload whose count something else sets, or that flaps.",
	Symptom: "Pods come and go, and the HPA's events say `New size` again and again.",
	Cause: "An operator, a drift correction or a script puts its own count back, or a scheduled downscaler sets " +
		"one below the minimum. Or the autoscaler has so short a scale-down window that it follows every ripple.",
	Skips: "It needs objects from a cluster, whose events last about an hour. An operator that made both the " +
		"workload and its autoscaler is no fault. Nor is a downscaler that goes to 0. A downscaler is known by the " +
		"annotations of the workload or its namespace.",
	phase: finding.Diagnose,
	run:   eachAutoscaler(checkContest),
}

func checkContest(s *subject) {
	w := s.Target().Workload
	isRunning := w != nil && w.Live()
	if !isRunning || !s.Live() {
		return
	}
	if checkDownscaler(s) {
		return
	}
	operator := w.Maker()
	hasOwner := s.Get("metadata", "ownerReferences").Len() > 0
	if reset, isReset := s.repeatedReset(); isReset {
		s.report(finding.Warning, w.Replicas(),
			"something else keeps setting the count: %s has had to restore it %d times (%s).",
			s.Object, reset.Times, reset.Message).
			Advise("Stop what writes it. The managers of spec.replicas, in `kubectl get -o yaml " +
				"--show-managed-fields`, name the last one.")
	} else if operator != "" && !hasOwner {
		s.report(finding.Warning, w.Replicas(), "%s controls it, and may put its own count back.", operator).
			Advise("Point %s at %s if that can be scaled, or leave the count out there.", s.Object, operator)
	} else if up, flaps := s.flap(); flaps {
		s.report(finding.Warning, s.Behavior(), "it flaps: it has gone up and down %d times in %s.", up.Times,
			(up.First-up.Last).Round(time.Second)).
			Advise("Lengthen the scale-down window.%s",
				s.overlaySetting(s.Behavior().Get("scaleDown", "stabilizationWindowSeconds"), int64(300)))
	}
}

// recentRescales returns the rescales that have happened in the last ten minutes and began in the last hour. Events
// expire after about an hour, so an older one cannot be compared with the others.
func (s *subject) recentRescales() []scaling.Rescale {
	return slices.DeleteFunc(s.Rescales(), func(r scaling.Rescale) bool {
		return r.Last > 10*time.Minute || r.First > time.Hour
	})
}

// repeatedReset finds a change that the controller has made more often than it has undone it.
func (s *subject) repeatedReset() (scaling.Rescale, bool) {
	if least, _ := s.Bounds(); least.Count == 0 || s.IdleBound().IsSet() { // KEDA takes it to 0 by itself
		return scaling.Rescale{}, false
	}
	var ups, downs int64
	for _, r := range s.Rescales() {
		if r.IsDown() {
			downs += r.Times
		} else {
			ups += r.Times
		}
	}
	const often = 3
	for _, r := range s.recentRescales() {
		opposite := downs
		if r.IsDown() {
			opposite = ups
		}
		undoesAnotherWriter := r.IsIntoRange() || r.Times-opposite >= often
		if r.Times >= often && undoesAnotherWriter {
			return r, true
		}
	}
	return scaling.Rescale{}, false
}

// flap finds a rise that comes back faster than the default scale-down window would allow.
func (s *subject) flap() (scaling.Rescale, bool) {
	for _, r := range s.recentRescales() {
		if r.IsDown() || r.Times < 5 {
			continue
		}
		interval := (r.First - r.Last) / time.Duration(r.Times-1)
		if interval < 5*time.Minute {
			return r, true
		}
	}
	return scaling.Rescale{}, false
}
