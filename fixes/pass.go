package fixes

import (
	"fmt"
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A pass is one run of one rule over a release. No edit is applied until the pass is over, so all that the rule reads
// stays true. The edits of one finding must therefore not move a field that the edits of another refer to.
type pass struct {
	*Checker
	// subjects are the autoscalers to check.
	subjects []*subject

	rule Rule
	// skipped holds the workloads of the autoscalers that skip the rule.
	skipped  map[*scaling.Object]bool
	findings []*finding.Finding
	indexed  *scaling.Index
}

// A subject is an autoscaler that a pass checks.
type subject struct {
	*scaling.Autoscaler
	pass *pass
	// These cache the results of contradictsItself and severityOfUnreachable, which look at every metric.
	contradiction, canScaleUp *bool
}

// newPasses divides the autoscalers into those that a rule checks and those that skip it.
func (c *Checker) newPasses(rule Rule) (checking, skipping *pass) {
	checking = &pass{Checker: c, rule: rule, skipped: map[*scaling.Object]bool{}}
	skipping = &pass{Checker: c, rule: rule}
	isSelected := rule.In(c.selected)
	subjects := make([]subject, len(c.release.Autoscalers))
	for i, a := range c.release.Autoscalers {
		p := checking
		if !isSelected || c.skipsRule(a, rule.Name) {
			p = skipping
			if w := a.Target().Intended(); w != nil {
				checking.skipped[w.Object] = true
			}
		}
		subjects[i] = subject{Autoscaler: a, pass: p}
		p.subjects = append(p.subjects, &subjects[i])
	}
	return checking, skipping
}

func (p *pass) run() []*finding.Finding {
	p.rule.run(p)
	for _, f := range p.findings {
		if f.Autoscaler != nil && f.Object == nil {
			placeInAnnotation(f)
		}
	}
	return p.findings
}

func (p *pass) subject(a *scaling.Autoscaler) *subject { return &subject{Autoscaler: a, pass: p} }

// override returns the autoscaler's own settings.
func (s *subject) override() Override { return s.pass.overrides[s.Autoscaler] }

func (p *pass) index() *scaling.Index {
	if p.indexed == nil {
		p.indexed = p.release.Index()
	}
	return p.indexed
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
	f := &finding.Finding{
		Rule: p.rule.Name, Kind: p.rule.kind, Severity: level, At: at, Object: p.release.Object(at.Object()),
		Problem: finding.Textf(format, args...),
	}
	p.findings = append(p.findings, f)
	return f
}

func (s *subject) report(level finding.Severity, at manifest.Value, format string, args ...any) *finding.Finding {
	// KEDA overwrites the HPA that it made, so the fault is the ScaledObject's.
	hpa := s.HPA()
	hasSeparateHPA := hpa != nil && hpa != s.Autoscaler
	if hasSeparateHPA && at.Object() == hpa.Object.Object {
		at = s.MetricList()
	}
	f := s.pass.report(level, at, format, args...)
	f.Autoscaler = s.Autoscaler
	return f
}

// reportOn is report for a fault of one metric.
func (s *subject) reportOn(
	m scaling.Metric, level finding.Severity, at manifest.Value, format string, args ...any,
) *finding.Finding {
	f := s.report(level, at, format, args...)
	if m.IsCPUOrMemory() {
		f.Resource = finding.Resource(m.Name)
	}
	return f
}

// refuse reports a fault for which the API server or KEDA refuses the object that has it.
func (s *subject) refuse(at manifest.Value, format string, args ...any) *finding.Finding {
	f := s.report(finding.Error, at, format, args...)
	if f.Object == nil || f.Object == s.Object {
		f.Refusal = finding.Certain
		f.Inactive = true
	}
	return f
}

// refuseForVersion is refuse for a fault that only some versions of Kubernetes have.
func (s *subject) refuseForVersion(at manifest.Value, format string, args ...any) *finding.Finding {
	f := s.refuse(at, format, args...)
	if s.pass.Version.Assumed {
		f.Refusal = finding.Possible
	}
	return f
}

// reportUnknown reports a field that the autoscaler's API version does not have.
func (s *subject) reportUnknown(at manifest.Value, format string, args ...any) *finding.Finding {
	f := s.report(finding.Error, at, format, args...)
	f.Refusal = finding.IfStrict
	return f
}

// unrepaired returns the autoscaler's unrepaired findings under the rules that this rule needs.
func (s *subject) unrepaired() []*finding.Finding {
	return slices.DeleteFunc(slices.Clone(s.pass.log.Of(s.Autoscaler)), func(f *finding.Finding) bool {
		return f.Fixed || !slices.Contains(s.pass.rule.needs, f.Rule)
	})
}

// hasError reports whether one of the given rules has shown the user an error in the autoscaler. The rule that asks
// must list those rules in its needs.
func (s *subject) hasError(rules ...string) bool {
	for _, name := range rules {
		if !slices.Contains(s.pass.rule.needs, name) {
			panic(fmt.Sprintf("rule %s does not declare that it needs %s", s.pass.rule.Name, name))
		}
	}
	return slices.ContainsFunc(s.pass.log.Of(s.Autoscaler), func(f *finding.Finding) bool {
		isReportedError := f.Severity == finding.Error && !f.Unreported
		return isReportedError && slices.Contains(rules, f.Rule)
	})
}

// pods returns the target workload, or nil unless both it and its pod template are in the input.
func (s *subject) pods() *scaling.Workload {
	if w := s.Target().Workload; w != nil && w.Template != nil {
		return w
	}
	return nil
}

// skips reports whether w, or any autoscaler of it, skips the rule.
func (p *pass) skips(w *scaling.Workload) bool {
	return p.skipped[w.Object] || listed(p.annotated[w.Object], p.rule.Name)
}
