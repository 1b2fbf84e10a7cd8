package fixes

import (
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

// checkSurge reports a memory metric that adds pods in a rollout with no load. The controller multiplies the reading
// by the pods that run, and the extra pods of a rollout use as much memory as the others.
func checkSurge(s *subject, now scaling.Standing) {
	w := s.pods()
	if w == nil || scaling.OutlastsRollout(now.Up) {
		return
	}
	needed := now.CountWithout(scaling.Memory)
	for _, r := range now.Readings() {
		if r.Name != scaling.Memory || r.Ratio() >= 1 {
			continue
		}
		if after := now.AfterSurge(w, needed, r); after > needed {
			running := needed + w.Surge(needed)
			f := s.reportOn(r.Metric, finding.Warning, r.Entry,
				"memory adds pods in a rollout, with no load: %s. The controller counts the rollout's extra pods "+
					"too, so at a count of %d it reads %d pods and asks for %d, and each such step can bring another.",
				useOf(s, r), needed, running, after)
			adviseMore(f, r, ", or remove the metric. A rollout adds no pod at "+
				r.Reads(float64(needed)/float64(running))+" or less, or with a maxSurge of 0")
			return
		}
	}
}
