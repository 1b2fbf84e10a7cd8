package fixes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/glob"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Checker runs rules over one release, for the engine.
type Checker struct {
	Settings
	// UnusedOverrides names the overrides that match no autoscaler.
	UnusedOverrides []string
	// MisspeltSkips has a message for each running object that is not checked because its skip annotation names an
	// unknown rule.
	MisspeltSkips []string

	release *scaling.Release
	log     *finding.Log
	// selected names the rules that the user wants, and needed those that one of them reads.
	selected, needed []string
	overrides        map[*scaling.Autoscaler]Override
	// annotated has the rules that each object's own annotation skips.
	annotated map[*scaling.Object][]string
	overlaid  map[*scaling.Autoscaler]*overlaid
}

// NewChecker returns a Checker for the selected rules. The caller must add each rule's findings to log, where later
// rules read them. A skip annotation with an unknown rule is an error: to go on would make the very repair that the
// annotation was meant to prevent.
func NewChecker(release *scaling.Release, log *finding.Log, settings Settings, selected []Rule) (*Checker, error) {
	c := &Checker{
		Settings: settings,
		release:  release,
		log:      log,
		// These rules run even if they are not selected, so that no repair brings into force a fault that they find.
		needed:    slices.Clone(refusalRules),
		annotated: map[*scaling.Object][]string{},
		overlaid:  map[*scaling.Autoscaler]*overlaid{},
	}
	for _, rule := range selected {
		c.selected = append(c.selected, rule.Name)
		c.needed = append(c.needed, rule.needs...)
	}
	if err := c.readSkipAnnotations(); err != nil {
		return nil, err
	}
	c.matchOverrides()
	return c, nil
}

func (c *Checker) readSkipAnnotations() error {
	for _, o := range skippable(c.release) {
		names := AnnotatedSkips(o.Object)
		if len(names) == 0 {
			continue
		}
		if err := CheckRuleNames(names); err != nil {
			if !c.Running {
				return o.Annotation(skipAnnotation).Errorf("%w", err)
			}
			c.MisspeltSkips = append(c.MisspeltSkips, fmt.Sprintf("%s in %s is not checked: %s: %s.", o, o.Namespace,
				skipAnnotation, strings.TrimRight(err.Error(), "?")))
			names = []string{skipAll}
		}
		c.annotated[o] = names
	}
	return nil
}

// Rules returns the rules of a phase that are selected or needed, in order.
func (c *Checker) Rules(phase finding.Phase) (rules []Rule) {
	for _, r := range All() {
		if r.phase != phase {
			r.run = r.also[phase]
		}
		isWanted := r.In(c.selected) || r.In(c.needed)
		if r.run != nil && isWanted {
			rules = append(rules, r)
		}
	}
	return rules
}

// Refresh takes note of repairs that may have changed an autoscaler's name or target.
func (c *Checker) Refresh() {
	c.release.Refresh()
	c.matchOverrides()
}

// matchOverrides merges the overrides that match each autoscaler. Where two set one option, the later one wins.
func (c *Checker) matchOverrides() {
	var globs glob.Set
	for _, o := range c.Overrides {
		globs.Add(o.Name)
	}
	used := make([]bool, len(c.Overrides))
	c.overrides = map[*scaling.Autoscaler]Override{}
	c.UnusedOverrides = nil
	for _, a := range c.release.Autoscalers {
		for _, i := range globs.Matching(cmp.Or(a.Name, a.Target().Name)) {
			merged := c.overrides[a]
			o := c.Overrides[i]
			merged.Container = cmp.Or(o.Container, merged.Container)
			merged.TargetType = cmp.Or(o.TargetType, merged.TargetType)
			merged.DropReplicas = cmp.Or(o.DropReplicas, merged.DropReplicas)
			merged.Target = cmp.Or(o.Target, merged.Target)
			merged.Skip = append(merged.Skip, o.Skip...)
			c.overrides[a] = merged
			used[i] = true
		}
	}
	for i, o := range c.Overrides {
		if !used[i] && len(c.release.Autoscalers) > 0 {
			c.UnusedOverrides = append(c.UnusedOverrides, o.Name)
		}
	}
}

// Run returns a rule's findings in the release as it now is. Where the user skips a rule that
// another needs, its findings are unreported and have no edits: a skip must not lift a guard.
func (c *Checker) Run(rule Rule) (findings []*finding.Finding) {
	checking, skipping := c.newPasses(rule)
	if rule.In(c.selected) {
		findings = checking.run()
	}
	if rule.In(c.needed) && len(skipping.subjects) > 0 {
		for _, f := range skipping.run() {
			f.Unreported = true
			f.Fix = finding.Fix{}
			findings = append(findings, f)
		}
	}
	for _, f := range findings {
		a := f.Autoscaler
		editsAutoscaler := func(e manifest.Edit) bool { return e.Object == a.Object.Object }
		if a != nil && slices.ContainsFunc(f.Fix.Edits, editsAutoscaler) {
			f.Unless(c.harmOfActivating(a))
		}
	}
	return findings
}
