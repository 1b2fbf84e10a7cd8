package schema

import (
	"slices"
	"strings"
	"testing"
)

// A new field of upstream's is known at once, but someone must decide whether its values need a rule.
func TestEveryFieldOfTheHPAHasBeenConsidered(t *testing.T) {
	considered := strings.Fields(
		`apiVersion averageUtilization averageValue behavior container containerResource describedObject
		external key kind matchExpressions matchLabels maxReplicas metric metrics minReplicas name object operator
		periodSeconds pods policies resource scaleDown scaleTargetRef scaleUp selectPolicy selector
		stabilizationWindowSeconds target tolerance type value values`)
	var names []string
	paths := HPA().Get("spec").Paths("")
	for _, path := range paths {
		names = append(names, path[strings.LastIndex(path, ".")+1:])
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if !slices.Equal(names, considered) || len(paths) != 86 {
		t.Errorf("upstream has %d fields, with the names %v", len(paths), names)
	}
}
