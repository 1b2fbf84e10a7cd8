package fixes

import (
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

const (
	skipAnnotation = "hpafix/skip"
	skipAll        = "all"
)

// skipsRule reports whether the user has turned a rule off for an autoscaler. The workload's annotation counts too,
// since a chart often offers annotations on only one of the two objects.
func (c *Checker) skipsRule(a *scaling.Autoscaler, rule string) bool {
	if listed(c.overrides[a].Skip, rule) || listed(c.annotated[a.Object], rule) {
		return true
	}
	w := a.Target().Intended()
	return w != nil && listed(c.annotated[w.Object], rule)
}

func listed(names []string, rule string) bool {
	return slices.Contains(names, rule) || NamesAllRules(names)
}

// NamesAllRules reports whether a list of rules holds the word for all of them.
func NamesAllRules(names []string) bool { return slices.Contains(names, skipAll) }

// AnnotatedSkips returns the rules that an object's annotation names. An annotation that is not text skips
// all rules.
func AnnotatedSkips(o *manifest.Object) []string {
	annotation := o.Get("metadata", "annotations", skipAnnotation)
	if annotation.Expect(manifest.String) != nil {
		return []string{skipAll}
	}
	return strings.FieldsFunc(annotation.Str(), func(r rune) bool { return r == ',' || r <= ' ' })
}

// SkipsAll reports whether the user has taken an autoscaler out of every rule.
func (c *Checker) SkipsAll(a *scaling.Autoscaler) bool { return c.skipsRule(a, skipAll) }

// RuleNames returns the names of all rules.
func RuleNames() (names []string) {
	for _, rule := range All() {
		names = append(names, rule.Name)
	}
	return names
}

// CheckRuleNames returns an error unless each name is a rule's, or "all".
func CheckRuleNames(names []string) error {
	for _, name := range names {
		if known := RuleNames(); name != skipAll && !slices.Contains(known, name) {
			return manifest.Unknown("rule", name, known)
		}
	}
	return nil
}

func skippable(release *scaling.Release) []*scaling.Object {
	var objects []*scaling.Object
	for _, a := range release.Autoscalers {
		objects = append(objects, a.Object)
	}
	for _, w := range release.Workloads {
		objects = append(objects, w.Object)
	}
	return objects
}

// In reports whether a list of names, which may hold "all", has the rule.
func (r Rule) In(names []string) bool { return listed(names, r.Name) }
