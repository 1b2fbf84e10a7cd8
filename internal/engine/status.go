package engine

import (
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Status sums up an autoscaler.
type Status string

// The statuses. The first that applies is given.
const (
	Broken    Status = "broken"     // an error is left
	Paused    Status = "paused"     // a ScaledObject that is told not to scale
	NotJudged Status = "not judged" // its pods or metrics cannot be seen, or it is skipped
	AtRisk    Status = "at risk"    // a warning is left
	Repaired  Status = "repaired"
	Healthy   Status = "healthy"
)

// WorstFirst lists the statuses from the worst to the best.
var WorstFirst = []Status{Broken, AtRisk, NotJudged, Paused, Repaired, Healthy}

// An AutoscalerStatus sums up an autoscaler as the repairs leave it.
type AutoscalerStatus struct {
	*scaling.Autoscaler
	Status   Status
	Findings []*finding.Finding
	Origin   finding.Origin

	// isSkipped is set if no rule checked the autoscaler.
	isSkipped bool
	// isPartial is set if too few rules checked it to call it healthy.
	isPartial bool
}

// LeftToUser names what a chart's user must set before the autoscaler can work, or is "".
func (v AutoscalerStatus) LeftToUser() string {
	var parts []string
	for _, f := range v.Findings {
		if f.LeftToUser != "" && !slices.Contains(parts, f.LeftToUser) {
			parts = append(parts, f.LeftToUser)
		}
	}
	return strings.Join(parts, ", and ")
}

// Thresholds describes, for each metric, the load at which the autoscaler scales.
func (v AutoscalerStatus) Thresholds() []string {
	var thresholds []string
	for _, m := range v.Metrics() {
		thresholds = append(thresholds, m.Meaning(v.pods()))
	}
	return thresholds
}

// Explanation says what decides a running autoscaler's count, what would move it and when it last moved, or "".
func (v AutoscalerStatus) Explanation() string {
	var parts []string
	if standing, works := v.Standing(); works {
		parts = append(parts, standing.String())
	}
	if change, isKnown := v.LastChange(); isKnown {
		parts = append(parts, v.DescribeChange(change))
	}
	return strings.Join(parts, " ")
}

// Count returns the number of pods that the controller last saw, or nil.
func (v AutoscalerStatus) Count() *int64 {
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
func (v AutoscalerStatus) Brief() (briefs []string) {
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
func (v AutoscalerStatus) pods() *scaling.Workload {
	if w := v.Target().Workload; w != nil && len(w.Containers()) > 0 {
		return w
	}
	return nil
}

func (v AutoscalerStatus) status() Status {
	unrepaired := map[finding.Severity]bool{}
	repaired := false
	for _, f := range v.Findings {
		if f.Fixed {
			repaired = true
		} else {
			unrepaired[f.Severity] = true
		}
	}
	_, paused := v.Pause()
	switch {
	case unrepaired[finding.Error]:
		return Broken
	case paused:
		return Paused
	case v.pods() == nil || len(v.Metrics()) == 0:
		return NotJudged
	case v.isSkipped || v.LeftToUser() != "":
		return NotJudged
	case unrepaired[finding.Warning]:
		return AtRisk
	case repaired:
		return Repaired
	case v.isPartial:
		return NotJudged
	}
	return Healthy
}
