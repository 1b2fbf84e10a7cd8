package scaling

import (
	"encoding/json"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// HandoverManager is the field manager under which adopt holds a count, until the autoscaler next
// scales and takes it.
const HandoverManager = "hpafix-handover"

// LastApplied is the annotation in which a client-side apply keeps its manifest.
const LastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// ReplicasOwners returns the field managers that own spec.replicas.
func ReplicasOwners(managers []metav1.ManagedFieldsEntry) (owners []metav1.ManagedFieldsEntry) {
	for _, m := range managers {
		var fields map[string]map[string]json.RawMessage
		if m.FieldsV1 != nil && json.Unmarshal(m.FieldsV1.GetRawBytes(), &fields) == nil &&
			fields["f:spec"]["f:replicas"] != nil {
			owners = append(owners, m)
		}
	}
	return owners
}

// WithoutReplicas returns a field manager that no longer owns spec.replicas, and whether it still owns anything.
func WithoutReplicas(m metav1.ManagedFieldsEntry) (_ metav1.ManagedFieldsEntry, ownsMore bool) {
	var fields map[string]map[string]json.RawMessage
	if m.FieldsV1 == nil || json.Unmarshal(m.FieldsV1.GetRawBytes(), &fields) != nil {
		return m, true
	}
	spec := fields["f:spec"]
	delete(spec, "f:replicas")
	// The key "." stands for spec itself.
	isField := func(key string) bool { return key != "." }
	if !slices.ContainsFunc(slices.Collect(maps.Keys(spec)), isField) {
		delete(fields, "f:spec")
	}
	text, _ := json.Marshal(fields) // which has just been read from JSON
	m.FieldsV1 = metav1.NewFieldsV1(string(text))
	return m, len(fields) > 0
}

// AppliedReplicas returns the replicas that the text of LastApplied states, or nil.
func AppliedReplicas(text string) *int64 {
	var applied struct{ Spec struct{ Replicas *int64 } }
	if json.Unmarshal([]byte(text), &applied) != nil {
		return nil
	}
	return applied.Spec.Replicas
}

// ReplicasSetBy names a client whose manifest states a running workload's count, where the object itself tells.
func (w *Workload) ReplicasSetBy() string {
	if AppliedReplicas(w.Annotation(LastApplied).Str()) != nil && w.Owner().Tool != Helm && w.Owner().Tool != Flux {
		return "its last client-side apply"
	}
	var managers []metav1.ManagedFieldsEntry
	if text, err := json.Marshal(w.Get("metadata", "managedFields").Any()); err != nil ||
		json.Unmarshal(text, &managers) != nil {
		return ""
	}
	owners := ReplicasOwners(managers)
	// After a handover, Helm owns the field until its next apply, though its record no longer states it.
	if slices.ContainsFunc(owners, func(m metav1.ManagedFieldsEntry) bool { return m.Manager == HandoverManager }) {
		return ""
	}
	count, _ := w.Replicas().Int()
	for _, m := range owners {
		// Whoever makes an object without a count owns its default of 1. A person's edit is no manifest.
		isHelm3 := (m.Manager == "helm" || m.Manager == "helm-controller") && count > 1
		if m.Subresource == "" && (m.Operation == metav1.ManagedFieldsOperationApply || isHelm3) {
			return "the field manager " + m.Manager
		}
	}
	return ""
}
