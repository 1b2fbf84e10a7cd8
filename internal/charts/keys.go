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

// An amountKey is a Helm value that may set one request or limit.
type amountKey struct {
	path manifest.Path
	// block is the start of the path that stands for a container's resources. It is nil for a standalone key, such
	// as cpuRequest.
	block manifest.Path
	// neededSwitches are the values that must be true for the template to read the key.
	neededSwitches []manifest.Path
	// resource is cpu or memory if the template writes a standalone key after that name.
	resource string
}

// writtenKeys returns the keys whose values some templates write under resources, whatever the keys are called.
func writtenKeys(merged values, uses []use, amounts []manifest.Path) (keys []amountKey) {
	for _, u := range uses {
		for _, k := range keysOfUse(merged, u, amounts) {
			for _, s := range u.needs.switchesFor(k.path) {
				if s.value == true {
					k.neededSwitches = append(k.neededSwitches, s.path)
				}
			}
			keys = append(keys, k)
		}
	}
	return keys
}

// keysOfUse returns the keys at or below one value, going by the YAML key after which the template writes it.
func keysOfUse(merged values, u use, amounts []manifest.Path) (keys []amountKey) {
	switch u.key {
	case "resources":
		return keysIn(merged, []manifest.Path{u.path}, amounts)
	case string(scaling.Requests), string(scaling.Limits):
		for _, amount := range amounts {
			if amount[0] == u.key && merged.canHoldMap(u.path) {
				keys = append(keys, amountKey{path: child(u.path, amount[1])})
			}
		}
	case scaling.CPU, scaling.Memory:
		if !merged.isMap(u.path) && merged.canHoldMap(parent(u.path)) {
			return []amountKey{{path: u.path, resource: u.key}}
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
			} else if i > 0 && isRequestsOrLimits(step) {
				blocks = append(blocks, path[:i])
			}
		}
		if isStandaloneAmount(merged, path) {
			keys = append(keys, amountKey{path: path})
		}
	}
	return append(keys, keysIn(merged, blocks, amounts)...)
}

var amountName = lazy.Regexp(`(?i)(cpu|mem).*(request|limit)|(request|limit).*(cpu|mem)`)

// isStandaloneAmount reports whether a value looks like an amount outside a resources block, such as cpuRequest or a
// top-level requests.cpu.
func isStandaloneAmount(merged values, path manifest.Path) bool {
	if !amountName().MatchString(path.String()) || !merged.canHoldMap(parent(path)) {
		return false
	}
	if len(path) > 2 && isRequestsOrLimits(last(parent(path))) {
		return false
	}
	value := merged.at(path)
	_, isText := value.(string)
	return isText || value == nil
}

func isRequestsOrLimits(key string) bool {
	return key == string(scaling.Requests) || key == string(scaling.Limits)
}

// guessedKeys returns the keys that a template may reach through a variable. It guesses a resources block under each
// map that describes a component or is named after a container, and a block for each container under resources.
func guessedKeys(merged values, containers []string, amounts []manifest.Path) []amountKey {
	blocks := []manifest.Path{{"resources"}}
	for _, path := range merged.paths() {
		inner, isMap := merged.at(path).(map[string]any)
		if !isMap {
			continue
		}
		if isNamedAfterContainer(path, containers) || describesComponent(inner) {
			blocks = append(blocks, child(path, "resources"))
		}
		if last(path) == "resources" {
			for _, name := range containers {
				blocks = append(blocks, child(path, name))
			}
		}
	}
	return keysIn(merged, blocks, amounts)
}

func isNamedAfterContainer(path manifest.Path, containers []string) bool {
	key := strings.ToLower(strings.ReplaceAll(last(path), "-", ""))
	return slices.ContainsFunc(containers, func(name string) bool {
		return strings.Contains(strings.ReplaceAll(name, "-", ""), key)
	})
}

func describesComponent(v values) bool {
	usualKeys := []string{"image", "replicas", "replicaCount", "autoscaling", "hpa"}
	return slices.ContainsFunc(usualKeys, func(key string) bool { return v[key] != nil })
}

// keysIn returns the key of each amount in each resources block.
func keysIn(merged values, blocks, amounts []manifest.Path) (keys []amountKey) {
	for _, block := range sortedPaths(blocks) {
		for _, amount := range amounts {
			if merged.canHoldMap(child(block, amount[0])) {
				keys = append(keys, amountKey{path: child(block, amount...), block: block})
			}
		}
	}
	return keys
}

// valueToSet returns the value that a user would set: the block, or the standalone key.
func (k amountKey) valueToSet() manifest.Path {
	if k.block == nil {
		return k.path
	}
	return k.block
}

// marker returns an amount that no chart uses and that differs for each number, so that a render shows where the key's
// value ends up.
func (k amountKey) marker(number int) string {
	const first = 70_001
	path := k.path.String()
	endOfPath := path[max(len(path)-20, 0):]
	name := cmp.Or(k.resource, endOfPath)
	if strings.Contains(strings.ToLower(name), scaling.CPU) {
		return fmt.Sprint(first+number, "m")
	}
	return fmt.Sprint(first+number, "Mi")
}

// switches returns the values that are off, and that may have to be on for the key to take effect.
func (k amountKey) switches(merged values) (off []manifest.Path) {
	off = slices.Clone(k.neededSwitches)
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
