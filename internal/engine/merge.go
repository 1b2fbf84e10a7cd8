package engine

import (
	"slices"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/finding"
)

// Merge joins the findings and verdicts on several releases, for one report. The
// releases share their options, and an overlay is meant for some of them, so a
// fault in a file of the user's counts once, and only if every release finds it.
func Merge(outcomes ...*Outcome) *Outcome {
	type fault struct {
		file, problem string
		line          int
	}
	inFile := func(f *finding.Finding) fault {
		return fault{f.At.Object().File(), f.Fault(finding.Shell), f.At.Line()}
	}
	merged, finders := &Outcome{}, map[fault]int{}
	for _, o := range outcomes {
		merged.Files = append(merged.Files, o.Files...)
		index := map[int]int{}
		for i, f := range o.Findings {
			if f.Object == nil && f.Autoscaler == nil {
				finders[inFile(f)]++
				if finders[inFile(f)] != len(outcomes) {
					continue
				}
			}
			index[i], merged.Findings = len(merged.Findings), append(merged.Findings, f)
		}
		for _, v := range o.Verdicts {
			v.Findings = slices.Clone(v.Findings)
			for i, old := range v.Findings {
				v.Findings[i] = index[old]
			}
			merged.Verdicts = append(merged.Verdicts, v)
		}
	}
	return merged
}

// Distinct joins several releases of one chart. It keeps a fault once, where it is first at
// its most severe, and of each autoscaler the worst verdict.
func Distinct(outcomes ...*Outcome) *Outcome {
	type fault struct {
		rule, source, path string
		object             resid.ResId
	}
	all := Merge(outcomes...)
	distinct, index, moved := &Outcome{Files: outcomes[0].Files}, map[fault]int{}, map[int]int{}
	severities := []finding.Severity{finding.Info, finding.Warning, finding.Error}
	for i, f := range all.Findings {
		key := fault{f.Rule, f.At.Object().Source(), f.At.Path().String(), f.ObjectID()}
		if _, isTold := index[key]; !isTold {
			index[key], distinct.Findings = len(distinct.Findings), append(distinct.Findings, f)
		}
		moved[i] = index[key]
		told := distinct.Findings[moved[i]]
		if slices.Index(severities, f.Severity) > slices.Index(severities, told.Severity) {
			distinct.Findings[moved[i]] = f
		}
	}
	for _, v := range all.Verdicts {
		at := slices.IndexFunc(distinct.Verdicts, func(other Verdict) bool { return other.ID() == v.ID() })
		if at < 0 {
			at = len(distinct.Verdicts)
			distinct.Verdicts = append(distinct.Verdicts, Verdict{Autoscaler: v.Autoscaler, Status: v.Status})
		}
		kept := &distinct.Verdicts[at]
		if slices.Index(WorstFirst, v.Status) < slices.Index(WorstFirst, kept.Status) {
			kept.Autoscaler, kept.Status = v.Autoscaler, v.Status
		}
		for _, i := range v.Findings {
			kept.Findings = append(kept.Findings, moved[i])
		}
		kept.Findings = slices.Compact(slices.Sorted(slices.Values(kept.Findings)))
	}
	return distinct
}
