package charts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// An amountKey is a value that may hold one amount.
type amountKey struct {
	path manifest.Path
	// block is the part of the path that stands for a container's resources, or nil for a key on its own.
	block manifest.Path
	// behind has the switches that the template's conditions ask for.
	behind []manifest.Path
	// resource is set for a key on its own, if the template says which it is.
	resource string
}

// writtenKeys returns the keys that some templates write under resources, whatever they are called.
func writtenKeys(merged values, uses []guarded[use], amounts []manifest.Path) (keys []amountKey) {
	for _, u := range uses {
		var own []amountKey
		switch name, path := u.it.key, u.it.path; name {
		case "resources":
			own = keysIn(merged, []manifest.Path{path}, amounts)
		case string(scaling.Requests), string(scaling.Limits):
			for _, amount := range amounts {
				if amount[0] == name && merged.takesMap(path) {
					own = append(own, amountKey{path: child(path, amount[1])})
				}
			}
		case scaling.CPU, scaling.Memory:
			if _, isMap := merged.at(path).(map[string]any); !isMap && merged.takesMap(path[:len(path)-1]) {
				own = []amountKey{{path: path, resource: name}}
			}
		}
		for _, k := range own {
			for _, s := range u.needs.switchesFor(k.path) {
				if s.value == true {
					k.behind = append(k.behind, s.path)
				}
			}
			keys = append(keys, k)
		}
	}
	return keys
}

// likelyKeys returns the keys that the values or the templates name, for some amounts such as requests.cpu.
func likelyKeys(merged values, mentioned []manifest.Path, amounts []manifest.Path) (keys []amountKey) {
	var blocks []manifest.Path
	for _, path := range sortedPaths(slices.Concat(merged.paths(), mentioned)) {
		for i, step := range path {
			if strings.HasSuffix(strings.ToLower(step), "resources") {
				blocks = append(blocks, path[:i+1])
			} else if i > 0 && (step == string(scaling.Requests) || step == string(scaling.Limits)) {
				blocks = append(blocks, path[:i])
			}
		}
		if isLoneAmount(merged, path) {
			keys = append(keys, amountKey{path: path})
		}
	}
	return append(keys, keysIn(merged, blocks, amounts)...)
}

var namesAmount = lazy.Regexp(`(?i)(cpu|mem).*(request|limit)|(request|limit).*(cpu|mem)`)

// isLoneAmount is true of such as cpuRequest, and requests.cpu at the top.
func isLoneAmount(merged values, path manifest.Path) bool {
	_, isText := merged.at(path).(string)
	return namesAmount().MatchString(path.String()) && (isText || merged.at(path) == nil) &&
		merged.takesMap(path[:len(path)-1]) &&
		(len(path) < 3 || path[len(path)-2] != string(scaling.Requests) && path[len(path)-2] != string(scaling.Limits))
}

// guessedKeys returns the keys that a template may reach through a variable: resources under
// every map that describes a component, or that bears the name of one of some containers.
func guessedKeys(merged values, containers []string, amounts []manifest.Path) []amountKey {
	blocks := []manifest.Path{{"resources"}}
	for _, path := range merged.paths() {
		inner, isMap := merged.at(path).(map[string]any)
		has := func(name string) bool { return inner[name] != nil }
		isNamed := slices.ContainsFunc(containers, func(name string) bool {
			return strings.Contains(strings.ReplaceAll(name, "-", ""),
				strings.ToLower(strings.ReplaceAll(last(path), "-", "")))
		})
		if isMap && (isNamed ||
			slices.ContainsFunc([]string{"image", "replicas", "replicaCount", "autoscaling", "hpa"}, has)) {
			blocks = append(blocks, child(path, "resources"))
		}
		for _, name := range containers {
			if isMap && last(path) == "resources" {
				blocks = append(blocks, child(path, name))
			}
		}
	}
	return keysIn(merged, blocks, amounts)
}

func keysIn(merged values, blocks, amounts []manifest.Path) (keys []amountKey) {
	for _, block := range sortedPaths(blocks) {
		for _, amount := range amounts {
			if merged.takesMap(child(block, amount[0])) {
				keys = append(keys, amountKey{path: child(block, amount...), block: block})
			}
		}
	}
	return keys
}

// valueToSet returns the value that a user would set: the block, or a key on its own.
func (k amountKey) valueToSet() manifest.Path {
	if k.block == nil {
		return k.path
	}
	return k.block
}

// marker is an amount that no chart has, and that tells one key from the others.
func (k amountKey) marker(number int) string {
	const first = 70_001
	name := cmp.Or(k.resource, k.path.String()[max(len(k.path.String())-20, 0):])
	if strings.Contains(strings.ToLower(name), scaling.CPU) {
		return fmt.Sprint(first+number, "m")
	}
	return fmt.Sprint(first+number, "Mi")
}

// switches returns the values that are off, and may have to be on for the key to count.
func (k amountKey) switches(merged values) (off []manifest.Path) {
	off = slices.Clone(k.behind)
	for i, step := range k.block {
		if !strings.HasSuffix(strings.ToLower(step), "resources") {
			continue
		}
		above := k.block[:i]
		for _, path := range []manifest.Path{
			child(above, step, "enabled"), child(above, step+"Enabled"), child(above, "enableResources"),
		} {
			if merged.at(path) == false {
				off = append(off, path)
			}
		}
	}
	return off
}
