package charts

import (
	"bytes"
	"slices"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

// harmOf says what rules a file out, as the end of a sentence about it. It returns "" if nothing does.
func (s *search) harmOf(t *trial) string {
	for _, f := range slices.Concat(t.besides, t.dropped) {
		if s.mustStay(t, f) {
			return "would change " + describe(s.holder(t, f), s.wholeOf(f))
		}
	}
	if i := slices.IndexFunc(t.besides, s.isImmutable); i >= 0 {
		return "would make the upgrade fail at the immutable " + describe(t.objects, t.besides[i])
	}
	if len(t.dropped) > 0 {
		return "would drop " + describe(s.before, t.dropped[0])
	}
	for _, f := range t.met {
		if missing := without(s.belongWith(f), t.met); len(missing) > 0 {
			return "would be half a repair, without " + describe(s.repaired, s.wholeOf(missing[0]))
		}
	}
	return s.judge.harmOf(t.release.File)
}

// holder returns a revision that has a field's object.
func (s *search) holder(t *trial, f compare.Field) compare.Revision {
	if s.before[f.Object] == nil {
		return t.objects
	}
	return s.before
}

var identifies = lazy.Regexp(`^(name|namespace|labels|selector)$|[a-z](Name|Labels|Selector)$`)

// mustStay reports whether a field is one that no file may change unless a repair asks for it.
func (s *search) mustStay(t *trial, f compare.Field) bool {
	old := s.before[f.Object]
	if old == nil {
		// A new object, such as a disruption budget, is listed in the header. No repair needs new pods.
		kind := t.objects[f.Object].Kind()
		return scalerKind().MatchString(kind) || workloadKind().MatchString(kind)
	}
	if isReplicas(f) {
		return s.before.At(f).IsSet() != t.objects.At(f).IsSet()
	}
	if slices.ContainsFunc(f.Steps(), identifies().MatchString) {
		return true
	}
	if !isScaler(old) || f.Steps()[0] != "spec" {
		return false
	}
	return !s.isDefaultOfBehavior(f)
}

// isImmutable reports whether the API server refuses an upgrade that changes a field.
func (s *search) isImmutable(f compare.Field) bool {
	o := s.before[f.Object]
	if o == nil || s.isMadeAfresh(f.Object) {
		return false
	}
	switch o.Kind() {
	case "Job":
		return f.Steps().Within(manifest.Path{"spec", "template"})
	case "Pod":
		return f.Steps()[0] == "spec"
	case "StatefulSet":
		return f.Steps().Within(manifest.Path{"spec", "volumeClaimTemplates"})
	}
	return o.Get("immutable").Any() == true && f.Steps()[0] != "metadata"
}

var firstRevision = lazy.Regexp(`[-.](r|rev)?1($|[-.])`)

// isMadeAfresh reports whether each upgrade creates an object anew: it is a hook, or its name changes.
func (s *search) isMadeAfresh(key string) bool {
	o := s.before[key]
	if scaling.IsHook(o) || s.isRandom[compare.Field{Object: key}.Child("metadata", "name")] {
		return true
	}
	if !firstRevision().MatchString(o.Get("metadata", "name").Text()) {
		return false
	}
	return slices.ContainsFunc(sizing.ChartFiles(s.loaded), func(f *chart.File) bool {
		return bytes.Contains(f.Data, []byte(".Release.Revision"))
	})
}

// isDefaultOfBehavior reports whether a field is one that a chart may add to a behavior that was asked for.
func (s *search) isDefaultOfBehavior(f compare.Field) bool {
	depth := slices.Index(f.Steps(), "behavior")
	if _, isWanted := s.wanted[f]; isWanted || depth < 0 {
		return false
	}
	// A default must not join a list of policies that the user gave.
	if item, isInList := s.itemOf(f); isInList && s.repaired.At(item.Parent()).IsSet() {
		return false
	}
	behavior := compare.Field{Object: f.Object}.Child(f.Steps()[:depth+1]...)
	return !s.before.At(f).IsSet() && len(s.wantedWithin(behavior)) > 0
}

// belongWith returns the repairs without which that of one field is wrong. A metric or a policy changes whole or
// not at all, and nothing goes before what takes its place is there.
func (s *search) belongWith(f compare.Field) (fields []compare.Field) {
	around := compare.Field{Object: f.Object}
	if item, isInList := s.itemOf(f); isInList {
		around = item.Parent()
		if isScaler(s.before[f.Object]) {
			fields = s.wantedWithin(item)
		}
	}
	if s.wanted[f].IsSet() {
		return fields
	}
	for _, other := range s.wantedWithin(around) {
		if !s.before.At(other).IsSet() {
			fields = append(fields, other)
		}
	}
	return fields
}

// itemOf returns the outermost item of a list that holds a field.
func (s *search) itemOf(f compare.Field) (item compare.Field, isInList bool) {
	for _, at := range lineage(f) {
		if s.before.At(at.Parent()).Kind() == manifest.List || s.repaired.At(at.Parent()).Kind() == manifest.List {
			return at, true
		}
	}
	return item, false
}

// wholeOf returns the metric or the policy that a field is a part of, or else the field.
func (s *search) wholeOf(f compare.Field) compare.Field {
	if item, isInList := s.itemOf(f); isInList && isScaler(s.before[f.Object]) {
		return item
	}
	return f
}

// lineage returns the fields on the way to one, from the top of its object down to itself.
func lineage(f compare.Field) (fields []compare.Field) {
	at := compare.Field{Object: f.Object}
	for _, step := range f.Steps() {
		at = at.Child(step)
		fields = append(fields, at)
	}
	return fields
}

func (s *search) wantedWithin(outer compare.Field) []compare.Field {
	inside := map[compare.Field]bool{}
	for f := range s.wanted {
		if f.Within(outer) {
			inside[f] = true
		}
	}
	return sortedFields(inside)
}

func isScaler(o *manifest.Object) bool { return o != nil && scalerKind().MatchString(o.Kind()) }

func isReplicas(f compare.Field) bool {
	return slices.Equal(f.Steps(), manifest.Path{"spec", "replicas"})
}
