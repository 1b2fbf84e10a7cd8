package postrender

import (
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
)

// newResult copies an outcome into plain values, which keep no parsed object alive.
func newResult(o *engine.Outcome) *Result {
	result := &Result{}
	for _, file := range o.Files {
		result.Files = append(result.Files, RepairedFile{Name: file.Name, Before: file.Text, After: file.Repaired()})
	}
	indexOf := map[*finding.Finding]int{}
	for i, f := range o.Findings {
		indexOf[f] = i
		result.Findings = append(result.Findings, newFinding(o, f))
	}
	for _, status := range o.Statuses {
		result.Autoscalers = append(result.Autoscalers, newAutoscaler(status, indexOf))
	}
	return result
}

// newAutoscaler copies a status. indexOf gives the index of each finding in Result.Findings.
func newAutoscaler(status engine.AutoscalerStatus, indexOf map[*finding.Finding]int) Autoscaler {
	minimum, maximum := status.Bounds()
	var findings []int
	for _, f := range status.Findings {
		findings = append(findings, indexOf[f])
	}
	return Autoscaler{
		Object:      identify(status.ID()),
		Target:      identify(status.TargetID()),
		OwnsCount:   status.OwnsCount(),
		MinReplicas: minimum.Count,
		MaxReplicas: maximum.Count,
		Metrics:     status.Thresholds(),
		Status:      Status(status.Status),
		Findings:    findings,
	}
}

func newFinding(o *engine.Outcome, f *finding.Finding) Finding {
	public := Finding{
		Rule:     f.Rule,
		Severity: Severity(f.Severity),
		Object:   identify(f.ObjectID()),
		File:     f.At.Object().File(),
		Source:   f.At.Object().Source(),
		Line:     f.At.Line(),
		Problem:  f.Problem.For(finding.Library),
		Remedy:   f.Fix.Advice.For(finding.Library),
		Fixed:    f.Fixed,
		Stops:    f.Stops,
	}
	for _, e := range f.Fix.Edits {
		public.Edits = append(public.Edits, Edit{
			Object:   identify(o.Release.Object(e.Object).ID()),
			Position: Position(e.Object.Position()),
			Op:       Op(e.Op),
			Path:     e.Path,
			Value:    e.Value,
			Key:      e.Key,
			Order:    e.Order,
		})
	}
	return public
}

func identify(id resid.ResId) Object {
	return Object{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}
}
