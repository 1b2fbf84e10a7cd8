package patch

import (
	"fmt"

	"github.com/hpafix/hpafix/internal/manifest"
)

// setWorkloadField sets or removes a lifecycle handler, the grace period, or maxSurge or maxUnavailable. The step does
// nothing if a later chart version has no place for the field, as with the strategy Recreate.
func (s *script) setWorkloadField(r repair, object *manifest.Object, e manifest.Edit) {
	parent := e.Path[:len(e.Path)-1]
	what := e.Path[len(e.Path)-1]
	next := &step{changes: []manifest.Path{e.Path}}
	// makeMaps creates the missing maps from this depth down.
	depth := len(e.Path)
	switch parent[len(parent)-1] {
	case "rollingUpdate":
		depth = len(parent) - 1
		next.selector = []string{s.read(manifest.Path{"spec", "strategy", "type"}).isNot("Recreate")}
	case "lifecycle":
		depth = len(parent)
		container := object.Get(parent[:len(parent)-1]...)
		name := container.Get("name")
		what += " of container " + name.Text()
		next.selector = s.whileTakesHandlers(container)
		next.operations = []string{withValue("test", pointer(name.Path()), name.Any())}
	}

	at := pointer(e.Path)
	if e.Op == manifest.Delete {
		if !alwaysExists(parent) {
			next.selector = append(next.selector, s.read(parent).isNot(null))
		}
		next.comment = fmt.Sprintf("%s: remove %s.", r.rule, what)
		// Add it first, since remove fails on a missing field.
		next.operations = append(next.operations, withValue("add", at, null), remove(at))
		s.addStep(next)
		return
	}
	s.makeMaps(r.rule, e.Path, depth, next.selector)
	next.comment = fmt.Sprintf("%s: set %s.", r.rule, what)
	if e.IsDefault {
		next.comment = fmt.Sprintf("%s: set %s, unless the chart states it.", r.rule, what)
		next.selector = append(next.selector, s.read(e.Path).is(null))
	}
	next.operations = append(next.operations, withValue("add", at, e.Value))
	s.addStep(next)
}

// whileTakesHandlers returns a selector that matches while the container exists. A sidecar must also stay a sidecar,
// because a plain init container cannot have lifecycle handlers.
func (s *script) whileTakesHandlers(container manifest.Value) []string {
	switch {
	case container.Get("restartPolicy").Str() == "Always":
		return []string{s.read(container.Get("restartPolicy").Path()).is("Always")}
	case !alwaysExists(container.Path()):
		return []string{s.read(container.Get("name").Path()).isNot(null)}
	}
	return nil
}
