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
				Value:   c,
				Status:  c.Get("status").Str(),
				Reason:  c.Get("reason").Str(),
				Message: strings.TrimRight(c.Get("message").Str(), ". \n"),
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

// A Reading is the value that the controller last computed for one metric.
type Reading struct {
	Metric
	// Current is the status's own entry, with averageValue, averageUtilization or value. It is not set if the
	// metric failed.
	Current manifest.Value
}

// freshReadingsFrom is the first minor version of Kubernetes that updates the readings when a metric fails.
const freshReadingsFrom = 29

// Readings returns the readings in the status, or nothing until the controller has tried the metrics as they now are.
func (a *Autoscaler) Readings() (readings []Reading) {
	hpa := a.HPA()
	isRunning := hpa != nil && hpa.Live()
	if !isRunning || !a.Live() {
		return nil
	}
	// When the controller gives up before it reads the metrics, it leaves the old conditions and readings in place.
	active := hpa.Condition("ScalingActive")
	isInactive := active.Status == "False"
	gaveUpEarly := isInactive && !strings.HasPrefix(active.Reason, "FailedGet")
	if gaveUpEarly || hpa.Condition("AbleToScale").Status == "False" {
		return nil
	}
	slots := hpa.Get("status", "currentMetrics").Items()
	if len(slots) != len(hpa.Metrics()) {
		if !isInactive {
			return nil
		}
		slots = make([]manifest.Value, len(hpa.Metrics()))
	}
	// Before 1.29 a controller that fails keeps its last readings, and says only which type of metric failed first.
	hasEmptySlot := slices.ContainsFunc(slots, func(slot manifest.Value) bool { return slot.Get("type").Str() == "" })
	marksFailedMetrics := a.release.Version.Minor >= freshReadingsFrom && hasEmptySlot
	isStale := isInactive && !marksFailedMetrics
	isAtZero := hpa.Condition("ScaledToZero").Status == "True"
	for i, m := range hpa.Metrics() {
		current := slots[hpa.storedIndex(i)].Get(m.Type.Field(), "current")
		// At zero there is no pod to divide by, so all that counts is the failure of a metric that needs no pods.
		needsNoPods := m.Type == External || m.Type == ObjectMetric
		failsWithoutPods := needsNoPods && !current.IsSet()
		if isAtZero && !failsWithoutPods {
			continue
		}
		switch {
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
	own := a.Metrics()[i]
	isSame := func(entry manifest.Value) bool {
		m := ReadMetric(entry)
		return m.Type == own.Type && m.hasNameAndContainerOf(own)
	}
	stored := a.Unedited().Get("spec", "metrics").Items()
	if len(stored) != len(a.Metrics()) || isSame(stored[i]) {
		return i
	}
	if moved := slices.IndexFunc(stored, isSame); moved >= 0 {
		return moved
	}
	return i
}

func (m Metric) hasNameAndContainerOf(other Metric) bool {
	return m.Name == other.Name && m.Container == other.Container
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
// whatever the template suggests: a webhook may add a request that the template lacks.
func (a *Autoscaler) Computes(m Metric) bool {
	return slices.ContainsFunc(a.Readings(), func(r Reading) bool {
		isOfMetric := r.hasNameAndContainerOf(m) && r.TargetType == m.TargetType
		return isOfMetric && !r.Failed()
	})
}

// Pods returns the pods from the cluster that w's selector matches.
func (w *Workload) Pods() []*Workload { return w.Selection().Pods }

// Made reports whether w's controller made the pod, through a ReplicaSet or directly.
func (w *Workload) Made(pod *Workload) bool {
	kind, name := pod.controller()
	if kind == w.Kind && name == w.Name {
		return true
	}
	// A ReplicaSet is named after its owner, with the hash of the template appended.
	hash, hasPrefix := strings.CutPrefix(name, w.Name+"-")
	isNamedAfter := hasPrefix && !strings.Contains(hash, "-")
	return kind == "ReplicaSet" && isNamedAfter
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

// A MetricsAPI is the state of one of those groups in a cluster. The zero value means that nothing is known.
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
