package scaling

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
)

// The resources that the metrics API reports.
const (
	CPU    = "cpu"
	Memory = "memory"
)

const defaultCPUPercent = 80

// A MetricType says where a metric comes from.
type MetricType string

// The metric types. KEDA's triggers are External, except those on cpu and memory.
const (
	ContainerResource MetricType = "ContainerResource"
	External          MetricType = "External"
	ObjectMetric      MetricType = "Object"
	Pods              MetricType = "Pods"
	Resource          MetricType = "Resource"
)

// MetricTypes lists the metric types.
var MetricTypes = []MetricType{ContainerResource, External, ObjectMetric, Pods, Resource}

// Field returns the key that describes a metric of this type.
func (t MetricType) Field() string { return metricFields[t] }

var metricFields = map[MetricType]string{
	ContainerResource: "containerResource", External: "external", ObjectMetric: "object", Pods: "pods",
	Resource: "resource",
}

// OnResource reports whether metrics of this type measure cpu or memory.
func (t MetricType) OnResource() bool { return t == Resource || t == ContainerResource }

// Takes returns the target types that metrics of this type can have.
func (t MetricType) Takes() []TargetType {
	switch {
	case t.OnResource():
		return []TargetType{Utilization, AverageValue}
	case t == Pods:
		return []TargetType{AverageValue}
	}
	return []TargetType{AverageValue, Value}
}

// A TargetType says how a metric's target value is meant.
type TargetType string

// The target types.
const (
	Utilization  TargetType = "Utilization"
	AverageValue TargetType = "AverageValue"
	Value        TargetType = "Value"
)

// TargetTypes lists the target types.
var TargetTypes = []TargetType{Utilization, AverageValue, Value}

var targetFields = map[TargetType]struct{ current, legacy string }{
	Utilization:  {"averageUtilization", "targetAverageUtilization"},
	AverageValue: {"averageValue", "targetAverageValue"},
	Value:        {"value", "targetValue"},
}

// Field returns the key that holds a target value of this type.
func (t TargetType) Field() string { return targetFields[t].current }

// LegacyField returns the key that held it in autoscaling/v2beta1.
func (t TargetType) LegacyField() string { return targetFields[t].legacy }

// ParseTargetType reads a target type in any case, or returns "".
func ParseTargetType(text string) TargetType {
	for _, targetType := range TargetTypes {
		if strings.EqualFold(text, string(targetType)) {
			return targetType
		}
	}
	return ""
}

// shape is how a metric is written.
type shape int

const (
	shapeV2 shape = iota
	shapeV2beta1
	shapeV1
	shapeAnnotation
	shapeTrigger
)

// A Metric is an entry of an HPA's metrics or of KEDA's triggers, read as the
// controller does: by the fields that are set, whatever its types claim. What
// cannot be determined is left empty.
type Metric struct {
	Entry manifest.Value
	Type  MetricType
	// Name is the resource's or the metric's, or the type of a KEDA trigger.
	Name       string
	Container  string
	TargetType TargetType
	// TargetValue is the field with the number. For the default metric it is not set.
	TargetValue manifest.Value

	shape shape
}

// MetricTypeOf returns the type that an entry's one source field implies, or
// among several the one that it claims, or "".
func MetricTypeOf(entry manifest.Value) MetricType {
	present := make([]MetricType, 0, 5)
	for _, t := range MetricTypes {
		if entry.Get(t.Field()).IsSet() {
			if strings.EqualFold(entry.Get("type").Str(), string(t)) {
				return t
			}
			present = append(present, t)
		}
	}
	if len(present) != 1 {
		return ""
	}
	return present[0]
}

// ReadMetric reads one entry of an HPA's metrics.
func ReadMetric(entry manifest.Value) Metric {
	m := Metric{Entry: entry, Type: MetricTypeOf(entry)}
	if m.Type == "" {
		return m
	}
	source := entry.Get(m.Type.Field())
	if m.Type == ContainerResource {
		m.Container = source.Get("container").Text()
	}
	if m.Type.OnResource() {
		m.Name = source.Get("name").Text()
	} else {
		m.Name = cmp.Or(source.Get("metric", "name").Text(), source.Get("metricName").Text())
	}
	// The controller ignores a value that the metric's type does not take.
	values := m.readTarget(source, m.Type.Takes())
	if values == 0 {
		m.readTarget(source, TargetTypes)
	}
	return m
}

