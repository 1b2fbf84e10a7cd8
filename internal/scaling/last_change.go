package scaling

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hpafix/hpafix/internal/controller"
	"github.com/hpafix/hpafix/internal/lazy"
)

// A Change is one that the controller made to the count.
type Change struct {
	At time.Time
	// Size is the new count, or nil if the change has no event. Reason is in the controller's words.
	Size    *int64
	Reason  string
	Repeats Repeats
}

// Repeats are changes that an event counts, without giving their times. They came between Since and the event's last.
type Repeats struct {
	Times int64
	Since time.Time
}

var (
	rescaleMessage = lazy.Regexp(`New size: (\d+); reason: ?(.*)`)
	// aboveTarget finds the name in the reasons for each type of metric. An external one has its selector in brackets.
	aboveTarget = lazy.Regexp(`^(?:(\S+) (?:container )?resource|\S+ metric ([^\s(]+)).* above target$`)
)

// Changes returns the changes of the count that still have events, oldest first. Each has a Size.
func (a *Autoscaler) Changes() (changes []Change) {
	for _, event := range a.rescaleEvents() {
		changes = append(changes, changesIn(event)...)
	}
	slices.SortStableFunc(changes, func(c, other Change) int { return c.At.Compare(other.At) })
	return changes
}

// changesIn returns the first and the last of the changes that one event stands for.
func changesIn(event *Object) []Change {
	message := event.Get("message").Str()
	parts := rescaleMessage().FindStringSubmatch(message)
	if parts == nil {
		return nil
	}
	size, _ := strconv.ParseInt(parts[1], 10, 64)
	last := Change{Size: &size, Reason: parts[2]}
	last.At, _ = time.Parse(time.RFC3339, lastSeen(event))
	first := last
	first.At, _ = time.Parse(time.RFC3339, event.Get("firstTimestamp").Text())

	times := bound(event.Get("count"), 1).Count
	switch {
	case times <= 1 || first.At.IsZero():
		return []Change{last}
	case strings.HasPrefix(message, "(combined"): // This counts changes of all sizes, and shows only the last.
		last.Repeats = Repeats{Times: times - 1, Since: first.At}
		return []Change{last}
	}
	last.Repeats = Repeats{Times: times - 2, Since: first.At}
	return []Change{first, last}
}

// LastChange returns the controller's latest change of the count, if the events or the status record one.
func (a *Autoscaler) LastChange() (last Change, isKnown bool) {
	hpa := a.HPA()
	if hpa == nil || !hpa.Live() {
		return Change{}, false
	}
	if changes := a.Changes(); len(changes) > 0 {
		last = changes[len(changes)-1]
	}
	// Events expire, and the controller drops some when it has many, so the latest one may be of an earlier change.
	const eventLag = 5 * time.Second
	scaled, _ := time.Parse(time.RFC3339, hpa.Get("status", "lastScaleTime").Text())
	if scaled.Sub(last.At) > eventLag {
		last = Change{At: scaled}
	}
	return last, !last.At.IsZero()
}

// Metric returns the name of the metric that raised the count, or "".
func (c Change) Metric() string {
	parts := aboveTarget().FindStringSubmatch(c.Reason)
	if parts == nil {
		return ""
	}
	return cmp.Or(parts[1], parts[2])
}

// IsIntoBounds reports whether the controller found the count outside its bounds.
func (c Change) IsIntoBounds() bool { return strings.Contains(c.Reason, outOfBounds) }

// IsFall reports whether the controller took pods away.
func (c Change) IsFall() bool {
	return strings.Contains(c.Reason, belowTarget) || strings.Contains(c.Reason, aboveMaximum)
}

// DescribeChange describes the autoscaler's last change, in sentences.
func (a *Autoscaler) DescribeChange(c Change) string {
	when := c.At.UTC().Format("2006-01-02 15:04:05 UTC")
	age := time.Since(c.At).Round(time.Second)
	if 0 < age && age < 24*time.Hour {
		when += fmt.Sprintf(" (%s ago)", age)
	}
	if c.Size == nil {
		return fmt.Sprintf("It last changed the count at %s, and no event is at hand to say why.", when)
	}
	text := fmt.Sprintf("It last changed the count at %s, to %d, because %s.", when, *c.Size, c.Cause())
	w := a.Target().Workload
	if w == nil {
		return text
	}
	text += a.scaleUpSentence(c.Metric(), w)
	// The workload may have been read just before a change that is this new.
	count, isSet := w.Replicas().Int()
	isSettled := isSet && age > controller.SyncPeriod
	if isSettled && count != *c.Size {
		text += fmt.Sprintf(" Something other than the HPA has set it to %d since.", count)
	}
	return text
}

// Cause says why the controller made the change, as a clause.
func (c Change) Cause() string {
	switch {
	case c.Metric() == Memory: // The controller says "above target" of every rise, whatever the reading.
		return "memory was above its target, or a rollout's extra pods made it seem so"
	case c.Metric() != "":
		return c.Metric() + " was above its target"
	case c.Reason == "": // The controller gives no reason where no metric asks for the new count.
		return "the scale-down window still held an earlier, higher recommendation"
	case strings.Contains(c.Reason, BelowMinimum):
		return "it found the count below its minimum"
	case strings.Contains(c.Reason, aboveMaximum):
		return "it found the count above its maximum"
	case strings.Contains(c.Reason, belowTarget):
		return "all metrics were below their targets"
	}
	return strconv.Quote(c.Reason)
}

// scaleUpSentence says above what use a Utilization metric adds pods, which is often less than the user expects.
// It starts with a space, so that it can be appended.
func (a *Autoscaler) scaleUpSentence(name string, w *Workload) string {
	var sentences []string
	for _, m := range a.HPA().Metrics() {
		percent, isPercent := m.Percent()
		if m.Name != name || !isPercent {
			continue
		}
		if request, isKnown := cmp.Or(w.OwnPod(), w).Resources(name).Total(Requests, m.Container); isKnown {
			above := int64(math.Floor(float64(percent) * a.HPA().Settings().GrowsAbove()))
			sentences = append(sentences, fmt.Sprintf(" It adds pods when each uses more than %s of %s.",
				Share(name, request, above), name))
		}
	}
	if len(sentences) != 1 { // The event does not say which container it means.
		return ""
	}
	return sentences[0]
}
