//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// slipsIn returns the object with every single slip that a template could make, by description.
func slipsIn(object any) map[string]any {
	slips := map[string]any{}
	var visit func(value, parent any, path []string)
	visit = func(value, parent any, path []string) {
		for step, inner := range children(value) {
			visit(inner, value, slices.Concat(path, []string{step}))
		}
		if len(path) == 0 {
			return
		}
		try := func(what, op string, argument any) any {
			slip := Edited(runtime.DeepCopyJSONValue(object), op, path, argument)
			slips[fmt.Sprintf("%s: %s", strings.Join(path, "."), what)] = slip
			return slip
		}
		try("deleted", "delete", nil)
		for _, other := range otherValues(value) {
			try(fmt.Sprintf("set to %#v", other), "set", other)
		}
		siblings, inMap := parent.(map[string]any)
		if !inMap {
			return
		}
		key, info := path[len(path)-1], path[:len(path)-1]
		for _, spelling := range []string{
			key + "s", key[:len(key)-1], strings.ToUpper(key[:1]) + key[1:], strings.ToLower(key), "zzz",
		} {
			if spelling != key {
				try("spelt "+spelling, "rename", spelling)
			}
		}
		for _, place := range otherPlaces(info, siblings, key) {
			if to := slices.Concat(place, []string{key}); At(object, strings.Join(to, ".")) == nil {
				Edited(try("moved to "+strings.Join(to, "."), "delete", nil), "set", to, value)
			}
		}
	}
	visit(object, nil, nil)
	return slips
}

func children(value any) map[string]any {
	inner, _ := value.(map[string]any)
	if list, ok := value.([]any); ok {
		inner = map[string]any{}
		for i, item := range list {
			inner[strconv.Itoa(i)] = item
		}
	}
	return maps.Clone(inner)
}

// otherValues are the value quoted, unquoted, recased, out of range, and of every other type.
func otherValues(value any) []any {
	others := []any{nil, map[string]any{}, []any{}, []any{"text"}, map[string]any{"some": "text"}, "text", "", 7, true}
	switch value := value.(type) {
	case int64:
		return append(others, fmt.Sprint(value), fmt.Sprint(value, "%"), 0, -1, 0.5, 1801, 3601, 1<<31)
	case bool:
		return append(others, fmt.Sprint(value))
	case string:
		if number, err := strconv.ParseFloat(value, 64); err == nil {
			others = append(others, number, "0", "-1", value+"%")
		}
		return append(others, strings.ToLower(value), strings.ToUpper(value), value+"s", "a/b", "a b",
			strings.Repeat("a", 64))
	}
	return others
}

// otherPlaces are the maps that a key lands in at one level less of indent, or one more.
func otherPlaces(info []string, siblings map[string]any, key string) (places [][]string) {
	if len(info) > 0 {
		outer := info[:len(info)-1]
		if _, err := strconv.Atoi(info[len(info)-1]); err == nil {
			outer = outer[:len(outer)-1]
		}
		places = append(places, slices.Clone(outer))
	}
	for name, sibling := range siblings {
		if _, isMap := sibling.(map[string]any); isMap && name != key {
			places = append(places, slices.Concat(info, []string{name}))
		}
	}
	return places
}
