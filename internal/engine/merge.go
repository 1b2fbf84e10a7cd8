package engine

import (
	"cmp"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/finding"
)

// Merge joins the reports on several releases that share their options. An overlay or an entry of the config may be
// meant for only some of them. So a fault in such a file is reported once, and only if every release finds it.
func Merge(reports ...Report) (merged Report) {
	type fileFault struct {
		file, problem string
		line          int
	}
	timesFound := map[fileFault]int{}
	for _, r := range reports {
		// An entry of the config stays unmatched if it matches in none of the releases that have autoscalers.
		if len(merged.Statuses) == 0 {
			merged.unmatched = slices.Clone(r.unmatched)
		} else if len(r.Statuses) > 0 {
			merged.unmatched = slices.DeleteFunc(merged.unmatched, func(name string) bool {
				return !slices.Contains(r.unmatched, name)
			})
		}
		merged.Files = append(merged.Files, r.Files...)
		merged.Statuses = append(merged.Statuses, r.Statuses...)
		merged.notices = append(merged.notices, r.notices...)
		merged.Lint.BrokenSwitches += r.Lint.BrokenSwitches
		merged.Lint.UncheckedTemplates += r.Lint.UncheckedTemplates
		merged.Lint.UncheckedVariants += r.Lint.UncheckedVariants
		for _, f := range r.Findings {
			if isInUsersFile(f) {
				key := fileFault{f.At.Object().File(), f.Fault(finding.Shell), f.At.Line()}
				timesFound[key]++
				if timesFound[key] != len(reports) {
					continue
				}
			}
			merged.Findings = append(merged.Findings, f)
		}
	}
	return merged
}

// isInUsersFile reports whether a finding is about a file such as an overlay, and not about the release or its chart.
func isInUsersFile(f *finding.Finding) bool {
	isInRelease := f.Object != nil || f.Autoscaler != nil
	return !isInRelease && f.Template.File == ""
}

// MergeDistinct joins the reports on several renders of one chart. It keeps each fault and each autoscaler once.
func MergeDistinct(reports ...Report) Report {
	all := Merge(reports...)
	distinct := Report{
		Files:     all.Files,
		Findings:  distinctFindings(all.Findings),
		notices:   all.notices,
		unmatched: all.unmatched,
	}
	distinct.Statuses = distinctStatuses(all.Statuses, distinct)
	return distinct
}

// A fault identifies a finding across the renders of one chart.
type fault struct {
	rule, path string
	place      finding.Place
	// These keep the missing requests on one line apart if their resource or their value differs.
	resource finding.Resource
	advice   string
}

func faultOf(f *finding.Finding) fault {
	key := fault{rule: f.Rule, place: f.Template}
	if f.Template.Line == 0 {
		key.path = f.At.Path().String()
		key.place = cmp.Or(f.Template, finding.Place{File: f.At.Object().File(), Line: f.At.Line()})
	}
	if len(f.Gaps) > 0 {
		key.resource = f.Resource
		key.advice = f.Fix.Advice.For(finding.Shell)
	}
	return key
}

// distinctFindings keeps, for each fault, the first of its most severe findings.
func distinctFindings(all []*finding.Finding) (distinct []*finding.Finding) {
	indexOf := map[fault]int{}
	for _, f := range all {
		key := faultOf(f)
		i, isKnown := indexOf[key]
		switch {
		case !isKnown:
			indexOf[key] = len(distinct)
			distinct = append(distinct, f)
		case f.Severity.Exceeds(distinct[i].Severity):
			distinct[i] = f
		}
	}
	return distinct
}

// distinctStatuses keeps each autoscaler once, with its worst status. Each autoscaler gets the findings of report for
// the faults that it has in any render.
func distinctStatuses(all []AutoscalerStatus, report Report) (distinct []AutoscalerStatus) {
	renderedTogether := map[[2]resid.ResId]bool{}
	for _, s := range all {
		for _, other := range s.Siblings() {
			renderedTogether[[2]resid.ResId{s.ID(), other.ID()}] = true
		}
	}
	for _, s := range all {
		at := slices.IndexFunc(distinct, func(other AutoscalerStatus) bool {
			// Other values may rename a template's autoscaler. So two names are two autoscalers only if some
			// render has both.
			isRenamed := other.Kind == s.Kind && !renderedTogether[[2]resid.ResId{s.ID(), other.ID()}]
			isSame := other.ID() == s.ID() || isRenamed
			return isSame && other.Source() == s.Source()
		})
		if at < 0 {
			at = len(distinct)
			distinct = append(distinct, s)
		}
		kept := &distinct[at]
		if slices.Index(WorstFirst, s.Status) < slices.Index(WorstFirst, kept.Status) {
			kept.Autoscaler = s.Autoscaler
			kept.Status = s.Status
		}
		own := slices.Concat(kept.Findings, s.Findings)
		kept.Findings = report.where(func(f *finding.Finding) bool {
			return slices.ContainsFunc(own, func(other *finding.Finding) bool { return faultOf(other) == faultOf(f) })
		})
	}
	return distinct
}
