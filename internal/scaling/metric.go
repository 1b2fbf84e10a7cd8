package scaling

import (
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

// The metric types. KEDA's triggers are External, but for cpu and memory.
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
func (t MetricType) Field() string { return strings.ToLower(string(t[:1])) + string(t[1:]) }

// OnResource reports whether metrics of this type measure cpu or memory.
func (t MetricType) OnResource() bool { return t == Resource || t == ContainerResource }

// An Aim says what a metric's goal is a goal for: Kubernetes' target type.
type Aim string

// The target types.
const (
	Utilization  Aim = "Utilization"
	AverageValue Aim = "AverageValue"
	Value        Aim = "Value"
)

// Aims lists the target types.
var Aims = []Aim{Utilization, AverageValue, Value}

// Field returns the key that holds a goal with this aim.
func (a Aim) Field() string {
	return map[Aim]string{Utilization: "averageUtilization", AverageValue: "averageValue", Value: "value"}[a]
}

// LegacyField returns the key that held it in autoscaling/v2beta1.
func (a Aim) LegacyField() string { return "target" + strings.ToUpper(a.Field()[:1]) + a.Field()[1:] }

// ParseAim reads a target type in any case, or returns "".
func ParseAim(text string) Aim {
	for _, aim := range Aims {
		if strings.EqualFold(text, string(aim)) {
			return aim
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
	shapeTrigger
)

// A Metric is an entry of an HPA's metrics or of KEDA's triggers, read as the
// controller does: by the fields that are set, whatever its types claim. What
// cannot be told is left empty.
type Metric struct {
	Entry manifest.Value
	Type  MetricType
	// Name is the resource's or the metric's, or the type of a KEDA trigger.
	Name      string
	Container string
	Aim       Aim
	// Goal is the field with the number. For the default metric it is not set.
	Goal manifest.Value

	shape shape
}

// MetricTypeOf returns the type that an entry's one source field implies, or
// among several the one that it claims, or "".
func MetricTypeOf(entry manifest.Value) MetricType {
	var present []MetricType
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

func readMetric(entry manifest.Value) Metric {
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
	} else if m.Name = source.Get("metric", "name").Text(); m.Name == "" {
		m.Name = source.Get("metricName").Text()
	}
	goals := 0
	for _, aim := range Aims {
		if goal := source.Get("target", aim.Field()); goal.IsSet() {
			m.Aim, m.Goal, m.shape, goals = aim, goal, shapeV2, goals+1
		} else if goal := source.Get(aim.LegacyField()); goal.IsSet() {
			m.Aim, m.Goal, m.shape, goals = aim, goal, shapeV2beta1, goals+1
		}
	}
	if goals > 1 {
		m.Aim, m.Goal = "", manifest.Value{}
	}
	return m
}

func readTrigger(entry manifest.Value) Metric {
	m := Metric{Entry: entry, Type: External, Name: entry.Get("type").Str(), shape: shapeTrigger}
	if m.Name != CPU && m.Name != Memory {
		return m
	}
	m.Type, m.Goal, m.Aim = Resource, entry.Get("metadata", "value"), ParseAim(m.triggerAim().Str())
	if old := entry.Get("metadata", "type"); old.IsSet() && ParseAim(old.Str()) != m.Aim {
		m.Aim = ""
	}
	if m.Container = entry.Get("metadata", "containerName").Text(); m.Container != "" {
		m.Type = ContainerResource
	}
	return m
}

// triggerAim returns metricType, or the field it replaced if only that is set.
func (m Metric) triggerAim() manifest.Value {
	current, old := m.Entry.Get("metricType"), m.Entry.Get("metadata", "type")
	if !current.IsSet() && old.IsSet() {
		return old
	}
	return current
}

// Measured reports whether the metric is on cpu or memory.
func (m Metric) Measured() bool { return m.Type.OnResource() && (m.Name == CPU || m.Name == Memory) }

// Percent returns the goal of a Utilization metric.
func (m Metric) Percent() (int64, bool) {
	if m.shape == shapeV1 && !m.Goal.IsSet() {
		return defaultCPUPercent, true
	}
	percent, ok := m.Goal.Int()
	return percent, ok && percent > 0 && m.Aim == Utilization
}

// AsUtilization returns the edits that make the goal a percentage of the request.
func (m Metric) AsUtilization(percent int64) []manifest.Edit {
	switch m.shape {
	case shapeTrigger:
		edits := []manifest.Edit{m.triggerAim().Set(string(Utilization))}
		if text := strconv.FormatInt(percent, 10); m.Goal.Str() != text {
			edits = append(edits, m.Goal.Set(text))
		}
		return edits
	case shapeV2beta1:
		return []manifest.Edit{m.Goal.Set(percent), m.Goal.Rename(Utilization.LegacyField())}
	}
	var edits []manifest.Edit
	if aim := m.Goal.Parent().Get("type"); aim.Str() != string(Utilization) {
		edits = append(edits, aim.Set(string(Utilization)))
	}
	if m.Goal.Any() != percent {
		edits = append(edits, m.Goal.Set(percent))
	}
	return append(edits, m.Goal.Rename(Utilization.Field()))
}
