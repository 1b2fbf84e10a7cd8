package charts

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
)

// A faultChecker finds the faults that a values file introduces. It runs every rule without the user's options, since
// plain Helm applies no overlay and skips nothing.
type faultChecker struct {
	engine *engine.Engine
	info   engine.ClusterInfo
	// before is the render without the values file. Faults refer to its objects, since names may be random.
	before compare.Revision
	// known counts the faults that the values file does not cause.
	known map[fault]int
}

// A fault is one kind of error in one object. object is the object's key in a compare.Revision.
type fault struct{ object, problem string }

// newFaultChecker takes the render without a values file, and the post-renderer's output for that render.
func (c *Chart) newFaultChecker(before compare.Revision, rendered, repaired engine.File) (*faultChecker, error) {
	allRules, err := engine.New(config.Options{}, finding.Shell)
	if err != nil {
		return nil, err
	}
	checker := &faultChecker{engine: allRules, info: c.info, before: before}
	checker.info.Namespace = cmp.Or(c.info.Namespace, c.engine.Namespace())
	checker.info.Version = c.engine.Version()
	if checker.known, err = checker.faults(rendered); err != nil {
		return nil, err
	}
	// A request that a new metric lacks even after the repairs is not the file's fault: the user gave no amount.
	release, err := engine.ReadRelease(repaired, checker.info.Namespace)
	if err != nil {
		return nil, err
	}
	for _, g := range gapsIn(release) {
		checker.known[checker.faultOf(g)] = 1
	}
	return checker, nil
}

// harmOf describes the first new fault in a render, or returns "" if there is none.
func (fc *faultChecker) harmOf(rendered engine.File) string {
	faults, err := fc.faults(rendered)
	if err != nil {
		return "would make the render unreadable"
	}
	byName := func(a, b fault) int { return strings.Compare(a.object+a.problem, b.object+b.problem) }
	for _, f := range slices.SortedFunc(maps.Keys(faults), byName) {
		if faults[f] <= fc.known[f] {
			continue
		}
		if o := fc.before[f.object]; o != nil {
			return "would leave " + nameOf(o) + " with " + f.problem
		}
		return "would add an object with " + f.problem
	}
	return ""
}

func (fc *faultChecker) faults(rendered engine.File) (map[fault]int, error) {
	outcome, err := fc.engine.Repair(fc.info, rendered)
	if err != nil {
		return nil, err
	}
	faults := map[fault]int{}
	for _, f := range outcome.Findings {
		isInvalid := f.Severity == finding.Error || f.Refusal != finding.Accepted
		if isInvalid && f.Kind != finding.TemplateRequest {
			faults[fault{keyIn(fc.before, f.At.Object()), "an error from the check `" + f.Rule + "`"}]++
		}
	}
	release, err := engine.ReadRelease(rendered, fc.info.Namespace)
	if err != nil {
		return nil, err
	}
	for _, g := range gapsIn(release) {
		faults[fc.faultOf(g)] = 1
	}
	for _, w := range release.Workloads {
		if w.Template != nil && w.Refusal() != "" {
			faults[fault{keyIn(fc.before, w.Object.Object), "amounts that the cluster refuses"}] = 1
		}
		if count := len(w.LifecycleConflicts()); count > 0 {
			faults[fault{keyIn(fc.before, w.Object.Object), "a lifecycle or strategy that the cluster refuses"}] = count
		}
	}
	return faults, nil
}

func (fc *faultChecker) faultOf(g gap) fault {
	problem := "no " + g.resource + " request on container " + g.container.Name
	return fault{keyIn(fc.before, g.container.Object()), problem}
}

// keyIn returns the key that an object has in another render of its chart, or "".
func keyIn(r compare.Revision, o *manifest.Object) (found string) {
	for _, key := range slices.Sorted(maps.Keys(r)) {
		if compare.ByTemplate(r[key]) != compare.ByTemplate(o) {
			continue
		}
		// If no name matches, take the template's first object of that kind.
		if found == "" || compare.ByName("")(r[key]) == compare.ByName("")(o) {
			found = key
		}
	}
	return found
}
