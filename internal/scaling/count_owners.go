package scaling

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// CountOwners returns the field managers that own spec.replicas.
func CountOwners(managers []metav1.ManagedFieldsEntry) (owners []metav1.ManagedFieldsEntry) {
	for _, m := range managers {
		var fields map[string]map[string]json.RawMessage
		if m.FieldsV1 != nil && json.Unmarshal(m.FieldsV1.GetRawBytes(), &fields) == nil &&
			fields["f:spec"]["f:replicas"] != nil {
			owners = append(owners, m)
		}
	}
	return owners
}
