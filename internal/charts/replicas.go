package charts

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/compare"
)

// A countChange has the values that remove replicas from some workloads, and change nothing else.
type countChange struct {
	change
	// workloads names each by its kind and name.
	workloads []string
}

// findValuesThatRemoveReplicas tries, on top of the best file, each value that a template's replicas comes from
// or that its conditions rest on.
func (s *search) findValuesThatRemoveReplicas(ctx context.Context) (found countChange) {
	counts := slices.DeleteFunc(compare.Fields(s.before, s.repaired), func(f compare.Field) bool {
		return !isReplicas(f) || s.repaired.At(f).IsSet()
	})
	var removed []compare.Field
	for _, p := range s.countProposals(counts) {
		if len(without(p.aims, removed)) == 0 {
			continue
		}
		more := found.with(p.change...)
		_, after, err := s.objectsOf(ctx, s.path, s.best.with(more...).file())
		if err != nil {
			continue
		}
		changed := s.changed(ctx, s.best.objects, after)
		isOther := func(f compare.Field) bool { return !slices.Contains(counts, f) || after.At(f).Exists() }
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

func (s *search) countProposals(counts []compare.Field) (proposals []proposal) {
	for _, f := range counts {
		o := s.before[f.Object]
		uses := slices.DeleteFunc(usesIn(s.readings, o.Source()), func(u guarded[use]) bool {
			return u.it.key != "replicas"
		})
		sortByKinship(uses, o)
		aims := []compare.Field{f}
		for _, u := range uses {
			if len(u.skips) > 0 {
				proposals = append(proposals, proposal{change: u.skips[len(u.skips)-1], aims: aims})
			}
			for _, c := range emptying(u.it.path, s.merged.at(u.it.path)) {
				proposals = append(proposals, proposal{change: c, aims: aims})
			}
		}
	}
	return distinct(proposals)
}

// adoptArguments returns those of the command that readies some workloads for losing their replicas.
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
