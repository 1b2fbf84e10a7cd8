package engine

import (
	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Status is the verdict on an autoscaler.
type Status string

// The verdicts. The first that applies is given.
const (
	Broken    Status = "broken"     // an error is left
	Paused    Status = "paused"     // a ScaledObject that is told not to scale
	NotJudged Status = "not judged" // its pods or metrics cannot be seen, or it is skipped
	AtRisk    Status = "at risk"    // a warning is left
	Repaired  Status = "repaired"
	Healthy   Status = "healthy"
)

// A Verdict sums up an autoscaler as the repairs leave it.
type Verdict struct {
	*scaling.Autoscaler
	Status Status
	// Findings holds indexes into Outcome.Findings.
	Findings []int
}

// OwnsCount reports whether the target is part of the release and states no replicas.
func (v Verdict) OwnsCount() bool {
	w := v.Target().Workload
	return w != nil && !w.Outside && !w.Replicas().Exists()
}

// Thresholds says of each metric when it scales, in words.
func (v Verdict) Thresholds() []string {
	var thresholds []string
	for _, m := range v.Metrics() {
		thresholds = append(thresholds, m.Meaning(v.pods()))
	}
	return thresholds
}

// pods returns the target, if its containers can be seen.
func (v Verdict) pods() *scaling.Workload {
	if w := v.Target().Workload; w != nil && len(w.Containers()) > 0 {
		return w
	}
	return nil
}

func (o *Outcome) judge(checker *fixes.Checker) {
	concerning := map[*scaling.Autoscaler][]int{}
	for i, f := range o.Findings {
		concerning[f.Autoscaler] = append(concerning[f.Autoscaler], i)
	}
	for _, a := range o.Release.Autoscalers {
		v := Verdict{Autoscaler: a, Findings: concerning[a]}
		v.Status = o.status(v, checker.SkipsAll(a))
		o.Verdicts = append(o.Verdicts, v)
	}
}

func (o *Outcome) status(v Verdict, skipped bool) Status {
	left, repaired := map[finding.Severity]bool{}, false
	for _, i := range v.Findings {
		f := o.Findings[i]
		left[f.Severity] = left[f.Severity] || !f.Fixed
		repaired = repaired || f.Fixed
	}
	_, paused := v.Pause()
	switch {
	case left[finding.Error]:
		return Broken
	case paused:
		return Paused
	case v.pods() == nil || len(v.Metrics()) == 0 || skipped:
		return NotJudged
	case left[finding.Warning]:
		return AtRisk
	case repaired:
		return Repaired
	}
	return Healthy
}
