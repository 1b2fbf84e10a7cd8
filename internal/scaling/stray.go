package scaling

import (
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
)

// Stray returns an amount of a resource that the container states where
// Kubernetes does not look: at the wrong indent, or under a misspelt key.
func (c Container) Stray(name string) (manifest.Value, bool) {
	for key, field := range c.Fields() {
		if key == name && field.IsSet() {
			return field, true
		}
		if lower := strings.ToLower(key); field.Kind() == manifest.Map && (strings.HasPrefix(lower, "re") && key != "readinessProbe" || strings.HasPrefix(lower, "lim")) {
			if stray, found := strayBelow(field, name, len(c.Path())); found {
				return stray, true
			}
		}
	}
	return manifest.Value{}, false
}

// strayBelow searches v, which lies in a container whose own path has depth steps.
func strayBelow(v manifest.Value, name string, depth int) (manifest.Value, bool) {
	for key, field := range v.Fields() {
		if stray, found := strayBelow(field, name, depth); found {
			return stray, true
		}
		if _, isAmount := Quantity(field); isAmount && strings.EqualFold(key, name) {
			if path := field.Path()[depth:].String(); path != "resources.requests."+name && path != "resources.limits."+name {
				return field, true
			}
		}
	}
	return manifest.Value{}, false
}
