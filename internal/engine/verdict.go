package engine

import (
	"slices"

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

// WorstFirst orders the verdicts.
var WorstFirst = []Status{Broken, AtRisk, NotJudged, Paused, Repaired, Healthy}

// A Verdict sums up an autoscaler as the repairs leave it.
type Verdict struct {
	*scaling.Autoscaler
	Status Status
	// Findings holds indexes into Outcome.Findings.
	Findings []int
}

// Thresholds says of each metric when it scales, in words.
func (v Verdict) Thresholds() []string {
	var thresholds []string
	for _, m := range v.Metrics() {
		thresholds = append(thresholds, m.Meaning(v.pods()))
	}
	return thresholds
}

// Explanation says which metric decides a running autoscaler's count, and what would move it, or "".
func (v Verdict) Explanation() string {
	if standing, works := v.Standing(); works {
		return standing.String()
	}
	return ""
}

// Count returns the number of pods that the controller last saw, or nil.
func (v Verdict) Count() *int64 {
	if hpa := v.HPA(); hpa != nil && hpa.Live() {
		if count, ok := hpa.Get("status", "currentReplicas").Int(); ok {
			return &count
		}
	}
	if w := v.Target().Workload; w != nil && w.Live() {
		if count, ok := w.Replicas().Int(); ok {
			return &count
		}
	}
	return nil
}

// Brief gives the metrics in a few words each: their last readings, or else their targets.
func (v Verdict) Brief() (briefs []string) {
	for _, r := range v.Readings() {
		briefs = append(briefs, r.Brief())
	}
	if briefs != nil {
		return briefs
	}
	for _, m := range v.Metrics() {
		briefs = append(briefs, m.Brief(v.pods()))
	}
	return briefs
}

// pods returns the target, if its containers can be seen.
func (v Verdict) pods() *scaling.Workload {
	if w := v.Target().Workload; w != nil && len(w.Containers()) > 0 {
		return w
	}
	return nil
}

// Judge gives the verdicts, by the findings as they now are.
func (o *Outcome) Judge() {
	o.Verdicts = nil
	concerning := map[*scaling.Autoscaler][]int{}
	for i, f := range o.Findings {
		for _, a := range append([]*scaling.Autoscaler{f.Autoscaler}, f.Others...) {
			concerning[a] = append(concerning[a], i)
		}
	}
	for _, a := range o.Release.Autoscalers {
		v := Verdict{Autoscaler: a, Findings: concerning[a]}
		v.Status = o.status(v, o.checker.SkipsAll(a))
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
	case o.isPartial:
		return NotJudged
	}
	return Healthy
}

// Narrow keeps only some autoscalers, and their findings.
func (o *Outcome) Narrow(keep func(Verdict) bool) {
	o.Verdicts = slices.DeleteFunc(o.Verdicts, func(v Verdict) bool { return !keep(v) })
	var findings []*finding.Finding
	index := map[int]int{}
	for _, v := range o.Verdicts {
		for i, old := range v.Findings {
			if _, kept := index[old]; !kept {
				index[old], findings = len(findings), append(findings, o.Findings[old])
			}
			v.Findings[i] = index[old]
		}
	}
	o.Findings = findings
}
