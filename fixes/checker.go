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
	// Unused names the overrides that match no autoscaler.
	Unused []string
	// Misspelt has a sentence for each running object that is skipped whole, for a skip annotation with an
	// unknown rule.
	Misspelt []string

	release *scaling.Release
	log     *finding.Log
	// selected names the rules that the user wants, and needed those that one of them reads.
	selected, needed []string
	overrides        map[*scaling.Autoscaler]Override
	// annotated has the rules that each object's own annotation skips.
	annotated map[*scaling.Object][]string
	overlaid  map[*scaling.Autoscaler]*overlaid
}

// NewChecker takes the log to which the caller adds what each rule finds. It fails on a skip
// annotation with an unknown rule: to go on would make the very repair that it was meant to prevent.
func NewChecker(release *scaling.Release, log *finding.Log, settings Settings, selected []Rule) (*Checker, error) {
	c := &Checker{Settings: settings, release: release, log: log, annotated: map[*scaling.Object][]string{}}
	// Whichever rules the user chooses, a repair must not bring a fault into force that these would find.
	c.needed, c.overlaid = slices.Clone(findRefusals), map[*scaling.Autoscaler]*overlaid{}
	for _, rule := range selected {
		c.selected, c.needed = append(c.selected, rule.Name), append(c.needed, rule.needs...)
	}
	for _, o := range skippable(release) {
		if names := AnnotatedSkips(o.Object); len(names) > 0 {
			if err := CheckNames(names); err != nil && settings.Running {
				c.Misspelt = append(c.Misspelt,
					fmt.Sprintf("%s in %s is not checked: %s: %s.", o, o.Namespace, skipAnnotation,
						strings.TrimRight(err.Error(), "?")))
				names = []string{skipAll}
			} else if err != nil {
				return nil, o.Annotation(skipAnnotation).Errorf("%w", err)
			}
			c.annotated[o] = names
		}
	}
	c.matchOverrides()
	return c, nil
}

// Rules returns those of a phase that are selected or needed, in order.
func (c *Checker) Rules(phase finding.Phase) (rules []Rule) {
	for _, r := range All() {
		if r.phase != phase {
			r.run = r.also[phase]
		}
		if r.run != nil && (r.In(c.selected) || r.In(c.needed)) {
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
			merged.TargetType = cmp.Or(o.TargetType, merged.TargetType)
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

// Run returns a rule's findings in the release as it now is. Where the user skips a rule that
// another needs, its findings are unreported and have no edits: a skip must not lift a guard.
func (c *Checker) Run(rule Rule) (findings []*finding.Finding) {
	heeding, skipping := c.newPasses(rule)
	if rule.In(c.selected) {
		findings = heeding.run()
	}
	if rule.In(c.needed) && len(skipping.subjects) > 0 {
		for _, f := range skipping.run() {
			f.Unreported, f.Fix = true, finding.Fix{}
			findings = append(findings, f)
		}
	}
	for _, f := range findings {
		if a := f.Autoscaler; a != nil &&
			slices.ContainsFunc(f.Fix.Edits, func(e manifest.Edit) bool { return e.Object == a.Object.Object }) {
			f.Unless(c.harmOfActivating(a))
		}
	}
	return findings
}
