package scaling

import (
	"cmp"
	"strings"
	"time"
)

// RescaleReason is the reason of the event that the controller records for each change of a count.
const RescaleReason = "SuccessfulRescale"

// BelowMinimum is in the message of such an event if the controller found the count below its minimum.
const BelowMinimum = "below Spec.MinReplicas"

// These are in the messages for the other reasons.
const (
	aboveMaximum = "above Spec.MaxReplicas"
	outOfBounds  = "Current number of replicas"
	belowTarget  = "below target"
)

// LastWarning returns the message of the latest warning about an object whose reason starts with a prefix, or "".
func (r *Release) LastWarning(o *Object, reason string) (message string) {
	latest := ""
	for _, event := range r.events.Best(o.Namespace, o.Kind+"/"+o.Name) {
		at := lastSeen(event)
		if strings.HasPrefix(event.Get("reason").Str(), reason) && at >= latest {
			message = strings.TrimRight(event.Get("message").Str(), ". \n")
			latest = at
		}
	}
	return message
}

// lastSeen returns an event's latest time. The newer events API, which KEDA uses, leaves lastTimestamp empty.
func lastSeen(event *Object) string {
	return cmp.Or(event.Get("series", "lastObservedTime").Text(), event.Get("lastTimestamp").Text(),
		event.Get("eventTime").Text())
}

// A Rescale is one change of the count, which the controller may have made many times.
type Rescale struct {
	// Message is the controller's, such as "New size: 6; reason: cpu resource utilization above target".
	Message string
	Times   int64
	// First and Last say how long ago it was first and last made.
	First, Last time.Duration
}

// IsDown reports whether the metrics took pods away.
func (r Rescale) IsDown() bool { return strings.Contains(r.Message, belowTarget) }

// IsIntoRange reports whether the controller found the count outside its bounds.
func (r Rescale) IsIntoRange() bool { return strings.Contains(r.Message, outOfBounds) }

// IsUpToMinimum reports whether the controller found the count below its minimum.
func (r Rescale) IsUpToMinimum() bool { return strings.Contains(r.Message, BelowMinimum) }

// rescaleEvents returns the HPA's events about its changes of the count.
func (a *Autoscaler) rescaleEvents() (events []*Object) {
	hpa := a.HPA()
	if hpa == nil || !hpa.Live() {
		return nil
	}
	uid := hpa.Get("metadata", "uid").Text()
	for _, event := range a.release.events.Best(hpa.Namespace, hpa.Kind+"/"+hpa.Name) {
		// An earlier HPA of this name may have left events.
		isOwn := cmp.Or(event.Get("involvedObject", "uid").Text(), uid) == uid
		if isOwn && event.Get("reason").Str() == RescaleReason {
			events = append(events, event)
		}
	}
	return events
}

// Rescales returns the changes of the count that still have events. A cluster keeps events for about an hour.
func (a *Autoscaler) Rescales() (rescales []Rescale) {
	for _, event := range a.rescaleEvents() {
		message := event.Get("message").Str()
		// A combined event counts changes of all sizes, and shows only the last.
		if !strings.HasPrefix(message, "(combined") {
			rescales = append(rescales, Rescale{
				Message: message,
				Times:   bound(event.Get("count"), 1).Count,
				First:   Age(event.Get("firstTimestamp")),
				Last:    Age(event.Get("lastTimestamp")),
			})
		}
	}
	return rescales
}
