package scaling

import (
	"cmp"
	"fmt"
)

// Meaning says in absolute terms when a metric scales w, which may be nil.
func (m Metric) Meaning(w *Workload) string {
	label := cmp.Or(m.Name, "a metric")
	if m.Container != "" {
		label += " of container " + m.Container
	}
	percent, isPercent := m.Percent()
	switch {
	case m.shape == shapeTrigger && !m.Measured():
		return label + ": a KEDA trigger"
	case isPercent && w == nil:
		return fmt.Sprintf("%s: %d%% of the request", label, percent)
	case isPercent:
		if threshold := m.Threshold(w.Resources(m.Name)); threshold != "" {
			return label + ": " + threshold
		}
		return fmt.Sprintf("%s: %d%% of a request that is missing", label, percent)
	}
	value, ok := Quantity(m.TargetValue)
	switch {
	case !ok || m.TargetType == "" || m.TargetType == Utilization:
		return label + ": no valid target"
	case m.TargetType == Value:
		return fmt.Sprintf("%s: scales above %s in all", label, &value)
	}
	unit := ""
	if _, bare := m.TargetValue.Int(); bare && m.Measured() {
		unit = map[string]string{CPU: " cores", Memory: " bytes"}[m.Name]
	}
	return fmt.Sprintf("%s: scales above %s%s a pod", label, m.TargetValue.Text(), unit)
}

// Threshold says at what use a Utilization metric scales pods with these resources,
// or "" if that cannot be computed.
func (m Metric) Threshold(p PodResources) string {
	percent, ok := m.Percent()
	request, complete := p.Total(Requests, m.Container)
	if !ok || !complete || request.IsZero() || !m.Measured() {
		return ""
	}
	return fmt.Sprintf("%d%% of %s, so it scales above %s a pod", percent, Share(m.Name, request, 100), Share(m.Name, request, percent))
}
