package fixes

import (
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A pass is one rule's look at a release. No edit is made until it is over, so
// all that it reads stays true, and a finding's edits must not move what
// another's refer to.
type pass struct {
	*Checker
	// subjects are the autoscalers that do not skip the rule.
	subjects []*subject

	rule     string
	skipped  map[*scaling.Object]bool // the workloads of those that do
	findings []*finding.Finding
	surveyed *scaling.Survey
}

// A subject is an autoscaler under a rule.
type subject struct {
	*scaling.Autoscaler
	pass *pass
	// These are worked out once asked, since each looks at every metric.
	contradiction, canScaleUp *bool
}

func (c *Checker) newPass(rule string) *pass {
	p := &pass{Checker: c, rule: rule, subjects: make([]*subject, 0, len(c.release.Autoscalers)), skipped: map[*scaling.Object]bool{}}
	for _, a := range c.release.Autoscalers {
		if !c.skipsRule(a, rule) {
			p.subjects = append(p.subjects, p.subject(a))
		} else if w := a.Target().Intended(); w != nil {
			p.skipped[w.Object] = true
		}
	}
	return p
}

func (p *pass) subject(a *scaling.Autoscaler) *subject {
	return &subject{Autoscaler: a, pass: p}
}

// override returns the autoscaler's own settings.
func (s *subject) override() Override { return s.pass.overrides[s.Autoscaler] }

func (p *pass) survey() *scaling.Survey {
	if p.surveyed == nil {
		p.surveyed = p.release.Survey()
	}
	return p.surveyed
}

// eachAutoscaler makes a rule of a check on one autoscaler.
func eachAutoscaler(check func(*subject)) func(*pass) {
	return func(p *pass) {
		for _, s := range p.subjects {
			check(s)
		}
	}
}

func (p *pass) report(level finding.Severity, at manifest.Value, format string, args ...any) *finding.Finding {
	f := &finding.Finding{Rule: p.rule, Severity: level, At: at, Object: p.release.Object(at.Object()), Problem: finding.Textf(format, args...)}
	p.findings = append(p.findings, f)
	return f
}

func (s *subject) report(level finding.Severity, at manifest.Value, format string, args ...any) *finding.Finding {
	f := s.pass.report(level, at, format, args...)
	f.Autoscaler = s.Autoscaler
	return f
}

// refuse reports a fault for which the API server or KEDA refuses the autoscaler.
func (s *subject) refuse(at manifest.Value, format string, args ...any) *finding.Finding {
	f := s.report(finding.Error, at, format, args...)
	f.Refused = f.Object == nil || f.Object == s.Object
	return f
}

// explain notes that the cause of a metric's failure has been named.
func (s *subject) explain(m scaling.Metric) {
	s.pass.explained[cause{autoscaler: s.Autoscaler, metric: m.Name}] = true
}

// hasError reports whether any of some rules has found an error in the autoscaler.
func (s *subject) hasError(rules ...string) bool {
	return slices.ContainsFunc(rules, func(rule string) bool { return s.pass.explained[cause{autoscaler: s.Autoscaler, rule: rule}] })
}

// pods returns the target, if it and its pod template are at hand.
func (s *subject) pods() *scaling.Workload {
	if w := s.Target().Workload; w != nil && w.Template != nil {
		return w
	}
	return nil
}

// skips reports whether w, or any autoscaler of it, skips the rule.
func (p *pass) skips(w *scaling.Workload) bool {
	return p.skipped[w.Object] || listed(p.annotated[w.Object], p.rule)
}
