package charts

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/compare"
)

// A replicasChange holds the values that remove replicas from some workloads, and that change nothing else.
type replicasChange struct {
	change
	// workloads holds the kind and name of each of those workloads.
	workloads []string
}

// findValuesThatRemoveReplicas tries, on top of the best file, each value that a template writes as replicas or tests
// in a condition around replicas.
func (s *search) findValuesThatRemoveReplicas(ctx context.Context) (found replicasChange) {
	replicasFields := slices.DeleteFunc(compare.Fields(s.before, s.repaired), func(f compare.Field) bool {
		return !isReplicas(f) || s.repaired.At(f).IsSet()
	})
	var removed []compare.Field
	for _, p := range s.replicasProposals(replicasFields) {
		if len(without(p.targetFields, removed)) == 0 {
			continue
		}
		more := found.with(p.change...)
		_, after, err := s.renderObjects(ctx, s.path, s.best.with(more...).file())
		if err != nil {
			continue
		}
		changed := s.changed(ctx, s.best.objects, after)
		isOther := func(f compare.Field) bool { return !slices.Contains(replicasFields, f) || after.At(f).Exists() }
		removesOnlyMoreReplicas := len(changed) > len(removed) && !slices.ContainsFunc(changed, isOther)
		if removesOnlyMoreReplicas {
			found.change = more
			removed = changed
		}
	}
	for _, f := range removed {
		found.workloads = append(found.workloads, nameOf(s.before[f.Object]))
	}
	return found
}

func (s *search) replicasProposals(replicasFields []compare.Field) (proposals []proposal) {
	for _, f := range replicasFields {
		o := s.before[f.Object]
		uses := slices.DeleteFunc(usesIn(s.summaries, o.Source()), func(u use) bool {
			return u.key != "replicas"
		})
		sortByNameMatches(uses, o)
		targetFields := []compare.Field{f}
		for _, u := range uses {
			if len(u.skips) > 0 {
				proposals = append(proposals, proposal{change: u.skips[len(u.skips)-1], targetFields: targetFields})
			}
			for _, c := range waysToUnset(u.path, s.merged.at(u.path)) {
				proposals = append(proposals, proposal{change: c, targetFields: targetFields})
			}
		}
	}
	return distinctProposals(proposals)
}

// adoptArguments returns the arguments of the adopt command that lets some running workloads lose replicas safely.
func (c *Chart) adoptArguments(workloads []string) []string {
	release := "RELEASE"
	if names := c.Command.Positional(); len(names) > 1 {
		release = names[0]
	}
	arguments := []string{"adopt", release, "-n", cmp.Or(c.info.Namespace, "NAMESPACE")}
	for _, workload := range workloads {
		arguments = append(arguments, strings.Replace(workload, " ", "/", 1))
	}
	return arguments
}
