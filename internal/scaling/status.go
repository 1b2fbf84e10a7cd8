package scaling

import (
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
)

// A Condition is one of an object's status.conditions. The zero value is one that is not there.
type Condition struct {
	manifest.Value
	Status, Reason, Message string
}

// Condition returns the condition of a type, if the object was read from a cluster.
func (o *Object) Condition(name string) Condition {
	for _, c := range o.Get("status", "conditions").Items() {
		if c.Get("type").Str() == name && o.Live() {
			return Condition{
				c, c.Get("status").Str(), c.Get("reason").Str(), strings.TrimRight(c.Get("message").Str(), ". \n"),
			}
		}
	}
	return Condition{}
}

// HPA returns the HPA that does the work: the autoscaler itself, or the one that KEDA made, if that is at hand.
func (a *Autoscaler) HPA() *Autoscaler {
	switch {
	case !a.IsKEDA():
		return a
	case a.made != nil:
		return a.made.HPA()
	}
	return nil
}

// A Reading is what the controller last made of one metric.
type Reading struct {
	Metric
	// Current is the status's own entry, with averageValue, averageUtilization or value. It is not set if the
	// metric failed.
	Current manifest.Value
}

const freshReadingsFrom = 29

// Readings returns nothing until the controller has tried the metrics as they now are.
func (a *Autoscaler) Readings() (readings []Reading) {
	hpa := a.HPA()
	if hpa == nil || !hpa.Live() || !a.Live() {
		return nil
	}
	// Conditions are not cleared when the controller gives up early, and nor are readings.
	slots, active := hpa.Get("status", "currentMetrics").Items(), hpa.Condition("ScalingActive")
	if hpa.Condition("AbleToScale").Status == "False" ||
		active.Status == "False" && !strings.HasPrefix(active.Reason, "FailedGet") {
		return nil
	}
	if len(slots) != len(hpa.Metrics()) {
		if active.Status != "False" {
			return nil
		}
		slots = make([]manifest.Value, len(hpa.Metrics()))
	}
	// Before 1.29 a controller that fails keeps its last readings, and says only which type of metric failed first.
	isStale := active.Status == "False" && (a.release.Version.Minor < freshReadingsFrom ||
		!slices.ContainsFunc(slots, func(slot manifest.Value) bool { return slot.Get("type").Str() == "" }))
	isAsleep := hpa.Condition("ScaledToZero").Status == "True"
	for i, m := range hpa.Metrics() {
		current := slots[hpa.storedIndex(i)].Get(m.Type.Field(), "current")
		switch {
		case isAsleep && (current.IsSet() || m.Type != External && m.Type != ObjectMetric): // with no pod to divide by
		case isStale && active.Reason == "FailedGet"+string(m.Type)+"Metric":
			readings = append(readings, Reading{Metric: m})
		case !isStale && m.Type != "":
			readings = append(readings, Reading{m, current})
		}
	}
	return readings
}

// storedIndex returns the place that a metric had before any repair sorted the list, which is that of its reading.
func (a *Autoscaler) storedIndex(i int) int {
	isSame := func(entry manifest.Value) bool {
		m, own := ReadMetric(entry), a.Metrics()[i]
		return m.Type == own.Type && m.Name == own.Name && m.Container == own.Container
	}
	stored := a.Unedited().Get("spec", "metrics").Items()
	if len(stored) != len(a.Metrics()) || isSame(stored[i]) || !slices.ContainsFunc(stored, isSame) {
		return i
	}
	return slices.IndexFunc(stored, isSame)
}

// Failed reports whether the controller could not compute the metric.
func (r Reading) Failed() bool { return !r.Current.IsSet() }

// Ratio returns the reading as a multiple of the target, or 0.
func (r Reading) Ratio() float64 {
	current, _ := Quantity(r.Current.Get(r.TargetType.Field()))
	if target, ok := Quantity(r.TargetValue); ok && target.Sign() > 0 {
		return current.AsApproximateFloat64() / target.AsApproximateFloat64()
	}
	return 0
}

// Computes reports whether the cluster says that a metric on cpu or memory works,
// whatever the template suggests: a webhook may add what that lacks.
func (a *Autoscaler) Computes(m Metric) bool {
	return slices.ContainsFunc(a.Readings(), func(r Reading) bool {
		return r.Name == m.Name && r.Container == m.Container && r.TargetType == m.TargetType && !r.Failed()
	})
}

// Pods returns the pods from the cluster that w's selector matches.
func (w *Workload) Pods() []*Workload { return w.Selection().Pods }

// Made reports whether w's controller made the pod, through a ReplicaSet or directly.
func (w *Workload) Made(pod *Workload) bool {
	kind, name := pod.controller()
	hash, isOwn := strings.CutPrefix(name, w.Name+"-")
	return kind == w.Kind && name == w.Name || kind == "ReplicaSet" && isOwn && !strings.Contains(hash, "-")
}

// OwnPod returns one of the pods that w's controller made, or nil. Unlike the template, it has the injected containers.
func (w *Workload) OwnPod() *Workload {
	if i := slices.IndexFunc(w.Pods(), w.Made); i >= 0 {
		return w.Pods()[i]
	}
	return nil
}

// The API groups that serve metrics.
const (
	ResourceMetricsAPI = "metrics.k8s.io"
	CustomMetricsAPI   = "custom.metrics.k8s.io"
	ExternalMetricsAPI = "external.metrics.k8s.io"
)

// MetricsAPIs lists those groups.
var MetricsAPIs = []string{ResourceMetricsAPI, CustomMetricsAPI, ExternalMetricsAPI}

// A MetricsAPI is what a cluster tells of one of them. The zero value tells nothing.
type MetricsAPI struct {
	// Fault says why it cannot be used, or is "".
	Fault   string
	Version string
	// Namespace and Service are those of its server. They are "" if the user may not read APIServices.
	Namespace, Service string
	// Metrics has the names that it lists, if IsListed is set.
	Metrics  []string
	IsListed bool
}

// API returns the API group that serves the metric.
func (m Metric) API() string {
	switch {
	case m.Type.OnResource():
		return ResourceMetricsAPI
	case m.Type == External:
		return ExternalMetricsAPI
	}
	return CustomMetricsAPI
}
