package timeline

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/hpafix/hpafix/internal/controller"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Metric is one of an HPA's metrics, as kube-state-metrics tells them apart.
type Metric struct {
	Name string
	// Container is set for a metric of type ContainerResource.
	Container  string
	TargetType scaling.TargetType
}

func metricOf(m scaling.Metric) Metric {
	return Metric{Name: m.Name, Container: m.Container, TargetType: m.TargetType}
}

func (m Metric) String() string {
	if m.Container != "" {
		return m.Name + " of " + m.Container
	}
	return m.Name
}

// Format writes a reading or a target for people to read.
func (m Metric) Format(value float64) string {
	switch {
	case m.TargetType == scaling.Utilization:
		return fmt.Sprintf("%.0f%%", value)
	case m.isResource():
		return scaling.Format(m.Name, value)
	case math.Abs(value) >= 100:
		return fmt.Sprintf("%.0f", value)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func (m Metric) isResource() bool { return m.Name == scaling.CPU || m.Name == scaling.Memory }

// IsBytes reports whether the readings are amounts of memory.
func (m Metric) IsBytes() bool {
	return m.Name == scaling.Memory && m.TargetType != scaling.Utilization
}

// isShared reports whether more pods lower the reading.
func (m Metric) isShared() bool { return m.Name != scaling.Memory }

// kind returns how the controller computes the metric. The series do not tell its type, so that is taken from the HPA.
func (m Metric) kind(hpa *scaling.Autoscaler) controller.Kind {
	for _, today := range hpa.Metrics() {
		if metricOf(today) == m {
			return today.Model().Kind
		}
	}
	switch {
	case m.Name == scaling.CPU:
		return controller.CPU
	case m.TargetType == scaling.Value:
		return controller.Value
	}
	return controller.PerPod
}

// hpaOf returns the HPA that does an autoscaler's work. If KEDA has none at the moment, the ScaledObject stands in.
func hpaOf(a *scaling.Autoscaler) *scaling.Autoscaler {
	if hpa := a.HPA(); hpa != nil {
		return hpa
	}
	return a
}

// describe gives an autoscaler's bounds and targets.
func describe(a *scaling.Autoscaler) string {
	least, most := a.Bounds()
	parts := []string{fmt.Sprintf("%d-%d pods", least.Count, most.Count)}
	for _, m := range hpaOf(a).Metrics() {
		text := metricOf(m).String()
		if target := m.Model().Target; target > 0 {
			text += " at " + metricOf(m).Format(target)
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, ", ")
}

// Brief writes a duration to the minute. A shorter one is in seconds, and a long one in days.
func Brief(d time.Duration) string {
	if d < time.Minute {
		return d.Round(time.Second).String()
	}
	if d >= 48*time.Hour {
		return fmt.Sprintf("%.1f days", d.Hours()/24)
	}
	text := strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
	return strings.Replace(text, "h0m", "h", 1)
}
