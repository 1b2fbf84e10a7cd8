package fixes

import (
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

const noContainerField = "%s is no field of a container, so Helm 4 and kubectl reject it, and under Helm 3 the pods " +
	"run without it."

// checkContainers looks for misplaced or misspelt resources, the only part of a pod that autoscaling depends on.
func (m mover) checkContainers(w *scaling.Workload) {
	requirements := []string{string(scaling.Requests), string(scaling.Limits)}
	for _, c := range w.Counted("") {
		resources := c.Get("resources")
		for name, field := range c.Fields() {
			// A longer key is too far from resources, requests and limits to be a typo.
			mayBeMistaken := name != "resources" && len(name) <= len("resources")+1
			if field.Kind() != manifest.Map || !mayBeMistaken {
				continue
			}
			switch meant, certain := manifest.LikelyMeant(name, []string{"resources", "requests", "limits"}); {
			case !certain:
			case meant != "resources":
				m.misplacedResources(w, field, resources.Get(meant), true)
			default:
				m.misplacedResources(w, field, resources, !field.Get("limits").IsSet())
			}
		}
		for name, field := range resources.Fields() {
			if slices.Contains(requirements, name) {
				continue
			}
			if meant, certain := manifest.LikelyMeant(name, requirements); certain {
				m.misplacedResources(w, field, resources.Get(meant), true)
			}
		}
	}
}

// misplacedResources never brings limits into force: pods that ran without them could be throttled or killed.
func (m mover) misplacedResources(w *scaling.Workload, stray, to manifest.Value, withoutLimits bool) {
	key := keyOf(stray)
	if m.taken[key] {
		return // another autoscaler of the workload has reported it
	}
	m.taken[key] = true
	f := m.report(finding.Error, stray, noContainerField, stray.Path())
	switch {
	case !withoutLimits || to.Key() == string(scaling.Limits):
		f.Advise("Check that the pods fit within those limits, and then state them at %s.", to.Path())
	case stray.Kind() == manifest.Map && m.isFree(to):
		m.fill(f, to, stray.MoveTo(to)...).Advise("Move it to %s.", to.Path()).
			Unless(harmOfAdmission(w), m.pass.harmOfResources(w))
	default:
		f.Advise("Merge it into %s.", to.Path())
	}
}
