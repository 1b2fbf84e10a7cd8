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
		if threshold := m.Threshold(w.Budget(m.Name)); threshold != "" {
			return label + ": " + threshold
		}
		return fmt.Sprintf("%s: %d%% of a request that is missing", label, percent)
	}
	goal, ok := Quantity(m.Goal)
	switch {
	case !ok || m.Aim == "" || m.Aim == Utilization:
		return label + ": no valid target"
	case m.Aim == Value:
		return fmt.Sprintf("%s: scales above %s in all", label, &goal)
	}
	unit := ""
	if _, bare := m.Goal.Int(); bare && m.Measured() {
		unit = map[string]string{CPU: " cores", Memory: " bytes"}[m.Name]
	}
	return fmt.Sprintf("%s: scales above %s%s a pod", label, m.Goal.Text(), unit)
}

// Threshold says at what use a Utilization metric scales pods with this budget,
// or "" if that cannot be computed.
func (m Metric) Threshold(b Budget) string {
	percent, ok := m.Percent()
	request, complete := b.Total(Requests, m.Container)
	if !ok || !complete || request.IsZero() || !m.Measured() {
		return ""
	}
	return fmt.Sprintf("%d%% of %s, so it scales above %s a pod", percent, Share(m.Name, request, 100), Share(m.Name, request, percent))
}
