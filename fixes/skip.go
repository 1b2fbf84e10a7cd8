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

func (s subject) skipList() []string {
	names := slices.Concat(s.override.Skip, annotatedSkips(s.Object))
	if w := s.target.Intended(); w != nil {
		names = append(names, annotatedSkips(w.Object)...)
	}
	return names
}

func skips(names []string, rule string) bool {
	return slices.Contains(names, rule) || slices.Contains(names, skipAll)
}

// annotatedSkips takes an annotation that is not text as a wish to be left alone.
func annotatedSkips(o *scaling.Object) []string {
	annotation := o.Annotation(skipAnnotation)
	if annotation.Expect(manifest.String) != nil {
		return []string{skipAll}
	}
	return strings.FieldsFunc(annotation.Str(), func(r rune) bool { return r == ',' || r <= ' ' })
}

// SkipsAll reports whether the user has taken an autoscaler out of every rule.
func (s Settings) SkipsAll(a *scaling.Autoscaler) bool {
	return slices.Contains(subject{Autoscaler: a, target: a.Target(), override: s.overrideFor(a)}.skipList(), skipAll)
}

func ruleNames() []string {
	var names []string
	for _, rule := range All() {
		names = append(names, rule.Name)
	}
	return names
}

// CheckNames returns an error unless each name is a rule's, or "all".
func CheckNames(names []string) error {
	for _, name := range names {
		if known := ruleNames(); name != skipAll && !slices.Contains(known, name) {
			return manifest.Unknown("rule", name, known)
		}
	}
	return nil
}

// CheckAnnotations returns an error for a skip annotation with an unknown rule:
// to go on would make the very repair that it was meant to prevent.
func CheckAnnotations(release *scaling.Release) error {
	for _, o := range skippable(release) {
		if err := CheckNames(annotatedSkips(o)); err != nil {
			return o.Annotation(skipAnnotation).Errorf("%w", err)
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
func (r Rule) In(names []string) bool { return skips(names, r.Name) }
