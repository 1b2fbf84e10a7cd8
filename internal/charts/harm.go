package charts

import (
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// harmOf returns why a trial's values file is unsafe, as in "would drop ...". It returns "" if the file is safe.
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
		missing := without(s.repairsNeededWith(f), t.fixed)
		if len(missing) == 0 {
			continue
		}
		whole := s.metricOrPolicyOf(f)
		if s.repaired.At(whole).IsSet() {
			return "would not set all of " + describe(s.repaired, s.metricOrPolicyOf(missing[0]))
		}
		return "would remove " + describe(s.before, whole) + ", and no key sets what takes its place"
	}
	return s.checker.harmOf(t.release.File)
}

var identityKey = lazy.Regexp(`^(name|namespace|labels|selector)$|[a-z](Name|Labels|Selector)$`)

// harmOfChanging is harmOf for one field that changes in a way that no repair asks for.
func (s *search) harmOfChanging(t *trial, f compare.Field) string {
	old := s.before[f.Object]
	if old == nil {
		// No repair needs a new workload or autoscaler. Any other new object, such as a PodDisruptionBudget, is
		// allowed, and the file's header lists it.
		if added := t.objects[f.Object]; isScaler(added) || workloadKind().MatchString(added.Kind()) {
			return "would add " + nameOf(added)
		}
		return ""
	}
	if f.IsAmount() && s.wanted[f].IsSet() {
		return "would set " + describe(t.objects, f) + ", and you gave " + s.wanted[f].Text()
	}
	togglesReplicas := isReplicas(f) && s.before.At(f).IsSet() != t.objects.At(f).IsSet()
	isIdentity := slices.ContainsFunc(f.Steps(), identityKey().MatchString)
	isUnaskedScalerField := s.isInScalerSpec(f) && !s.isDefaultOfBehavior(f)
	switch {
	case togglesReplicas, isIdentity, isUnaskedScalerField:
		return "would change " + describe(s.before, s.metricOrPolicyOf(f))
	}
	return ""
}

// isInScalerSpec reports whether a field is in an autoscaler's spec.
func (s *search) isInScalerSpec(f compare.Field) bool {
	return isScaler(s.before[f.Object]) && f.Steps()[0] == "spec"
}

// immutableFields lists, by kind, the fields that the API server lets no upgrade change. Selectors and names are left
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
	if o == nil || s.isRecreated(f.Object) {
		return false
	}
	for _, path := range immutableFields[o.Kind()] {
		if f.Steps().Within(strings.Split(path, ".")) {
			return true
		}
	}
	return o.Get("immutable").Any() == true && f.Steps()[0] != "metadata"
}

// isRecreated reports whether each upgrade creates an object anew: it is a hook, or its name is random.
func (s *search) isRecreated(key string) bool {
	return scaling.IsHook(s.before[key]) || s.isRandom[compare.Field{Object: key}.Child("metadata", "name")]
}

// isDefaultOfBehavior reports whether a field is one that a chart may add to a scaleUp or scaleDown that was asked for.
func (s *search) isDefaultOfBehavior(f compare.Field) bool {
	depth := slices.Index(f.Steps(), "behavior")
	if _, isWanted := s.wanted[f]; isWanted || depth < 0 {
		return false
	}
	// A default must not join a list of policies that the user gave.
	if item, isInList := s.outermostItem(f); isInList && s.repaired.At(item.Parent()).IsSet() {
		return false
	}
	direction := fieldsDownTo(f)[min(depth+1, len(f.Steps())-1)]
	return !s.before.At(f).IsSet() && len(s.wantedWithin(direction)) > 0
}

// repairsNeededWith returns the repairs that must be made together with the repair of f: the rest of its metric,
// policy or lifecycle handler, and, if f is removed, its replacement.
func (s *search) repairsNeededWith(f compare.Field) (fields []compare.Field) {
	for _, part := range fieldsDownTo(f) {
		if slices.Contains(scaling.Handlers, part.Name()) {
			return s.wantedWithin(part)
		}
	}
	around := compare.Field{Object: f.Object}
	if item, isInList := s.outermostItem(f); isInList {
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

// outermostItem returns the outermost list item that contains a field.
func (s *search) outermostItem(f compare.Field) (item compare.Field, isInList bool) {
	for _, at := range fieldsDownTo(f) {
		if s.before.At(at.Parent()).Kind() == manifest.List || s.repaired.At(at.Parent()).Kind() == manifest.List {
			return at, true
		}
	}
	return item, false
}

// metricOrPolicyOf returns the metric or the policy that a field is a part of, or else the field.
func (s *search) metricOrPolicyOf(f compare.Field) compare.Field {
	if item, isInList := s.outermostItem(f); isInList && isScaler(s.before[f.Object]) {
		return item
	}
	return f
}

// fieldsDownTo returns the ancestors of a field, outermost first, and then the field itself.
func fieldsDownTo(f compare.Field) (fields []compare.Field) {
	at := compare.Field{Object: f.Object}
	for _, step := range f.Steps() {
		at = at.Child(step)
		fields = append(fields, at)
	}
	return fields
}

// wantedWithin returns the fields at or below outer that the repairs change.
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
