package engine

import (
	"cmp"
	"fmt"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Report is what was found in one release or in several. Its methods return copies.
type Report struct {
	Files []OutputFile
	// Findings are in the order in which their edits were applied.
	Findings []*finding.Finding
	Statuses []AutoscalerStatus
	// AreNamed is set if the user has chosen the autoscalers by name.
	AreNamed bool
	// Only lint sets Lint.
	Lint LintCounts

	notices []string
	// unmatched names the config's entries that match no autoscaler.
	unmatched []string
}

// LintCounts are what lint has found or could not check, and no autoscaler's status shows.
type LintCounts struct {
	BrokenSwitches int
	// UncheckedTemplates counts those with an autoscaler that was not rendered, and UncheckedVariants the sets of
	// values that do not render.
	UncheckedTemplates, UncheckedVariants int
}

// Notices returns what there is to say of the options, and not of the release.
func (r Report) Notices() (notices []string) {
	// A typo in a name would silently undo a skip. It is no finding, since one config may serve many releases.
	for _, name := range r.unmatched {
		notices = append(notices, fmt.Sprintf("the config's entry for %q matches no autoscaler.", name))
	}
	return append(notices, r.notices...)
}

// WithNotices adds some notices.
func (r Report) WithNotices(notices ...string) Report {
	r.notices = slices.Concat(r.notices, notices)
	return r
}

// WithFindings puts other findings in the place of the present ones, and gives each autoscaler its status by them.
func (r Report) WithFindings(findings []*finding.Finding) Report {
	var log finding.Log
	for _, f := range findings {
		log.Add(f)
	}
	r.Findings, r.Statuses = findings, slices.Clone(r.Statuses)
	for i := range r.Statuses {
		s := &r.Statuses[i]
		s.Findings = log.Of(s.Autoscaler)
		s.Status = s.status()
	}
	return r
}

// From says where all of the report's objects come from. Unlike the other methods, it changes the findings.
func (r Report) From(origin finding.Origin) Report {
	r.Statuses = slices.Clone(r.Statuses)
	for i := range r.Statuses {
		r.Statuses[i].Origin = origin
	}
	for _, f := range r.where(func(f *finding.Finding) bool { return f.Object != nil }) {
		f.Origin = origin
	}
	return r
}

// Only leaves out the other autoscalers, and the findings that concern them alone.
func (r Report) Only(keep func(*scaling.Autoscaler) bool) Report {
	r.Statuses = slices.DeleteFunc(slices.Clone(r.Statuses), func(s AutoscalerStatus) bool {
		return !keep(s.Autoscaler)
	})
	r.Findings = r.where(func(f *finding.Finding) bool {
		return f.Autoscaler == nil || keep(f.Autoscaler) || slices.ContainsFunc(f.Others, keep)
	})
	return r
}

func (r Report) where(keep func(*finding.Finding) bool) []*finding.Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f *finding.Finding) bool { return !keep(f) })
}

// Unrepaired returns the findings that the output still has.
func (r Report) Unrepaired() []*finding.Finding {
	return r.where(func(f *finding.Finding) bool { return !f.Fixed })
}

// Stopping returns the findings for which the release must not go on.
func (r Report) Stopping() []*finding.Finding {
	return r.where(func(f *finding.Finding) bool { return f.Stops })
}

// OtherScalers returns the objects that scale pods in a way that hpafix does not check.
func (r Report) OtherScalers() (scalers []*scaling.Object) {
	seen := map[resid.ResId]bool{}
	for _, file := range r.Files {
		for _, o := range scaling.OtherScalers(file.Stream, file.namespace) {
			if !seen[o.ID()] {
				scalers, seen[o.ID()] = append(scalers, o), true
			}
		}
	}
	return scalers
}

