package cli_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/hpafix/hpafix/internal/testkit"
)

const shopWorkload = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop},
  spec: {template: {spec: {containers: [{name: app, resources: {requests: {cpu: 100m}}}]}}}}
`

const shopHPA = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: shop},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}, maxReplicas: 5}}
`

func TestEachExampleOfTheTuningPageTakesEffect(t *testing.T) {
	page := Read(t, filepath.Join(Root(), "docs", "tuning.md"))
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1)
	if len(examples) == 0 {
		t.Fatal("the page has no example")
	}
	for _, match := range examples {
		example := match[1]
		stated, err := Decode(example)
		Must(t, err)
		flag := "--overlay"
		input := shopWorkload + "---\n" + shopHPA
		if At(stated, "spec.scaleTargetRef") != nil {
			flag = "--add"
			input = shopWorkload
		}
		cmd := exec.Command("hpafix", "--fail-on=warning", flag, Write(t, t.TempDir(), "tuning.yaml", example))
		cmd.Stdin = strings.NewReader(input)
		output, err := cmd.Output()
		Must(t, err)
		objects, err := Objects(output)
		Must(t, err)
		if !holds(Find(objects, ID(stated)), stated) {
			t.Errorf("the example\n%s\ngives\n%s", example, output)
		}
	}
}

// holds reports whether a value has all that a partial one states.
func holds(value, partial any) bool {
	switch partial := partial.(type) {
	case map[string]any:
		fields, _ := value.(map[string]any)
		for key, inner := range partial {
			if !holds(fields[key], inner) {
				return false
			}
		}
		return true
	case []any:
		items, _ := value.([]any)
		for i, inner := range partial {
			if i >= len(items) || !holds(items[i], inner) {
				return false
			}
		}
		return true
	}
	return value == partial
}
