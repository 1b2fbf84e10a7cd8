package manifest

import (
	"fmt"
	"math"
	"slices"

	k8syaml "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"
)

// decodeAsKubernetes uses the parser inside sigs.k8s.io/yaml, which is how
// Helm and kubectl read manifests. It shares no code with the one that gives
// this package its nodes.
func decodeAsKubernetes(body []byte) (value any, err error) {
	err = k8syaml.Unmarshal(asYAML(body), &value)
	return value, err
}

// means reports whether Kubernetes reads body as exactly tree.
func means(body []byte, tree *yaml.Node) bool {
	value, err := decodeAsKubernetes(body)
	return err == nil && equal(value, decode(tree))
}

// equal compares as JSON, which is what Kubernetes makes of YAML next. A value
// that has no JSON equals nothing.
func equal(theirs, ours any) bool {
	switch theirs := theirs.(type) {
	case map[any]any:
		m, ok := ours.(map[string]any)
		for key, value := range theirs {
			name, isString := key.(string)
			if !isString {
				name = fmt.Sprint(key)
			}
			if own, found := m[name]; key == nil || !found || !equal(value, own) {
				return false
			}
			// So that 1 and "1" cannot both match one key.
			delete(m, name)
		}
		return ok && len(m) == 0
	case []any:
		list, ok := ours.([]any)
		return ok && slices.EqualFunc(theirs, list, equal)
	case float64:
		return !math.IsInf(theirs, 0) && normalize(theirs) == ours
	}
	return normalize(theirs) == ours
}
