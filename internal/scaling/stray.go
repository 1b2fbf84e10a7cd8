package scaling

import (
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
)

// Stray returns an amount of a resource that the container states where
// Kubernetes does not look: at the wrong indent, or under a misspelt key.
// Of several, it prefers one that is not under limits.
func (c Container) Stray(name string) (manifest.Value, bool) {
	var strays []manifest.Value
	for key, field := range c.Fields() {
		if key == name && field.IsSet() {
			return field, true
		}
		mayBeResources := strings.HasPrefix(strings.ToLower(key), "re") ||
			strings.HasPrefix(strings.ToLower(key), "lim")
		if mayBeResources && key != "readinessProbe" {
			strays = append(strays, straysBelow(field, name, len(c.Path()))...)
		}
	}
	if len(strays) == 0 {
		return manifest.Value{}, false
	}
	request := slices.IndexFunc(strays, func(v manifest.Value) bool {
		return !strings.HasPrefix(strings.ToLower(v.Parent().Key()), "lim")
	})
	return strays[max(request, 0)], true
}

// straysBelow searches v, which lies in a container whose own path has depth steps.
func straysBelow(v manifest.Value, name string, depth int) (strays []manifest.Value) {
	for key, field := range v.Fields() {
		strays = append(strays, straysBelow(field, name, depth)...)
		if _, isAmount := Quantity(field); isAmount && strings.EqualFold(key, name) {
			path := field.Path()[depth:].String()
			if path != "resources.requests."+name && path != "resources.limits."+name {
				strays = append(strays, field)
			}
		}
	}
	return strays
}
