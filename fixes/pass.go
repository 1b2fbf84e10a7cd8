package fixes

import (
	"cmp"
	"fmt"
	"path"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A pass is one rule's look at a release.
type pass struct {
	Settings
	release *scaling.Release
	// subjects are the autoscalers that do not skip the rule.
	subjects []subject

	rule     string
	spared   map[*scaling.Object]bool // the workloads of those that do
	findings []*Finding
}

// A subject is an autoscaler under a rule, with its target and its own settings.
type subject struct {
	*scaling.Autoscaler
	target   scaling.Target
	override Override
	pass     *pass
}

func newPass(rule string, release *scaling.Release, settings Settings) *pass {
	p := &pass{Settings: settings, release: release, rule: rule, spared: map[*scaling.Object]bool{}}
	for _, a := range release.Autoscalers {
		s := subject{a, a.Target(), settings.overrideFor(a), p}
		w := s.target.Intended()
		switch {
		case !skips(s.skipList(), rule):
			p.subjects = append(p.subjects, s)
		case w != nil:
			p.spared[w.Object] = true
		}
	}
	return p
}

// eachAutoscaler makes a rule of a check on one autoscaler.
func eachAutoscaler(check func(subject)) func(*pass) {
	return func(p *pass) {
		for _, s := range p.subjects {
			check(s)
		}
	}
}

func (p *pass) report(level severity, at manifest.Value, format string, args ...any) *Finding {
	f := &Finding{Severity: level, At: at, Problem: fmt.Sprintf(format, args...)}
	p.findings = append(p.findings, f)
	return f
}

func (s subject) report(level severity, at manifest.Value, format string, args ...any) *Finding {
	f := s.pass.report(level, at, format, args...)
	f.Autoscaler = s.Autoscaler
	return f
}

// pods returns the target, if it and its pod template are at hand.
func (s subject) pods() *scaling.Workload {
	if w := s.target.Workload; w != nil && w.Template != nil {
		return w
	}
	return nil
}

// spares reports whether w, or any autoscaler of it, skips the rule.
func (p *pass) spares(w *scaling.Workload) bool {
	return p.spared[w.Object] || skips(annotatedSkips(w.Object), p.rule)
}

// overrideFor merges the overrides that match; the later one wins.
func (s Settings) overrideFor(a *scaling.Autoscaler) Override {
	var merged Override
	for _, o := range s.Overrides {
		if matches, _ := path.Match(o.Name, a.Name); matches {
			merged.Container = cmp.Or(o.Container, merged.Container)
			merged.BareNumber = cmp.Or(o.BareNumber, merged.BareNumber)
			merged.Skip = append(merged.Skip, o.Skip...)
		}
	}
	return merged
}
