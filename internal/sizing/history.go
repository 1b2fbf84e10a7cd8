package sizing

import (
	"regexp"
	"strings"
	"sync"

	"github.com/hpafix/hpafix/internal/scaling"
)

// A pod that has gone is known by its name alone. PodPattern has a group for each
// way in which one is named: cut to 63 characters, by a Deployment or Rollout, by
// a StatefulSet, and by a ReplicaSet. StemTemplate joins the groups to a stem.
const (
	templateHash = `[bcdfghjklmnpqrstvwxz2456789]`
	PodPattern   = `(.{58})[a-z0-9]{5}|(.+)-` + templateHash + `{4,10}-[a-z0-9]{5}|(.+)-[0-9]{1,4}|(.+)-[a-z0-9]{5}`
	StemTemplate = "${1}/${2}/${3}/${4}"
)

var (
	podPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^(?:" + PodPattern + ")$") })
	cutHash    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^" + templateHash + "{0,10}-?$") })
)

// Stem returns what all the pods of one workload have in common.
func Stem(pod string) string { return podPattern().ReplaceAllString(pod, StemTemplate) }

// A Series is one container's use by the time in milliseconds: the sum over all
// pods for cpu, and the most of any one for memory, which does not spread.
type Series map[int64]float64

func (s Series) add(resource string, at int64, use float64) {
	if resource == scaling.Memory {
		s[at] = max(s[at], use)
	} else {
		s[at] += use
	}
}

// A History is measured use.
type History struct {
	// Source names where it was measured.
	Source string
	// series is by namespace, stem and resource, and then by container.
	series map[[3]string]map[string]Series
}

// Add records one measurement.
func (h *History) Add(namespace, stem, container, resource string, at int64, use float64) {
	key := [3]string{namespace, stem, resource}
	if h.series == nil {
		h.series = map[[3]string]map[string]Series{}
	}
	if h.series[key] == nil {
		h.series[key] = map[string]Series{}
	}
	if h.series[key][container] == nil {
		h.series[key][container] = Series{}
	}
	h.series[key][container].add(resource, at, use)
}

// of returns a workload's use of a resource, by container.
func (h *History) of(w *scaling.Workload, resource string) map[string]Series {
	stem := "/" + w.Name + "//"
	switch w.Info.PodNaming {
	case scaling.Ordinal:
		stem = "//" + w.Name + "/"
	case scaling.Suffix:
		stem = "///" + w.Name
	}
	found := []map[string]Series{h.series[[3]string{w.Namespace, stem, resource}]}
	// A pod's name is cut only if the workload's is this long.
	const long = 46
	for key, containers := range h.series {
		if len(w.Name) < long {
			break
		}
		cut, isCut := strings.CutSuffix(key[1], "///")
		hash, isOwn := strings.CutPrefix(cut, w.Name+"-")
		if isCut && key[0] == w.Namespace && key[2] == resource &&
			(isOwn && cutHash().MatchString(hash) || strings.HasPrefix(w.Name, cut)) {
			found = append(found, containers)
		}
	}
	merged := map[string]Series{}
	for _, containers := range found {
		for name, series := range containers {
			if merged[name] == nil {
				merged[name] = Series{}
			}
			for at, use := range series {
				merged[name].add(resource, at, use)
			}
		}
	}
	return merged
}
