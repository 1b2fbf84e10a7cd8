// Package usage holds the measured use of cpu and memory, by workload and container.
package usage

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A pod that has gone is known by its name alone. PodPattern has a group for each
// way in which one is named: cut to 63 characters, by a Deployment or Rollout, by
// a StatefulSet, and by a ReplicaSet. StemTemplate joins the groups to a stem.
const (
	// Kubernetes writes a template's hash with these characters alone, which tells the hash from the last
	// word of a Job's or a DaemonSet's name.
	templateHash = `[4-9bcdf]`
	PodPattern   = `(.{58})[a-z0-9]{5}|(.+)-` + templateHash + `{4,10}-[a-z0-9]{5}|(.+)-[0-9]{1,4}|(.+)-[a-z0-9]{5}`
	StemTemplate = "${1}/${2}/${3}/${4}"
)

var (
	podPattern = lazy.Regexp("^(?:" + PodPattern + ")$")
	cutHash    = lazy.Regexp("^" + templateHash + "{0,10}-?$")
)

// Stem returns the part of a pod's name that all pods of its workload share. The slashes around it show which kind of
// controller named the pod.
func Stem(pod string) string { return podPattern().ReplaceAllString(pod, StemTemplate) }

// PodsOf returns a regular expression for the names of a workload's pods, and of few others.
func PodsOf(w *scaling.Workload) string {
	if len(w.Name) >= longName {
		return regexp.QuoteMeta(w.Name[:longName]) + ".*"
	}
	return regexp.QuoteMeta(w.Name) + "-[a-z0-9]+(-[a-z0-9]{5})?"
}

// A pod's name is cut only if the workload's is this long.
const longName = 46

// A Measure is one figure for all the pods of a workload.
type Measure struct {
	Resource string
	// IsTotal is set for the sum over the pods. Otherwise the figure is that of the busiest pod.
	IsTotal bool
	// IsSettled counts each pod that has just started like the mean of the others.
	IsSettled bool
}

// The measures. Memory has no total, since it does not spread over pods.
var (
	TotalCPU   = Measure{Resource: scaling.CPU, IsTotal: true}
	SettledCPU = Measure{Resource: scaling.CPU, IsTotal: true, IsSettled: true}
	PodCPU     = Measure{Resource: scaling.CPU}
	PodMemory  = Measure{Resource: scaling.Memory}
	Measures   = []Measure{TotalCPU, SettledCPU, PodCPU, PodMemory}
)

// isPossible is false for NaN, and for a use that is negative or more than any cluster has.
func (m Measure) isPossible(use float64) bool {
	const (
		mostCores = 100_000
		mostBytes = 64 << 40
	)
	if m == PodMemory {
		return 0 <= use && use <= mostBytes
	}
	return 0 <= use && use <= mostCores
}

// A Series is one container's use, by the time in milliseconds.
type Series map[int64]float64

func (s Series) add(m Measure, at int64, use float64) {
	if m.IsTotal {
		s[at] += use
	} else {
		s[at] = max(s[at], use)
	}
}

type seriesKey struct {
	namespace, stem string
	Measure
}

// A History is measured use.
type History struct {
	// Source names where it was measured.
	Source string
	// Period is what was asked for, and Step is the time between readings.
	Period, Step time.Duration
	// Warnings are whole sentences on the data.
	Warnings []string

	series map[seriesKey]map[string]Series // and then by container
	// clusters holds the first value seen of each label that names a cluster, by namespace, stem and label.
	clusters map[[3]string]string
	// inSeveralClusters marks, by namespace and stem, the pods that run in more than one cluster.
	inSeveralClusters map[[2]string]bool
}

// NoteCluster records the cluster in which some pods run, as a label names it. Pods that run in several clusters
// are left out of the history.
func (h *History) NoteCluster(namespace, stem, label, cluster string) {
	if h.clusters == nil {
		h.clusters = map[[3]string]string{}
		h.inSeveralClusters = map[[2]string]bool{}
	}
	key := [3]string{namespace, stem, label}
	h.clusters[key] = cmp.Or(h.clusters[key], cluster)
	if cluster != "" && cluster != h.clusters[key] {
		h.inSeveralClusters[[2]string{namespace, stem}] = true
		h.Warn(fmt.Sprintf("The pods of %s/%s run in several clusters, so they are left out. Choose yours with "+
			"--prometheus-selector %s=NAME.", namespace, strings.Trim(stem, "/"), label))
	}
}

// Warn records a warning once.
func (h *History) Warn(sentence string) {
	if !slices.Contains(h.Warnings, sentence) {
		h.Warnings = append(h.Warnings, sentence)
	}
}

// Recorder returns a function that records readings of one container.
func (h *History) Recorder(namespace, stem, container string, m Measure) func(at int64, use float64) {
	key := seriesKey{namespace, stem, m}
	if h.series == nil {
		h.series = map[seriesKey]map[string]Series{}
	}
	if h.series[key] == nil {
		h.series[key] = map[string]Series{}
	}
	if h.series[key][container] == nil {
		h.series[key][container] = Series{}
	}
	series := h.series[key][container]
	return func(at int64, use float64) {
		if m.isPossible(use) {
			series.add(m, at, use)
		} else {
			h.Warn(fmt.Sprintf("Impossible readings of %s in namespace %s are left out.", m.Resource, namespace))
		}
	}
}

// Of returns a workload's use, by container.
func (h *History) Of(w *scaling.Workload, m Measure) map[string]Series {
	var found []map[string]Series
	for _, stem := range append([]string{stemOf(w)}, h.cutStemsOf(w, m)...) {
		if h.inSeveralClusters[[2]string{w.Namespace, stem}] {
			return nil
		}
		found = append(found, h.series[seriesKey{w.Namespace, stem, m}])
	}
	if len(found) == 1 {
		return found[0]
	}
	return merge(found, m)
}

// stemOf returns the stem of a workload's pods, as long as their names are not cut short.
func stemOf(w *scaling.Workload) string {
	switch w.Info.PodNaming {
	case scaling.Ordinal:
		return "//" + w.Name + "/"
	case scaling.Suffix:
		return "///" + w.Name
	}
	return "/" + w.Name + "//"
}

// cutStemsOf returns the recorded stems of those of a workload's pods whose names were cut to 63 characters.
// There may be several, since such a stem can end in part of the template's hash.
func (h *History) cutStemsOf(w *scaling.Workload, m Measure) (stems []string) {
	if len(w.Name) < longName {
		return nil
	}
	for key := range h.series {
		if key.namespace != w.Namespace || key.Measure != m {
			continue
		}
		cut, isCut := strings.CutSuffix(key.stem, "///")
		if !isCut {
			continue
		}
		hash, hasWholeName := strings.CutPrefix(cut, w.Name+"-")
		isCutInHash := hasWholeName && cutHash().MatchString(hash)
		isCutInName := strings.HasPrefix(w.Name, cut)
		if isCutInHash || isCutInName {
			stems = append(stems, key.stem)
		}
	}
	return stems
}

// merge combines the series of several groups of pods, container by container.
func merge(found []map[string]Series, m Measure) map[string]Series {
	merged := map[string]Series{}
	for _, containers := range found {
		for name, series := range containers {
			if merged[name] == nil {
				merged[name] = Series{}
			}
			for at, use := range series {
				merged[name].add(m, at, use)
			}
		}
	}
	return merged
}
