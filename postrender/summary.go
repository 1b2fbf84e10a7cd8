package postrender

import (
	"github.com/hpafix/hpafix/internal/scaling"
)

// An Autoscaler sums up an HPA or ScaledObject as it is after the repairs.
type Autoscaler struct {
	Object Object
	Target Object
	// OwnsCount reports that the target is part of the release and, as
	// repaired, states no replicas.
	OwnsCount                bool
	MinReplicas, MaxReplicas int64
	// Metrics says of each metric when it scales, in words.
	Metrics []string
	Status  Status
	// Findings holds indexes into [Result.Findings].
	Findings []int
}

// A Status is the verdict on an autoscaler.
type Status string

// The verdicts. The first that applies is given.
const (
	Broken    Status = "broken"     // an error is left
	NotJudged Status = "not judged" // its pods or metrics cannot be seen, or it is skipped
	AtRisk    Status = "at risk"    // a warning is left
	Repaired  Status = "repaired"
	Healthy   Status = "healthy"
)

func (r *Result) summarize(a *scaling.Autoscaler, findings []int, skipped bool) Autoscaler {
	target := a.Target()
	least, most := a.Bounds()
	summary := Autoscaler{
		Object:      identify(a.Object),
		Target:      Object{Kind: target.Kind, Namespace: a.Namespace, Name: target.Name},
		MinReplicas: least.Count, MaxReplicas: most.Count,
		Findings: findings,
	}
	pods := target.Workload
	if pods != nil {
		summary.Target, summary.OwnsCount = identify(pods.Object), !pods.Outside && !pods.Replicas().Exists()
		if len(pods.Containers()) == 0 {
			pods = nil
		}
	}
	for _, m := range a.Metrics() {
		summary.Metrics = append(summary.Metrics, m.Meaning(pods))
	}

	left, repaired := map[Severity]bool{}, false
	for _, i := range findings {
		f := r.Findings[i]
		left[f.Severity] = left[f.Severity] || !f.Fixed
		repaired = repaired || f.Fixed
	}
	switch {
	case left[Error]:
		summary.Status = Broken
	case pods == nil || len(summary.Metrics) == 0 || skipped:
		summary.Status = NotJudged
	case left[Warning]:
		summary.Status = AtRisk
	case repaired:
		summary.Status = Repaired
	default:
		summary.Status = Healthy
	}
	return summary
}
