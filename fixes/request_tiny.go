package fixes

import (
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

var requestTiny = Rule{
	Name:    "request-tiny",
	Summary: "Reports a cpu threshold so low that idle pods can pass it.",
	Symptom: "The workload goes to its maximum with no load, and stays there.",
	Cause:   "What a pod uses when idle does not spread over more pods. Few programs idle far below 10m.",
	Skips: "It is silent from a threshold of 10m a pod, under a maximum of 10, and once the cluster " +
		"gives a reading.",
	phase: finding.Diagnose,
	run:   eachAutoscaler(checkTinyRequest),
}

func checkTinyRequest(s *subject) {
	w := s.pods()
	c := s.Settings()
	canGrowLarge := c.Max >= 10 && c.Min != c.Max
	if w == nil || !canGrowLarge {
		return
	}
	for _, m := range s.Metrics() {
		if m.Name != scaling.CPU || s.Computes(m) {
			continue
		}
		threshold, isKnown := m.ThresholdPerPod(w)
		isTiny := threshold > 0 && threshold < 0.01
		if isKnown && isTiny {
			s.reportOn(m, finding.Warning, m.TargetValue,
				"it scales above %s of cpu a pod, so idle pods can drive it to its maximum of %d.",
				scaling.Format(scaling.CPU, threshold), c.Max).
				Advise("Raise the request with %s, or raise the target; %s sizes it from measured use.",
					finding.Overlay, finding.Command("suggest"))
		}
	}
}
