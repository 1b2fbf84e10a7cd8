package timeline

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A field is what one series of kube-state-metrics holds.
type field int

const (
	specReplicas field = iota
	generation
	statusReplicas
	readyReplicas
	updatedReplicas
	// The fields from here on are the HPA's.
	minReplicas
	maxReplicas
	currentReplicas
	desiredReplicas
	scalingInactive
	specTarget
	statusReading
)

// A family is the series about one kind of object.
type family struct {
	// label holds the object's name. Each series is called kube_LABEL_SUFFIX.
	label    string
	suffixes map[string]field
}

var hpaSuffixes = map[string]field{
	"spec_min_replicas":       minReplicas,
	"spec_max_replicas":       maxReplicas,
	"spec_target_metric":      specTarget,
	"status_current_replicas": currentReplicas,
	"status_desired_replicas": desiredReplicas,
	"status_condition":        scalingInactive,
	"status_target_metric":    statusReading,
}

// hpaFamilies has the names of today's kube-state-metrics, and those before its version 2.
var hpaFamilies = []family{{"horizontalpodautoscaler", hpaSuffixes}, {"hpa", hpaSuffixes}}

// workloadFamilies is by kind. For any other kind, the HPA's status stands in.
var workloadFamilies = map[string]family{
	"Deployment": {"deployment", map[string]field{
		"spec_replicas":           specReplicas,
		"metadata_generation":     generation,
		"status_replicas":         statusReplicas,
		"status_replicas_ready":   readyReplicas,
		"status_replicas_updated": updatedReplicas,
	}},
	"StatefulSet": {"statefulset", map[string]field{
		"replicas":                specReplicas,
		"metadata_generation":     generation,
		"status_replicas":         statusReplicas,
		"status_replicas_ready":   readyReplicas,
		"status_replicas_updated": updatedReplicas,
	}},
}

// A Reader makes timelines from the series in a Prometheus.
type Reader struct {
	Prometheus *cluster.Prometheus
	Interval   Interval
	// Warnings are whole sentences on the replies so far.
	Warnings []string
}

// BatchSize returns how many autoscalers to read at once, which bounds the size of a reply and the memory.
func (r *Reader) BatchSize() int {
	const most, usual = 20, 12 * time.Hour
	return max(int(most*usual/max(r.Interval.Length(), usual)), 1)
}

// Read returns a timeline for each autoscaler. That of one without series is made from its events.
func (r *Reader) Read(ctx context.Context, autoscalers []*scaling.Autoscaler) ([]*Timeline, error) {
	found := map[*scaling.Autoscaler]*seriesSet{}
	for _, a := range autoscalers {
		found[a] = newSeriesSet(a)
	}
	for _, f := range hpaFamilies {
		lacking := slices.DeleteFunc(slices.Clone(autoscalers), func(a *scaling.Autoscaler) bool {
			return found[a].has(desiredReplicas)
		})
		if err := r.readFamily(ctx, f, lacking, hpaName, found); err != nil {
			return nil, err
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(workloadFamilies)) {
		ofKind := slices.DeleteFunc(slices.Clone(autoscalers), func(a *scaling.Autoscaler) bool {
			return !strings.EqualFold(a.TargetID().Kind, kind) || a.TargetID().Group != "apps"
		})
		if err := r.readFamily(ctx, workloadFamilies[kind], ofKind, targetName, found); err != nil {
			return nil, err
		}
	}

	var timelines []*Timeline
	for _, a := range autoscalers {
		timelines = append(timelines, r.timelineOf(a, found[a]))
	}
	return timelines, nil
}

func (r *Reader) timelineOf(a *scaling.Autoscaler, series *seriesSet) *Timeline {
	if label := series.clusterLabel(); label != "" {
		return OfEvents(a, r.Interval, fmt.Sprintf(
			"Prometheus has the HPA's series from several clusters (choose yours with --prometheus-selector %s=NAME)",
			label))
	}
	if !series.has(desiredReplicas) {
		return OfEvents(a, r.Interval, "Prometheus has no series of kube-state-metrics about the HPA")
	}
	return series.record().timeline(r.Interval)
}

func hpaName(a *scaling.Autoscaler) string { return hpaOf(a).HPAName() }

func targetName(a *scaling.Autoscaler) string { return a.TargetID().Name }

// readFamily adds to each autoscaler's set the series about one of its objects.
func (r *Reader) readFamily(
	ctx context.Context, f family, autoscalers []*scaling.Autoscaler, nameOf func(*scaling.Autoscaler) string,
	found map[*scaling.Autoscaler]*seriesSet,
) error {
	prefix := "kube_" + f.label + "_"
	// Of the nine series for the conditions, one is enough. The other series have neither label.
	matchers := []string{`condition=~"|ScalingActive"`, `status=~"|false"`}
	selection := cluster.Selection{Label: f.label, Matchers: matchers}
	for suffix := range f.suffixes {
		selection.Metrics = append(selection.Metrics, prefix+suffix)
	}
	sets := map[types.NamespacedName][]*seriesSet{}
	for _, a := range autoscalers {
		object := types.NamespacedName{Namespace: a.Namespace, Name: nameOf(a)}
		selection.Objects = append(selection.Objects, object)
		sets[object] = append(sets[object], found[a])
	}

	reply, err := r.Prometheus.Raw(ctx, selection, r.Interval.From, r.Interval.To)
	if err != nil {
		return err
	}
	r.Warnings = slices.Compact(slices.Sorted(slices.Values(append(r.Warnings, reply.Warnings...))))
	for _, series := range reply.Series {
		holds, isKnown := f.suffixes[strings.TrimPrefix(series.Labels["__name__"], prefix)]
		if !isKnown {
			continue
		}
		object := types.NamespacedName{Namespace: series.Labels["namespace"], Name: series.Labels[f.label]}
		for _, set := range sets[object] {
			set.add(holds, series)
		}
	}
	return nil
}
