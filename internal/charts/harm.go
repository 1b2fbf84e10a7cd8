package charts

import (
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// harmOf says what rules a file out, as the end of a sentence about it. It returns "" if nothing does.
func (s *search) harmOf(t *trial) string {
	for _, f := range slices.Concat(t.sideEffects, t.dropped) {
		if harm := s.harmOfChanging(t, f); harm != "" {
			return harm
		}
	}
	if i := slices.IndexFunc(t.sideEffects, s.isImmutable); i >= 0 {
		return "would make the upgrade fail at the immutable " + describe(t.objects, t.sideEffects[i])
	}
	if len(t.dropped) > 0 {
		return "would drop " + describe(s.before, t.dropped[0])
	}
	for _, f := range t.fixed {
		missing := without(s.belongWith(f), t.fixed)
		switch {
		case len(missing) == 0:
		case s.repaired.At(s.wholeOf(f)).IsSet():
			return "would not set all of " + describe(s.repaired, s.wholeOf(missing[0]))
		default:
			return "would remove " + describe(s.before, s.wholeOf(f)) + ", and no key sets what takes its place"
		}
	}
	return s.judge.harmOf(t.release.File)
}

var identifies = lazy.Regexp(`^(name|namespace|labels|selector)$|[a-z](Name|Labels|Selector)$`)

// harmOfChanging is harmOf for one field that changes in a way that no repair asks for.
func (s *search) harmOfChanging(t *trial, f compare.Field) string {
	old := s.before[f.Object]
	if old == nil {
		// A new object, such as a disruption budget, is listed in the header. No repair needs new pods.
		if added := t.objects[f.Object]; isScaler(added) || workloadKind().MatchString(added.Kind()) {
			return "would add " + nameOf(added)
		}
		return ""
	}
	if f.IsAmount() && s.wanted[f].IsSet() {
		return "would set " + describe(t.objects, f) + ", and you gave " + s.wanted[f].Text()
	}
	togglesReplicas := isReplicas(f) && s.before.At(f).IsSet() != t.objects.At(f).IsSet()
	isIdentity := slices.ContainsFunc(f.Steps(), identifies().MatchString)
	isUnaskedSetting := s.isSetting(f) && !s.isDefaultOfBehavior(f)
	switch {
	case togglesReplicas, isIdentity, isUnaskedSetting:
		return "would change " + describe(s.before, s.wholeOf(f))
	}
	return ""
}

// isSetting reports whether a field is in an autoscaler's spec.
func (s *search) isSetting(f compare.Field) bool {
	return isScaler(s.before[f.Object]) && f.Steps()[0] == "spec"
}

// immutableFields has, by kind, the fields that the API server lets no upgrade change. Selectors and names are left
// out, since no file may change those anyway.
var immutableFields = map[string][]string{
	"Job":                   {"spec.template", "spec.completions", "spec.completionMode", "spec.podFailurePolicy"},
	"Pod":                   {"spec"},
	"Secret":                {"type"},
	"Service":               {"spec.clusterIP", "spec.clusterIPs", "spec.loadBalancerClass"},
	"StatefulSet":           {"spec.volumeClaimTemplates", "spec.podManagementPolicy"},
	"PersistentVolumeClaim": {"spec.accessModes", "spec.volumeMode", "spec.dataSource", "spec.dataSourceRef"},
	"StorageClass":          {"provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"},
	"PriorityClass":         {"value", "preemptionPolicy"},
	"RoleBinding":           {"roleRef"},
	"ClusterRoleBinding":    {"roleRef"},
}

// isImmutable reports whether the API server refuses an upgrade that changes a field.
func (s *search) isImmutable(f compare.Field) bool {
	o := s.before[f.Object]
	if o == nil || s.isMadeAfresh(f.Object) {
		return false
	}
	for _, path := range immutableFields[o.Kind()] {
		if f.Steps().Within(strings.Split(path, ".")) {
			return true
		}
	}
	return o.Get("immutable").Any() == true && f.Steps()[0] != "metadata"
}

// isMadeAfresh reports whether each upgrade creates an object anew: it is a hook, or its name is random.
func (s *search) isMadeAfresh(key string) bool {
	return scaling.IsHook(s.before[key]) || s.isRandom[compare.Field{Object: key}.Child("metadata", "name")]
}

// isDefaultOfBehavior reports whether a field is one that a chart may add to a scaleUp or scaleDown that was asked for.
func (s *search) isDefaultOfBehavior(f compare.Field) bool {
	depth := slices.Index(f.Steps(), "behavior")
	if _, isWanted := s.wanted[f]; isWanted || depth < 0 {
		return false
	}
	// A default must not join a list of policies that the user gave.
	if item, isInList := s.itemOf(f); isInList && s.repaired.At(item.Parent()).IsSet() {
		return false
	}
	direction := lineage(f)[min(depth+1, len(f.Steps())-1)]
	return !s.before.At(f).IsSet() && len(s.wantedWithin(direction)) > 0
}

// belongWith returns the repairs that must be made together with that of f: the rest of its metric, policy or
// lifecycle handler, and, if f is removed, its replacement.
func (s *search) belongWith(f compare.Field) (fields []compare.Field) {
	for _, part := range lineage(f) {
		if slices.Contains(scaling.Handlers, part.Name()) {
			return s.wantedWithin(part)
		}
	}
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
