package engine

import (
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
	// ChosenByName is set if the user has chosen the autoscalers by name.
	ChosenByName bool
	// Only lint sets Lint.
	Lint LintCounts

	notices []string
	// unmatched names the config's entries that match no autoscaler.
	unmatched []string
}

// LintCounts holds the results of lint that no autoscaler's status shows.
type LintCounts struct {
	BrokenSwitches int
	// UncheckedTemplates counts the templates with an autoscaler that was never rendered.
	UncheckedTemplates int
	// UncheckedVariants counts the sets of values with which the chart does not render.
	UncheckedVariants int
}

// Notices returns the messages that are not findings, such as those about the options.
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

// WithFindings replaces the findings, and works out each autoscaler's status from the new ones.
func (r Report) WithFindings(findings []*finding.Finding) Report {
	var log finding.Log
	for _, f := range findings {
		log.Add(f)
	}
	r.Findings = findings
	r.Statuses = slices.Clone(r.Statuses)
	for i := range r.Statuses {
		s := &r.Statuses[i]
		s.Findings = log.Of(s.Autoscaler)
		s.Status = s.status()
	}
	return r
}

// WithOrigin sets the origin of all the report's objects. Unlike the other methods, it modifies the findings in place.
func (r Report) WithOrigin(origin finding.Origin) Report {
	r.Statuses = slices.Clone(r.Statuses)
	for i := range r.Statuses {
		r.Statuses[i].Origin = origin
	}
	for _, f := range r.where(func(f *finding.Finding) bool { return f.Object != nil }) {
		f.Origin = origin
	}
	return r
}

// Only leaves out the autoscalers that keep rejects, and the findings that concern only those.
func (r Report) Only(keep func(*scaling.Autoscaler) bool) Report {
	r.Statuses = slices.DeleteFunc(slices.Clone(r.Statuses), func(s AutoscalerStatus) bool {
		return !keep(s.Autoscaler)
	})
	r.Findings = r.where(func(f *finding.Finding) bool {
		if f.Autoscaler == nil {
			return true
		}
		return keep(f.Autoscaler) || slices.ContainsFunc(f.Others, keep)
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
				seen[o.ID()] = true
				scalers = append(scalers, o)
			}
		}
	}
	return scalers
}
