package fixes

import (
	"slices"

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
	// Under load, more pods are needed anyway, and a new request would roll them all at the worst time.
	isUnderLoad := slices.ContainsFunc(now.Readings(), func(r scaling.Reading) bool { return r.Ratio() > 1 })
	if isUnderLoad {
		return
	}
	needed := now.CountWithout(scaling.Memory)
	for _, r := range now.Readings() {
		if r.Name == scaling.Memory && now.AfterSurge(w, needed, r) > needed {
			reportSurge(s, now, r, needed)
			return
		}
	}
}

func reportSurge(s *subject, now scaling.Standing, r scaling.Reading, needed int64) {
	w := s.pods()
	running := needed + w.Surge(needed)
	after := now.AfterSurge(w, needed, r)

	// It is only information if the surge adds just one pod, and no rollout has added that pod yet.
	level := finding.Warning
	isOnePod := now.AfterSurge(w, after, r) == needed+1
	if isOnePod && now.Count == needed {
		level = finding.Info
	}
	f := s.reportOn(r.Metric, level, r.Entry,
		"memory adds pods in a rollout, with no load: %s. The controller counts the rollout's extra pods "+
			"too, so at a count of %d it reads %d pods and asks for %d, and each such step can bring another.",
		describeUse(s, r), needed, running, after)
	adviseRequestOrTarget(f, r, ", or remove the metric. A rollout adds no pod at "+
		r.FormatReading(float64(needed)/float64(running))+" or less, or with a maxSurge of 0")
}
