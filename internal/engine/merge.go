package engine

import (
	"slices"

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
