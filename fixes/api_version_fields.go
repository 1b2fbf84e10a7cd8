package fixes

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A migration gathers the edits that move older fields to their place in v2.
type migration struct {
	edits    []manifest.Edit
	stale    []manifest.Value
	conflict string
	// completesMetric is set if a metric lacks a field that an old one supplies.
	completesMetric bool
}

func migrate(a *scaling.Autoscaler) migration {
	var m migration
	for _, entry := range a.MetricList().Items() {
		m.metric(entry)
	}
	m.cpuPercentage(a)
	return m
}

// contradictsItself reports whether an HPA states one target twice, differently.
// No rule may then rewrite its metrics: that could decide the matter by accident.
func (s *subject) contradictsItself() bool {
	if s.contradiction == nil {
		s.contradiction = new(!s.IsKEDA() && migrate(s.Autoscaler).conflict != "")
	}
	return *s.contradiction
}

func (m *migration) drop(old manifest.Value) {
	m.stale = append(m.stale, old)
	m.edits = append(m.edits, old.Delete())
}

func (m *migration) disagree(a, b manifest.Value) {
	m.conflict = fmt.Sprintf("%s and %s disagree", a.Path(), b.Path())
}

func (m *migration) move(old, to manifest.Value) {
	switch {
	case !old.Exists():
		return
	case !old.IsSet():
	case !to.IsSet():
		m.edits = append(m.edits, to.Set(old.Any()))
		m.completesMetric = true
	case !agree(old, to):
		m.disagree(old, to)
	}
	m.drop(old)
}

// agree reports whether two values mean the same, as 80, "80" and "80%" do, or 0.5 and 500m.
func agree(a, b manifest.Value) bool {
	x, errX := scaling.ParseQuantity(strings.TrimSuffix(a.Text(), "%"))
	y, errY := scaling.ParseQuantity(strings.TrimSuffix(b.Text(), "%"))
	areQuantities := errX == nil && errY == nil
	if areQuantities && x.Cmp(y) == 0 {
		return true
	}
	return reflect.DeepEqual(a.Any(), b.Any())
}

func (m *migration) metric(entry manifest.Value) {
	metricType := scaling.MetricTypeOf(entry)
	if metricType == "" {
		return
	}
	source := entry.Get(metricType.Field())
	target := source.Get("target")
	// In v2beta1 an Object metric's target was the object.
	targetIsObject := metricType == scaling.ObjectMetric && target.Get("name").IsSet()
	if targetIsObject {
		m.move(target, source.Get("describedObject"))
	}
	if !metricType.OnResource() {
		m.move(source.Get("metricName"), source.Get("metric", "name"))
		m.move(source.Get("selector"), source.Get("metric", "selector"))
		m.move(source.Get("metricSelector"), source.Get("metric", "selector"))
	}
	m.value(source, targetIsObject)
}

func (m *migration) value(source manifest.Value, wasObject bool) {
	var stated manifest.Value
	var statedType scaling.TargetType
	target := source.Get("target")
	for _, targetType := range scaling.TargetTypes {
		if value := target.Get(targetType.Field()); value.IsSet() {
			stated = value
			statedType = targetType
		}
	}
	for _, targetType := range scaling.TargetTypes {
		to := target.Get(targetType.Field())
		// v2beta1 demanded a targetValue of an Object metric even where averageValue overruled it.
		isObjectValue := wasObject && targetType == scaling.Value
		isOverruled := isObjectValue && source.Get("averageValue").IsSet()
		// The second and third places are where half-done migrations leave a target.
		for _, old := range []manifest.Value{
			source.Get(targetType.LegacyField()), source.Get(targetType.Field()), target.Get(targetType.LegacyField()),
		} {
			switch {
			case !old.Exists():
			case !old.IsSet() || isOverruled:
				m.drop(old)
			case !stated.IsSet():
				stated = old
				statedType = targetType
				if !target.Get("type").IsSet() {
					m.edits = append(m.edits, target.Get("type").Set(string(targetType)))
				}
				m.move(old, to)
			case targetType == statedType && agree(old, stated):
				m.drop(old)
			default:
				m.disagree(old, stated)
				m.drop(old)
			}
		}
	}
}

func (m *migration) cpuPercentage(a *scaling.Autoscaler) {
	old := a.CPUPercentage()
	if !old.Exists() {
		return
	}
	m.drop(old)
	if !old.IsSet() {
		return
	}
	for _, metric := range a.Metrics() {
		isCPU := metric.Type == scaling.Resource && metric.Name == scaling.CPU
		if isCPU && a.MetricList().Len() > 0 {
			if metric.TargetType != scaling.Utilization || !agree(old, metric.TargetValue) {
				m.disagree(old, metric.Entry)
			}
			return
		}
	}
	m.edits = append(m.edits, a.AddCPUMetric(old.Any(), "")...)
}
