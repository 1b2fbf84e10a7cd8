package timeline

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpafix/hpafix/internal/controller"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Replay is the recorded load under today's settings, and under an overlay's.
type Replay struct {
	// Current and Overlay are nil if nothing can be replayed.
	Current, Overlay *Outcome
	// IsChanged is false if the overlay leaves the autoscaler and its workload as they are.
	IsChanged bool
	// Limits are whole sentences on what the replay leaves out or assumes.
	Limits []string
}

// An Outcome is what the load comes to under one setup.
type Outcome struct {
	controller.Summary
	// Cores is the cpu that the pods reserve, on average.
	Cores  float64
	Counts []Count
	Curve  Curve

	// miss is the mean distance from the recorded count, in pods.
	miss float64
}

// A Count is a number of pods from some time on.
type Count struct {
	Time time.Time
	Pods int64
}

// WhatIf sets the timeline's Replay.
func (t *Timeline) WhatIf(today, overlaid Setup) {
	t.Replay = &Replay{IsChanged: today.differs(overlaid)}
	if !t.Replay.IsChanged {
		t.Replay.limit("The overlay changes nothing in this autoscaler or its workload.")
	}
	if t.recording == nil {
		t.Replay.limit("Nothing is replayed, since events have no readings.")
		return
	}
	r := newReplayer(t, today, false)
	for _, m := range slices.Concat(today.metrics, overlaid.metrics) {
		if r.loads[m.withoutTargetType()] == nil {
			t.Replay.limit("%s is not replayed, since it has no readings.", m.Metric)
		}
	}
	if !r.canReplay(today) || !r.canReplay(overlaid) {
		return
	}
	if m, lacks := today.lacksRequest(); lacks {
		t.Replay.limit("Nothing is replayed, since the %s request of %s is missing or cannot be seen.", m,
			t.Autoscaler.Target())
		return
	}
	if m, lacks := overlaid.lacksRequest(); lacks {
		t.Replay.limit("Nothing is replayed: with the overlay, the pods request no %s, so that metric would fail.", m)
		return
	}
	current := r.run(today)

	// Most programs' memory does not fall as pods are added, but that of some does. For those, this replay keeps
	// adding pods where the recording did not.
	if slices.ContainsFunc(today.metrics, func(m setupMetric) bool { return !m.isShared() }) {
		sharing := newReplayer(t, today, true)
		if outcome := sharing.run(today); outcome.Pods < current.Pods && outcome.miss < current.miss/2 {
			r, current = sharing, outcome
			t.Replay.limit("The pods are taken to share their memory use, since that fits the recorded counts.")
		}
	}
	t.Replay.Current = current
	t.Replay.Overlay = r.run(overlaid)
	t.nameLimits(today, overlaid)
}

// DropRecording frees the scrapes, which only WhatIf needs.
func (t *Timeline) DropRecording() { t.recording = nil }

func (r *Replay) limit(format string, args ...any) {
	if sentence := fmt.Sprintf(format, args...); !slices.Contains(r.Limits, sentence) {
		r.Limits = append(r.Limits, sentence)
	}
}

// nameLimits says what the recording or the overlay has that the replay has not.
func (t *Timeline) nameLimits(today, overlaid Setup) {
	r := t.Replay
	if fields := ignoredChanges(today, overlaid); len(fields) > 0 {
		r.limit("The overlay's %s cannot be replayed.", strings.Join(fields, ", "))
	}
	if r.Current.miss > max(r.Current.Pods/5, 0.5) {
		r.limit("The replay of today's settings is far from the recorded counts, so compare the two replays with care.")
	}
	if today.cores == 0 {
		r.limit("The pods request no cpu, or cannot be seen, so the cores say nothing.")
	}
	if slices.ContainsFunc(t.recording.scrapes, func(s scrape) bool { return s.isRollingOut }) {
		r.limit("Rollouts are not replayed.")
	}
	if t.ChangesBy(ByOtherWriter) > 0 {
		r.limit("The changes by other writers are not replayed.")
	}
	if least, _ := t.Autoscaler.Bounds(); least.Count == 0 || t.Autoscaler.IdleBound().IsSet() {
		r.limit("Scaling to zero is not replayed.")
	}
	if t.TimeIn(NoMetric) > 0 {
		r.limit("While there was no metric, the load is unknown, and the replay keeps the count.")
	}
	if len(t.Gaps) > 0 {
		r.limit("The time without data is left out.")
	}
	if t.TimeIn(AtMaximum) > 0 {
		r.limit("At the maximum, overloaded pods may have hidden some of the load.")
	}
	for _, m := range overlaid.metrics {
		switch {
		case m.TargetType == scaling.Value:
			r.limit("%s is taken to fall in proportion as pods are added.", m.Metric)
		case !m.isResource():
			r.limit("The total of %s is replayed as recorded, though another count may have changed it.", m.Metric)
		}
	}
}
