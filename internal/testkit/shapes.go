package testkit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// Workloads returns a release of many workloads, each with the example's faults.
func Workloads(t testing.TB, count int) []byte {
	t.Helper()
	example := string(Read(t, filepath.Join(Root(), "testdata", "example.yaml")))
	return repeated(count, func(i int) string { return strings.ReplaceAll(example, "shop", "shop-"+strconv.Itoa(i)) })
}

func repeated(count int, part func(i int) string) []byte {
	var text []byte
	for i := range count {
		text = append(text, part(i)...)
	}
	return text
}

// A Shape makes a release, and a config file for it, that grow with count.
type Shape func(t testing.TB, count int) (release, config []byte)

// Shapes are the inputs on which a careless rule would take quadratic time.
var Shapes = map[string]Shape{
	"workloads": func(t testing.TB, count int) ([]byte, []byte) {
		return Workloads(t, count), []byte("container: app")
	},
	"one-selector": func(t testing.TB, count int) ([]byte, []byte) {
		return bytes.ReplaceAll(Workloads(t, count), []byte("app: shop-"), []byte("app: shop # ")), nil
	},
	"budgets-on-all": func(t testing.TB, count int) ([]byte, []byte) {
		return append(Workloads(t, count), repeated(count, func(i int) string {
			return fmt.Sprintf("---\napiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: "+
				"all-%d}\nspec: {maxUnavailable: 0, selector: {}}\n", i)
		})...), nil
	},
	"globs": func(t testing.TB, count int) ([]byte, []byte) {
		return Workloads(t, count), append([]byte("autoscalers:\n"), repeated(count, func(i int) string {
			return fmt.Sprintf("- {name: \"*op-%d\", container: app}\n", i)
		})...)
	},
	"one-line-list": func(t testing.TB, count int) ([]byte, []byte) {
		items, err := Objects(Workloads(t, count))
		Must(t, err)
		list, err := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
		Must(t, err)
		return list, nil
	},
	"metrics": func(t testing.TB, count int) ([]byte, []byte) {
		return append(Workloads(t, 1), repeated(4*count, func(i int) string {
			if i%2 == 0 {
				return "    - {type: Resource, resource: {name: memory, " +
					"target: {type: AverageValue, averageValue: 80}}}\n"
			}
			return fmt.Sprintf("    - {type: external, external: {metric: {name: queue-%d}, "+
				"target: {type: Value, value: 3}}}\n", i)
		})...), nil
	},
}
