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
		if fields, ok := ownedFields(m); ok && fields["f:spec"]["f:replicas"] != nil {
			owners = append(owners, m)
		}
	}
	return owners
}

// ownedFields decodes the top two levels of the fields that a manager owns.
func ownedFields(m metav1.ManagedFieldsEntry) (fields map[string]map[string]json.RawMessage, ok bool) {
	if m.FieldsV1 == nil {
		return nil, false
	}
	err := json.Unmarshal(m.FieldsV1.GetRawBytes(), &fields)
	return fields, err == nil
}

// WithoutReplicas returns a field manager that no longer owns spec.replicas, and whether it still owns anything.
func WithoutReplicas(m metav1.ManagedFieldsEntry) (_ metav1.ManagedFieldsEntry, ownsMore bool) {
	fields, ok := ownedFields(m)
	if !ok {
		return m, true
	}
	spec := fields["f:spec"]
	delete(spec, "f:replicas")
	// The key "." stands for spec itself.
	isField := func(key string) bool { return key != "." }
	if !slices.ContainsFunc(slices.Collect(maps.Keys(spec)), isField) {
		delete(fields, "f:spec")
	}
	text, _ := json.Marshal(fields) // This cannot fail, since the fields came from JSON.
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

// ReplicasSetBy names a client whose manifest states a running workload's count, as far as the object shows.
func (w *Workload) ReplicasSetBy() string {
	tool := w.Owner().Tool
	isDeployedByHelm := tool == Helm || tool == Flux
	if !isDeployedByHelm && AppliedReplicas(w.Annotation(LastApplied).Str()) != nil {
		return "its last client-side apply"
	}
	var managers []metav1.ManagedFieldsEntry
	text, err := json.Marshal(w.Get("metadata", "managedFields").Any())
	if err != nil || json.Unmarshal(text, &managers) != nil {
		return ""
	}
	owners := ReplicasOwners(managers)
	// After a handover, Helm owns the field until its next apply, though its record no longer states it.
	if slices.ContainsFunc(owners, func(m metav1.ManagedFieldsEntry) bool { return m.Manager == HandoverManager }) {
		return ""
	}
	count, _ := w.Replicas().Int()
	for _, m := range owners {
		if m.Subresource != "" {
			continue
		}
		// Helm 3 does not use server-side apply, so it is recognised by its field manager's name. Any other update may
		// be a person's edit. A count of 1 proves nothing, since whoever creates an object without replicas owns that
		// default.
		isHelm := m.Manager == "helm" || m.Manager == "helm-controller"
		isStatedByHelm := isHelm && count > 1
		if m.Operation == metav1.ManagedFieldsOperationApply || isStatedByHelm {
			return "the field manager " + m.Manager
		}
	}
	return ""
}
