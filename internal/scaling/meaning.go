package scaling

import (
	"cmp"
	"fmt"
	"strings"
)

// bareUnits are what a target on a resource means if it has no suffix.
var bareUnits = map[string]string{CPU: " cores", Memory: " bytes"}

// Meaning says in absolute terms when a metric scales w, which may be nil.
func (m Metric) Meaning(w *Workload) string {
	label := cmp.Or(m.Name, "a metric")
	if m.Container != "" {
		label += " of container " + m.Container
	}
	percent, isPercent := m.Percent()
	switch {
	case m.shape == shapeTrigger && !m.IsCPUOrMemory():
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
	isAbsolute := m.TargetType != "" && m.TargetType != Utilization
	switch {
	case !ok || !isAbsolute:
		return label + ": no valid target"
	case m.TargetType == Value:
		return fmt.Sprintf("%s: scales above %s in all", label, &value)
	}
	unit := ""
	if _, bare := m.TargetValue.Int(); bare && m.IsCPUOrMemory() {
		unit = bareUnits[m.Name]
	}
	return fmt.Sprintf("%s: scales above %s%s a pod", label, m.TargetValue.Text(), unit)
}

// Threshold says at what use a Utilization metric scales pods with these resources,
// or "" if that cannot be computed.
func (m Metric) Threshold(p PodResources) string {
	percent, ok := m.Percent()
	if !ok || !m.IsCPUOrMemory() {
		return ""
	}
	request, complete := p.Total(Requests, m.Container)
	if !complete || request.IsZero() {
		return ""
	}
	return fmt.Sprintf("%d%% of %s, so it scales above %s a pod", percent, Share(m.Name, request, 100),
		Share(m.Name, request, percent))
}

// ThresholdPerPod returns the use of one of w's pods, in cores or bytes, at which a metric on cpu or memory is on
// target.
func (m Metric) ThresholdPerPod(w *Workload) (threshold float64, isKnown bool) {
	if percent, ok := m.Percent(); ok && m.IsCPUOrMemory() {
		request, complete := w.Resources(m.Name).Total(Requests, m.Container)
		return request.AsApproximateFloat64() * float64(percent) / 100, complete
	}
	amount, ok := Quantity(m.TargetValue)
	isUseOfPod := m.IsCPUOrMemory() && m.TargetType == AverageValue
	return amount.AsApproximateFloat64(), ok && isUseOfPod
}

// Brief is Meaning in a few words, for a table.
func (m Metric) Brief(w *Workload) string {
	percent, isPercent := m.Percent()
	if !isPercent {
		return strings.TrimSpace(m.Name + " " + m.TargetValue.Text())
	}
	if w == nil || !m.IsCPUOrMemory() {
		return fmt.Sprintf("%s %d%%", m.Name, percent)
	}
	request, complete := w.Resources(m.Name).Total(Requests, m.Container)
	if !complete || request.IsZero() {
		return fmt.Sprintf("%s %d%% of ?", m.Name, percent)
	}
	return fmt.Sprintf("%s %d%% of %s", m.Name, percent, Share(m.Name, request, 100))
}

// Brief gives the reading beside the target, as kubectl does.
func (r Reading) Brief() string {
	current := r.Current.Get(r.TargetType.Field())
	unit := ""
	text := cmp.Or(current.Text(), "?")
	if r.TargetType == Utilization {
		unit = "%"
	} else if amount, ok := Quantity(current); ok && r.IsCPUOrMemory() {
		text = Share(r.Name, amount, 100)
	}
	if current.IsSet() {
		text += unit
	}
	return fmt.Sprintf("%s %s/%s%s", r.Name, text, r.TargetValue.Text(), unit)
}
