package manifest

import (
	"fmt"
	"math"
	"slices"

	k8syaml "go.yaml.in/yaml/v2"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// decodeAsKubernetes uses the parser inside sigs.k8s.io/yaml, which is how
// Helm and kubectl read manifests. It shares no code with the one that gives
// this package its nodes.
func decodeAsKubernetes(body []byte) (value any, err error) {
	err = k8syaml.Unmarshal(asYAML(body), &value)
	return value, err
}

// kubernetesReadsAs reports whether Kubernetes reads body as exactly tree.
func kubernetesReadsAs(body []byte, tree *yaml.Node) bool {
	value, err := decodeAsKubernetes(body)
	return err == nil && equal(value, tree)
}

// equal compares a value from Kubernetes' parser with one of our nodes. It compares them as JSON, to which
// Kubernetes converts YAML, so a value that JSON cannot hold equals nothing. It modifies theirs.
func equal(theirs any, ours *yaml.Node) bool {
	ours = resolve(ours)
	switch theirs := theirs.(type) {
	case map[any]any:
		return ours.Kind == yaml.MappingNode && equalEntries(theirs, ours)
	case []any:
		return ours.Kind == yaml.SequenceNode && slices.EqualFunc(theirs, ours.Content, equal)
	case string:
		if isString(ours) {
			return theirs == ours.Value
		}
	case float64:
		if math.IsInf(theirs, 0) {
			return false
		}
	}
	return ours.Kind == yaml.ScalarNode && normalize(theirs) == decodeScalar(ours)
}

// keysAsJSON makes every key a string. It fails on null, and where 1 and "1" are both keys.
func keysAsJSON(m map[any]any) bool {
	for key, value := range m {
		if _, isString := key.(string); isString {
			continue
		}
		name := fmt.Sprint(key)
		if _, taken := m[name]; taken || key == nil {
			return false
		}
		delete(m, key)
		m[name] = value
	}
	return true
}

func equalEntries(theirs map[any]any, ours *yaml.Node) bool {
	if !keysAsJSON(theirs) {
		return false
	}
	inForce := entriesInForce(ours)
	return len(theirs) == len(inForce) && !slices.ContainsFunc(inForce, func(e entry) bool {
		value, found := theirs[keyName(e.key)]
		return !found || !equal(value, e.value)
	})
}
