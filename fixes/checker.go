package fixes

import (
	"cmp"
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/glob"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Checker runs rules over one release. It holds what outlasts one rule.
type Checker struct {
	Settings
	release   *scaling.Release
	overrides map[*scaling.Autoscaler]Override
	// annotated has the rules that each object's own annotation skips.
	annotated map[*scaling.Object][]string
	// dead holds the autoscalers that did nothing as they came.
	dead map[*scaling.Autoscaler]bool
	// refusedFor holds the fields that an autoscaler was found to be refused for.
	refusedFor map[placeKey]bool
	// explained holds what has a named cause, so that its symptom is not reported too.
	explained map[cause]bool
	// Unused names the overrides that match no autoscaler.
	Unused []string
}

// A cause is an autoscaler's error under a rule, or on a metric.
type cause struct {
	autoscaler   *scaling.Autoscaler
	rule, metric string
}

// NewChecker fails on a skip annotation with an unknown rule: to go on would
// make the very repair that it was meant to prevent.
func NewChecker(release *scaling.Release, settings Settings) (*Checker, error) {
	c := &Checker{
		Settings: settings, release: release, annotated: map[*scaling.Object][]string{},
		dead: map[*scaling.Autoscaler]bool{}, refusedFor: map[placeKey]bool{}, explained: map[cause]bool{},
	}
	for _, o := range skippable(release) {
		if names := annotatedSkips(o); len(names) > 0 {
			if err := CheckNames(names); err != nil {
				return nil, o.Annotation(skipAnnotation).Errorf("%w", err)
			}
			c.annotated[o] = names
		}
	}
	c.matchOverrides()
	return c, nil
}

// matchOverrides merges those of each autoscaler; the later one wins.
func (c *Checker) matchOverrides() {
	var globs glob.Set
	for _, o := range c.Overrides {
		globs.Add(o.Name)
	}
	used := make([]bool, len(c.Overrides))
	c.overrides, c.Unused = map[*scaling.Autoscaler]Override{}, nil
	for _, a := range c.release.Autoscalers {
		for _, i := range globs.Matching(cmp.Or(a.Name, a.Target().Name)) {
			merged, o := c.overrides[a], c.Overrides[i]
			merged.Container = cmp.Or(o.Container, merged.Container)
			merged.BareNumber = cmp.Or(o.BareNumber, merged.BareNumber)
			merged.DropReplicas = cmp.Or(o.DropReplicas, merged.DropReplicas)
			merged.Target = cmp.Or(o.Target, merged.Target)
			merged.Skip = append(merged.Skip, o.Skip...)
			c.overrides[a], used[i] = merged, true
		}
	}
	for i, o := range c.Overrides {
		if !used[i] && len(c.release.Autoscalers) > 0 {
			c.Unused = append(c.Unused, o.Name)
		}
	}
}

// Run returns a rule's findings in the release as it now is.
func (c *Checker) Run(rule Rule) []*finding.Finding {
	p := c.newPass(rule.Name)
	rule.run(p)
	for _, f := range p.findings {
		if f.Autoscaler != nil && f.Object == nil {
			placeInAnnotation(f)
		}
		if f.Severity == finding.Error {
			c.explained[cause{autoscaler: f.Autoscaler, rule: rule.Name}] = true
		}
		if c.wouldWake(f) {
			f.Unless(either(f.Remedy.Harm, c.harmOfWaking(f.Autoscaler)))
		}
	}
	return p.findings
}

// wouldWake reports whether a finding is on a field that its autoscaler is refused
// for. A later rule that rewrites the field mends that too, without meaning to.
func (c *Checker) wouldWake(f *finding.Finding) bool {
	if !f.Refused && !c.dead[f.Autoscaler] {
		return false
	}
	key := keyOf(f.At)
	if f.Refused {
		c.refusedFor[key] = true
	}
	return c.refusedFor[key]
}

// Repaired takes note of a rule's findings once their edits are made, and reports whether the rule must run again.
func (c *Checker) Repaired(rule Rule, findings []*finding.Finding) (again bool) {
	if !slices.ContainsFunc(findings, func(f *finding.Finding) bool { return f.Fixed }) {
		return false
	}
	if rule.renames {
		c.release.Refresh()
		c.matchOverrides()
	}
	return rule.repeats
}
