package cluster

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// A Selection names some series about objects of one kind.
type Selection struct {
	// Metrics are the names of the series, and Label is the one that holds an object's name.
	Metrics []string
	Label   string
	// Matchers narrow the series further.
	Matchers []string
	Objects  []types.NamespacedName
}

// Raw returns the samples as they were scraped. A series may come in several parts, which may share a sample. Names
// and namespaces are matched separately, so the reply may have other objects too.
func (p *Prometheus) Raw(ctx context.Context, s Selection, from, to time.Time) (all Reply, _ error) {
	const minutesInADay = 24 * 60
	minutes := int((to.Sub(from) + time.Minute - 1) / time.Minute)
	start := to.Add(-time.Duration(minutes) * time.Minute)
	for first := 0; first < minutes && len(s.Objects) > 0; first += minutesInADay {
		day := part[types.NamespacedName]{items: s.Objects, first: first, steps: min(minutesInADay, minutes-first)}
		err := inHalves(p, day, func(half part[types.NamespacedName]) error {
			end := start.Add(time.Duration(half.first+half.steps) * time.Minute)
			reply, err := p.query(ctx, "query", url.Values{
				"query": {fmt.Sprintf("%s[%dm]", p.selectorOf(s, half.items), half.steps)},
				"time":  {fmt.Sprint(end.Unix())},
			})
			all.Series = append(all.Series, reply.Series...)
			all.Warnings = append(all.Warnings, reply.Warnings...)
			return err
		})
		if err != nil {
			return Reply{}, err
		}
	}
	return all, nil
}

func (p *Prometheus) selectorOf(s Selection, objects []types.NamespacedName) string {
	var namespaces, names []string
	for _, o := range objects {
		namespaces = append(namespaces, regexp.QuoteMeta(o.Namespace))
		names = append(names, regexp.QuoteMeta(o.Name))
	}
	own := []string{anyOf("__name__", s.Metrics), anyOf("namespace", namespaces), anyOf(s.Label, names)}
	return p.selector(append(own, s.Matchers...)...)
}
