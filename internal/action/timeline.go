package action

import (
	"context"
	"errors"
	"slices"
	"time"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/report"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/timeline"
)

// Timeline tells how autoscalers scaled and why, and what they would have done under an overlay.
type Timeline struct {
	Scope
	// Prometheus has the past. Without an address, the events are read.
	Prometheus cluster.PrometheusOptions
	Since      time.Duration
	Overlays   []string
	Format     string
	Style      report.Style
}

// A whatIf has an autoscaler as it is today, and as the overlays would leave it.
type whatIf struct{ today, overlaid timeline.Setup }

// Run implements Action.
func (a Timeline) Run(ctx context.Context, env Env) (Report, error) {
	e, err := engine.New(config.Options{Overlays: a.Overlays, Only: []string{"overlay"}}, finding.Shell)
	if err != nil {
		return Report{}, err
	}
	c, snapshot, err := a.open(ctx, env)
	if err != nil {
		return Report{}, err
	}
	release := scaling.NewRelease(snapshot.Objects, nil, c.Namespace)
	release.Version = snapshot.Version
	if err := a.checkNames(release); err != nil {
		return Report{}, err
	}
	autoscalers := slices.DeleteFunc(release.Autoscalers, func(autoscaler *scaling.Autoscaler) bool {
		return !a.selects(autoscaler)
	})
	whatIfs, err := a.overlay(e, snapshot, autoscalers, env)
	if err != nil {
		return Report{}, err
	}

	end := time.Now().Truncate(time.Second)
	result := report.Timelines{Interval: timeline.Interval{From: end.Add(-a.Since), To: end}}
	if a.Prometheus.Address == "" {
		result.From = end.Add(-min(a.Since, timeline.EventsLast))
		for _, autoscaler := range autoscalers {
			result.All = append(result.All, timeline.OfEvents(autoscaler, result.Interval, "No --prometheus was given"))
		}
	} else if result, err = a.read(ctx, env, c, result.Interval, autoscalers, whatIfs); err != nil {
		return Report{}, err
	}
	timeline.SortWorstFirst(result.All)

	for _, warning := range result.Warnings {
		env.Notice("warning: " + warning)
	}
	text, err := result.Render(a.Format, a.Style)
	return Report{Output: [][]byte{text}}, err
}

// overlay applies the overlays to a copy of the cluster's objects. It returns each autoscaler without and with them.
func (a Timeline) overlay(
	e *engine.Engine, snapshot *cluster.Snapshot, autoscalers []*scaling.Autoscaler, env Env,
) (map[*scaling.Autoscaler]whatIf, error) {
	if len(a.Overlays) == 0 {
		return nil, nil
	}
	// The engine repairs text, as it does for a deploy. Pods and events take no overlay.
	info := engine.ClusterInfo{Version: snapshot.Version}
	var text []byte
	for _, o := range snapshot.Objects {
		if o.Kind() == "Pod" || o.Kind() == "Event" {
			info.Objects = append(info.Objects, o)
		} else {
			text = append(append(text, "---\n"...), manifest.Marshal(o.Root().Any())...)
		}
	}
	outcome, err := e.Repair(info, engine.File{Name: snapshot.Name, Content: text})
	if err != nil {
		return nil, err
	}
	// Figures for an overlay that could not be deployed would mislead.
	for _, f := range outcome.Only(a.selects).Unrepaired() {
		if f.Stops || f.Severity == finding.Error {
			return nil, errors.New(f.Message(env.Host))
		}
	}
	for _, f := range outcome.Unrepaired() {
		if f.Severity != finding.Info {
			env.Notice("warning: " + f.Message(env.Host))
		}
	}

	overlaid := map[resid.ResId]*scaling.Autoscaler{}
	for _, autoscaler := range outcome.Release.Autoscalers {
		overlaid[autoscaler.ID()] = autoscaler
	}
	whatIfs := map[*scaling.Autoscaler]whatIf{}
	for _, autoscaler := range autoscalers {
		whatIfs[autoscaler] = whatIf{timeline.SetupOf(autoscaler), timeline.SetupOf(overlaid[autoscaler.ID()])}
	}
	return whatIfs, nil
}

// read goes a batch at a time, so that it never holds the samples of a whole cluster.
func (a Timeline) read(
	ctx context.Context, env Env, c *cluster.Cluster, interval timeline.Interval, autoscalers []*scaling.Autoscaler,
	whatIfs map[*scaling.Autoscaler]whatIf,
) (report.Timelines, error) {
	prometheus, err := env.prometheus(c, a.Prometheus)
	if err != nil {
		return report.Timelines{}, err
	}
	progress, done := env.Progress("reading from Prometheus")
	defer done()

	reader := &timeline.Reader{Prometheus: prometheus, Interval: interval}
	var all []*timeline.Timeline
	for batch := range slices.Chunk(autoscalers, reader.BatchSize()) {
		progress(float64(len(all)) / float64(len(autoscalers)))
		timelines, err := reader.Read(ctx, batch)
		if err != nil {
			return report.Timelines{}, err
		}
		for _, t := range timelines {
			if w, isTried := whatIfs[t.Autoscaler]; isTried {
				t.WhatIf(w.today, w.overlaid)
			}
			t.DropRecording()
		}
		all = append(all, timelines...)
	}
	return report.Timelines{Interval: interval, All: all, Warnings: reader.Warnings}, nil
}
