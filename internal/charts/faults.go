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

// A judge finds the faults that a file brings. It has every rule and none of the user's options, since plain Helm
// applies no overlay and skips nothing.
type judge struct {
	engine *engine.Engine
	info   engine.ClusterInfo
	// before is the render without a file. A fault is placed in its objects, since their names may be random.
	before compare.Revision
	// known counts the faults that are not a file's doing.
	known map[fault]int
}

// A fault is a kind of error in one object, which is named by its key in a revision.
type fault struct{ object, problem string }

// newJudge takes a render without a file, and the post-renderer's output for it.
func (c *Chart) newJudge(before compare.Revision, rendered, repaired engine.File) (*judge, error) {
	allRules, err := engine.New(config.Options{}, finding.Shell)
	if err != nil {
		return nil, err
	}
	j := &judge{engine: allRules, info: c.info, before: before}
	j.info.Namespace = cmp.Or(c.info.Namespace, c.engine.Namespace())
	j.info.Version = c.engine.Version()
	if j.known, err = j.faults(rendered); err != nil {
		return nil, err
	}
	// If a new metric lacks its request even after the repairs, the user has given none.
	release, err := engine.ReadRelease(repaired, j.info.Namespace)
	if err != nil {
		return nil, err
	}
	for _, g := range gapsIn(release) {
		j.known[j.faultOf(g)] = 1
	}
	return j, nil
}

func (j *judge) harmOf(rendered engine.File) string {
	faults, err := j.faults(rendered)
	if err != nil {
		return "would make the render unreadable"
	}
	byName := func(a, b fault) int { return strings.Compare(a.object+a.problem, b.object+b.problem) }
	for _, f := range slices.SortedFunc(maps.Keys(faults), byName) {
		if faults[f] <= j.known[f] {
			continue
		}
		if o := j.before[f.object]; o != nil {
			return "would leave " + nameOf(o) + " with " + f.problem
		}
		return "would add an object with " + f.problem
	}
	return ""
}

func (j *judge) faults(rendered engine.File) (map[fault]int, error) {
	outcome, err := j.engine.Repair(j.info, rendered)
	if err != nil {
		return nil, err
	}
	faults := map[fault]int{}
	for _, f := range outcome.Findings {
		isInvalid := f.Severity == finding.Error || f.Refusal != finding.Accepted
		if isInvalid && f.Kind != finding.TemplateRequest {
			faults[fault{keyIn(j.before, f.At.Object()), "an error from the check `" + f.Rule + "`"}]++
		}
	}
	release, err := engine.ReadRelease(rendered, j.info.Namespace)
	if err != nil {
		return nil, err
	}
	for _, g := range gapsIn(release) {
		faults[j.faultOf(g)] = 1
	}
	for _, w := range release.Workloads {
		if w.Template != nil && w.Refusal() != "" {
			faults[fault{keyIn(j.before, w.Object.Object), "amounts that the cluster refuses"}] = 1
		}
		if count := len(w.LifecycleConflicts()); count > 0 {
			faults[fault{keyIn(j.before, w.Object.Object), "a lifecycle or strategy that the cluster refuses"}] = count
		}
	}
	return faults, nil
}

func (j *judge) faultOf(g gap) fault {
	problem := "no " + g.resource + " request on container " + g.container.Name
	return fault{keyIn(j.before, g.container.Object()), problem}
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
