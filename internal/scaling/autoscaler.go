package scaling

import (
	"slices"
	"strconv"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/manifest"
)

// The API versions of HorizontalPodAutoscaler.
const (
	V1      = "autoscaling/v1"
	V2      = "autoscaling/v2"
	V2beta1 = "autoscaling/v2beta1"
	V2beta2 = "autoscaling/v2beta2"
)

// An Autoscaler is a HorizontalPodAutoscaler of any API version, or a KEDA
// ScaledObject or HTTPScaledObject.
type Autoscaler struct {
	*Object
	release *Release
	made    *Autoscaler // the autoscaler that KEDA made from this one
	target  memo[ScaleTarget]
	metrics memo[[]Metric]
	bounds  memo[[2]Bound]
}

// IsKEDA reports whether KEDA makes the HPA.
func (a *Autoscaler) IsKEDA() bool { return a.Kind != kindHPA }

// IsHTTP reports whether the autoscaler is an HTTPScaledObject, from which
// KEDA's HTTP add-on makes a ScaledObject. Of it, only the target and range are read.
func (a *Autoscaler) IsHTTP() bool { return a.Kind == kindHTTP }

// Target follows scaleTargetRef.
func (a *Autoscaler) Target() ScaleTarget {
	return a.target.get(a.Object, func() ScaleTarget {
		return a.release.Resolve(a.Object, a.Get("spec", "scaleTargetRef"))
	})
}

// A Bound is the least or the most replicas that an autoscaler sets.
type Bound struct {
	manifest.Value
	// Count is the stated number or the default, unless Unreadable.
	Count      int64
	Unreadable bool
}

// Bounds returns the autoscaler's range.
func (a *Autoscaler) Bounds() (least, most Bound) {
	bounds := a.bounds.get(a.Object, a.readBounds)
	return bounds[0], bounds[1]
}

func (a *Autoscaler) readBounds() [2]Bound {
	switch spec := a.Get("spec"); a.Kind {
	case kindHTTP:
		return [2]Bound{bound(spec.Get("replicas", "min"), 0), bound(spec.Get("replicas", "max"), 100)}
	case kindScaledObject:
		return [2]Bound{bound(spec.Get("minReplicaCount"), 0), bound(spec.Get("maxReplicaCount"), 100)}
	default:
		return [2]Bound{bound(spec.Get("minReplicas"), 1), bound(spec.Get("maxReplicas"), 0)}
	}
}

// IdleBound returns the count at which KEDA holds an idle workload.
func (a *Autoscaler) IdleBound() Bound { return bound(a.Get("spec", "idleReplicaCount"), 0) }

func bound(v manifest.Value, byDefault int64) Bound {
	if !v.IsSet() {
		return Bound{Value: v, Count: byDefault}
	}
	count, ok := v.Int()
	return Bound{Value: v, Count: count, Unreadable: !ok}
}

// MetricList returns spec.metrics, or KEDA's spec.triggers.
func (a *Autoscaler) MetricList() manifest.Value {
	if a.IsKEDA() {
		return a.Get("spec", "triggers")
	}
	return a.Get("spec", "metrics")
}

// CPUPercentage returns the one metric field of autoscaling/v1.
func (a *Autoscaler) CPUPercentage() manifest.Value {
	return a.Get("spec", "targetCPUUtilizationPercentage")
}

// Behavior returns the rules for how fast the count may change.
func (a *Autoscaler) Behavior() manifest.Value {
	if a.IsKEDA() {
		return a.HPAConfig().Get("behavior")
	}
	return a.Get("spec", "behavior")
}

// Metrics returns what the autoscaler measures. An HPA that states nothing
// measures cpu. The slice is shared.
func (a *Autoscaler) Metrics() []Metric { return a.metrics.get(a.Object, a.readMetrics) }

func (a *Autoscaler) readMetrics() []Metric {
	list := a.MetricList()
	if a.IsHTTP() {
		return []Metric{{Entry: a.Get("spec"), Type: External, Name: "HTTP traffic", shape: shapeTrigger}}
	}
	metrics := make([]Metric, 0, list.Len())
	for _, entry := range list.Items() {
		if a.IsKEDA() {
			metrics = append(metrics, readTrigger(entry))
		} else {
			metrics = append(metrics, ReadMetric(entry))
		}
	}
	isEmptyList := len(metrics) == 0 && list.Expect(manifest.List) == nil
	if a.IsKEDA() || !isEmptyList {
		return metrics
	}
	annotated, _ := a.AnnotatedMetrics()
	for _, entry := range annotated.Items() {
		m := ReadMetric(entry)
		m.shape = shapeAnnotation
		metrics = append(metrics, m)
	}
	if a.CPUPercentage().IsSet() || len(metrics) == 0 {
		metrics = append(metrics, a.DefaultMetric())
	}
	return metrics
}

