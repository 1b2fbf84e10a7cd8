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
	w, c := s.pods(), s.Settings()
	if w == nil || c.Max < 10 || c.Min == c.Max {
		return
	}
	for _, m := range s.Metrics() {
		threshold, isKnown := m.OfOnePod(w)
		if isTiny := isKnown && threshold > 0 && threshold < 0.01; isTiny && m.Name == scaling.CPU && !s.Computes(m) {
			s.reportOn(m, finding.Warning, m.TargetValue,
				"it scales above %s of cpu a pod, so idle pods can drive it to its maximum of %d.",
				scaling.Format(scaling.CPU, threshold), c.Max).
				Advise("Raise the request with %s, or raise the target; %s sizes it from measured use.",
					finding.Overlay, finding.Command("suggest"))
		}
	}
}