// readTarget returns how many target values of the given types are set. If there is exactly one, it becomes the target.
func (m *Metric) readTarget(source manifest.Value, types []TargetType) (values int) {
	target := source.Get("target")
	for _, t := range types {
		value := target.Get(t.Field())
		written := shapeV2
		if !value.IsSet() {
			value = source.Get(t.LegacyField())
			written = shapeV2beta1
		}
		if value.IsSet() {
			m.TargetType = t
			m.TargetValue = value
			m.shape = written
			values++
		}
	}
	if values > 1 {
		m.TargetType = ""
		m.TargetValue = manifest.Value{}
	}
	return values
}

// InAnnotation reports whether the metric stands in an annotation's JSON, where no edit reaches.
func (m Metric) InAnnotation() bool { return m.shape == shapeAnnotation }

func readTrigger(entry manifest.Value) Metric {
	m := Metric{Entry: entry, Type: External, Name: entry.Get("type").Str(), shape: shapeTrigger}
	if !isCPUOrMemory(m.Name) {
		return m
	}
	m.Type = Resource
	m.TargetValue = entry.Get("metadata", "value")
	m.TargetType = ParseTargetType(m.triggerTargetType().Str())
	if old := entry.Get("metadata", "type"); old.IsSet() && ParseTargetType(old.Str()) != m.TargetType {
		m.TargetType = ""
	}
	m.Container = entry.Get("metadata", "containerName").Text()
	if m.Container != "" {
		m.Type = ContainerResource
	}
	return m
}

// triggerTargetType returns metricType, or the field it replaced if only that is set.
func (m Metric) triggerTargetType() manifest.Value {
	current := m.Entry.Get("metricType")
	old := m.Entry.Get("metadata", "type")
	if !current.IsSet() && old.IsSet() {
		return old
	}
	return current
}

// IsCPUOrMemory reports whether the metric is on cpu or memory.
func (m Metric) IsCPUOrMemory() bool { return m.Type.OnResource() && isCPUOrMemory(m.Name) }

func isCPUOrMemory(name string) bool { return name == CPU || name == Memory }

// NeedsRequest reports whether the metric divides the use of cpu or memory by a request.
func (m Metric) NeedsRequest() bool { return m.IsCPUOrMemory() && m.TargetType == Utilization }

// Percent returns the target of a Utilization metric.
func (m Metric) Percent() (int64, bool) {
	if m.shape == shapeV1 && !m.TargetValue.IsSet() {
		return defaultCPUPercent, true
	}
	percent, ok := m.TargetValue.Int()
	isPositive := ok && percent > 0
	return percent, isPositive && m.TargetType == Utilization
}

// AsUtilization returns the edits that make the target a percentage of the request.
func (m Metric) AsUtilization(percent int64) []manifest.Edit {
	switch m.shape {
	case shapeTrigger:
		edits := []manifest.Edit{m.triggerTargetType().Set(string(Utilization))}
		if text := strconv.FormatInt(percent, 10); m.TargetValue.Str() != text {
			edits = append(edits, m.TargetValue.Set(text))
		}
		return edits
	case shapeV2beta1:
		return []manifest.Edit{m.TargetValue.Set(percent), m.TargetValue.Rename(Utilization.LegacyField())}
	}
	var edits []manifest.Edit
	if stated := m.TargetValue.Parent().Get("type"); stated.Str() != string(Utilization) {
		edits = append(edits, stated.Set(string(Utilization)))
	}
	if m.TargetValue.Any() != percent {
		edits = append(edits, m.TargetValue.Set(percent))
	}
	return append(edits, m.TargetValue.Rename(Utilization.Field()))
}