// DefaultMetric returns what an HPA measures without spec.metrics.
func (a *Autoscaler) DefaultMetric() Metric {
	percent := a.CPUPercentage()
	return Metric{
		Entry: percent, Type: Resource, Name: CPU, TargetType: Utilization, TargetValue: percent, shape: shapeV1,
	}
}

// AddCPUMetric returns the edits that append a metric on cpu utilization, of
// the named container or for "" of the whole pod.
func (a *Autoscaler) AddCPUMetric(percent any, container string) []manifest.Edit {
	list := a.MetricList()
	metricType := Resource
	if container != "" {
		metricType = ContainerResource
	}
	count := list.Len()
	entry := list.Get(strconv.Itoa(count))
	// One edit a field, so that they are written in the customary order.
	edits := []manifest.Edit{entry.Set(map[string]any{"type": string(metricType)})}
	if !list.IsSet() {
		edits[0] = list.Set([]any{edits[0].Value})
	}
	source := entry.Get(metricType.Field())
	edits = append(edits, source.Get("name").Set(CPU))
	if container != "" {
		edits = append(edits, source.Get("container").Set(container))
	}
	return append(edits, source.Get("target", "type").Set(string(Utilization)),
		source.Get("target", Utilization.Field()).Set(percent))
}

// ScaleOn returns the edits that narrow every metric on the whole pod to one
// container. An HPA whose API version has no such metrics moves to apiVersion.
func (a *Autoscaler) ScaleOn(container, apiVersion string) []manifest.Edit {
	var edits []manifest.Edit
	for _, m := range a.Metrics() {
		if m.Type != Resource || m.shape == shapeAnnotation {
			continue
		}
		switch m.shape {
		case shapeTrigger:
			edits = append(edits, m.Entry.Get("metadata", "containerName").Set(container))
		case shapeV1:
			if a.APIVersion() == V1 || a.APIVersion() == V2beta1 {
				edits = append(edits, a.SetAPIVersion(apiVersion)...)
			}
			var percent any = int64(defaultCPUPercent)
			if m.TargetValue.IsSet() {
				percent = m.TargetValue.Any()
			}
			if m.TargetValue.Exists() {
				edits = append(edits, m.TargetValue.Delete())
			}
			edits = append(edits, a.AddCPUMetric(percent, container)...)
		default:
			edits = append(edits, m.Entry.Get("type").Set(string(ContainerResource)),
				m.Entry.Get(Resource.Field(), "container").Set(container),
				m.Entry.Get(Resource.Field()).Rename(ContainerResource.Field()))
		}
	}
	return edits
}

// OwnsCount reports whether the target is part of the release and states no replicas.
func (a *Autoscaler) OwnsCount() bool {
	w := a.Target().Workload
	if w == nil {
		return false
	}
	return !w.Outside && !w.Replicas().Exists()
}

// TargetID names the workload that the autoscaler scales, or failing that what its reference states.
func (a *Autoscaler) TargetID() resid.ResId {
	t := a.Target()
	if t.Workload != nil {
		return t.Workload.ID()
	}
	return resid.NewResIdWithNamespace(resid.Gvk{Group: Group(t.APIVersion), Kind: t.Kind}, t.Name, a.Namespace)
}

// SpecWith returns the part of the autoscaler's spec that gives one field a value.
func (a *Autoscaler) SpecWith(field manifest.Value, value any) map[string]any {
	path := field.Path()
	if field.Object() != a.Object.Object { // a field of the HPA that KEDA has made
		path = slices.Concat(a.HPAConfig().Path(), path[1:])
	}
	for _, step := range slices.Backward(path[2:]) {
		value = map[string]any{step: value}
	}
	return map[string]any{path[1]: value}
}

// OverlayOf returns, on one line, the overlay with a part of the autoscaler's spec. The namespace may be "".
func (a *Autoscaler) OverlayOf(spec map[string]any, namespace string) string {
	metadata := map[string]any{"name": a.Name}
	if namespace != "" {
		metadata["namespace"] = namespace
	}
	return manifest.Inline(map[string]any{"kind": a.Kind, "metadata": metadata, "spec": spec})
}

// Siblings returns all autoscalers of its release.
func (a *Autoscaler) Siblings() []*Autoscaler { return a.release.Autoscalers }