// Merge joins the reports on several releases. They share their options, and an overlay or an entry of the
// config is meant for some of them. So a fault in a file of the user's counts once, and only if each release finds it.
func Merge(reports ...Report) (merged Report) {
	type fault struct {
		file, problem string
		line          int
	}
	finders := map[fault]int{}
	for _, r := range reports {
		if len(merged.Statuses) == 0 {
			merged.unmatched = slices.Clone(r.unmatched)
		} else if len(r.Statuses) > 0 {
			merged.unmatched = slices.DeleteFunc(merged.unmatched, func(name string) bool {
				return !slices.Contains(r.unmatched, name)
			})
		}
		merged.Files, merged.Statuses = append(merged.Files, r.Files...), append(merged.Statuses, r.Statuses...)
		merged.notices = append(merged.notices, r.notices...)
		merged.Lint.BrokenSwitches += r.Lint.BrokenSwitches
		merged.Lint.UncheckedTemplates += r.Lint.UncheckedTemplates
		merged.Lint.UncheckedVariants += r.Lint.UncheckedVariants
		merged.Findings = append(merged.Findings, r.where(func(f *finding.Finding) bool {
			if f.Object != nil || f.Autoscaler != nil || f.Template.File != "" {
				return true
			}
			inFile := fault{f.At.Object().File(), f.Fault(finding.Shell), f.At.Line()}
			finders[inFile]++
			return finders[inFile] == len(reports)
		})...)
	}
	return merged
}

// Distinct joins several releases of one chart. It keeps a fault once, where it is first at
// its most severe, and of each autoscaler the worst status.
func Distinct(reports ...Report) Report {
	type fault struct {
		rule, path string
		place      finding.Place
		// Keep the missing requests on one line apart if their resource or their value differs.
		resource finding.Resource
		advice   string
	}
	faultOf := func(f *finding.Finding) fault {
		own := fault{rule: f.Rule, place: f.Template}
		if f.Template.Line == 0 {
			own.path = f.At.Path().String()
			own.place = cmp.Or(f.Template, finding.Place{File: f.At.Object().File(), Line: f.At.Line()})
		}
		if len(f.Gaps) > 0 {
			own.resource = f.Resource
			own.advice = f.Fix.Advice.For(finding.Shell)
		}
		return own
	}
	all, place := Merge(reports...), map[fault]int{}
	distinct := Report{Files: all.Files, notices: all.notices, unmatched: all.unmatched}
	for _, f := range all.Findings {
		if i, isKnown := place[faultOf(f)]; !isKnown {
			place[faultOf(f)], distinct.Findings = len(distinct.Findings), append(distinct.Findings, f)
		} else if f.Severity.Exceeds(distinct.Findings[i].Severity) {
			distinct.Findings[i] = f
		}
	}
	areSiblings := map[[2]resid.ResId]bool{}
	for _, s := range all.Statuses {
		for _, other := range s.Siblings() {
			areSiblings[[2]resid.ResId{s.ID(), other.ID()}] = true
		}
	}
	for _, s := range all.Statuses {
		at := slices.IndexFunc(distinct.Statuses, func(other AutoscalerStatus) bool {
			// One that other values only rename is the same, unless some release has both.
			isRenamed := other.Kind == s.Kind && !areSiblings[[2]resid.ResId{s.ID(), other.ID()}]
			isSame := other.ID() == s.ID() || isRenamed
			return isSame && other.Source() == s.Source()
		})
		if at < 0 {
			at, distinct.Statuses = len(distinct.Statuses), append(distinct.Statuses, s)
		}
		kept := &distinct.Statuses[at]
		if slices.Index(WorstFirst, s.Status) < slices.Index(WorstFirst, kept.Status) {
			kept.Autoscaler, kept.Status = s.Autoscaler, s.Status
		}
		own := slices.Concat(kept.Findings, s.Findings)
		kept.Findings = distinct.where(func(f *finding.Finding) bool {
			return slices.ContainsFunc(own, func(other *finding.Finding) bool { return faultOf(other) == faultOf(f) })
		})
	}
	return distinct
}
