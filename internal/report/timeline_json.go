package report

import (
	"math"
	"time"

	"github.com/hpafix/hpafix/internal/timeline"
)

// These types are a promise to programs: fields may be added, and none changed.
type (
	timelinesJSON struct {
		intervalJSON
		Warnings    []string       `json:"warnings"`
		Autoscalers []timelineJSON `json:"autoscalers"`
	}
	intervalJSON struct {
		From time.Time `json:"from"`
		To   time.Time `json:"to"`
	}
	timelineJSON struct {
		Kind      string          `json:"kind"`
		Namespace string          `json:"namespace"`
		Name      string          `json:"name"`
		Source    timeline.Source `json:"source"`
		Changes   []countStepJSON `json:"changes"`
		Periods   []periodJSON    `json:"periods"`
		Gaps      []intervalJSON  `json:"gaps"`
		Notes     []string        `json:"notes,omitempty"`
		Replay    *replayJSON     `json:"replay,omitempty"`
	}
	countStepJSON struct {
		Time        time.Time      `json:"time"`
		Until       time.Time      `json:"until"`
		From        *int64         `json:"from"`
		To          int64          `json:"to"`
		Rollout     bool           `json:"rollout"`
		Cause       timeline.Cause `json:"cause"`
		Metric      string         `json:"metric,omitempty"`
		Explanation string         `json:"explanation"`
	}
	periodJSON struct {
		intervalJSON
		State timeline.State `json:"state"`
	}
	replayJSON struct {
		Current *outcomeJSON `json:"current,omitempty"`
		Overlay *outcomeJSON `json:"overlay,omitempty"`
		Limits  []string     `json:"limits"`
	}
	outcomeJSON struct {
		Pods     float64     `json:"pods"`
		Cores    float64     `json:"cores"`
		Short    float64     `json:"short"`
		Rescales int         `json:"rescales"`
		Counts   []countJSON `json:"counts"`
	}
	countJSON struct {
		Time time.Time `json:"time"`
		Pods int64     `json:"pods"`
	}
)

func (r Timelines) json() ([]byte, error) {
	out := timelinesJSON{intervalOf(r.Interval), append([]string{}, r.Warnings...), []timelineJSON{}}
	for _, t := range r.All {
		out.Autoscalers = append(out.Autoscalers, timelineOf(t))
	}
	return IndentedJSON(out)
}

func timelineOf(t *timeline.Timeline) timelineJSON {
	out := timelineJSON{
		Kind: t.Autoscaler.Kind, Namespace: t.Autoscaler.Namespace, Name: t.Autoscaler.Name, Source: t.Source,
		Changes: []countStepJSON{}, Periods: []periodJSON{}, Gaps: []intervalJSON{}, Notes: t.Notes,
	}
	for _, c := range t.Changes {
		change := countStepJSON{
			Time: inSeconds(c.Time), Until: inSeconds(c.Until), To: c.To,
			Rollout: c.Rollout, Cause: c.Cause, Metric: c.Metric, Explanation: c.Why,
		}
		if c.From != timeline.UnknownCount {
			change.From = &c.From
		}
		out.Changes = append(out.Changes, change)
	}
	for _, p := range t.Periods {
		out.Periods = append(out.Periods, periodJSON{intervalOf(p.Interval), p.State})
	}
	for _, gap := range t.Gaps {
		out.Gaps = append(out.Gaps, intervalOf(gap))
	}
	if replay := t.Replay; replay != nil {
		limits := append([]string{}, replay.Limits...)
		out.Replay = &replayJSON{outcomeOf(replay.Current), outcomeOf(replay.Overlay), limits}
	}
	return out
}

func outcomeOf(o *timeline.Outcome) *outcomeJSON {
	if o == nil {
		return nil
	}
	out := &outcomeJSON{
		Pods: thousandths(o.Pods), Cores: thousandths(o.Cores), Short: math.Round(o.Short*1e5) / 1e5,
		Rescales: o.Rescales,
	}
	for _, count := range o.Counts {
		out.Counts = append(out.Counts, countJSON{inSeconds(count.Time), count.Pods})
	}
	return out
}

func intervalOf(i timeline.Interval) intervalJSON {
	return intervalJSON{inSeconds(i.From), inSeconds(i.To)}
}

func inSeconds(at time.Time) time.Time { return at.UTC().Truncate(time.Second) }
