package action

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/report"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/suggest"
	"github.com/hpafix/hpafix/internal/usage"
)

// Suggest sizes requests from measured use.
type Suggest struct {
	Scope
	// Prometheus is where past usage is read. Without an address, the metrics API is sampled instead.
	Prometheus cluster.PrometheusOptions
	Period     time.Duration
	// With names files with autoscalers that are not deployed yet. They replace the running ones.
	With []string
	// Calm also tunes autoscalers that scale up and down too often.
	Calm bool
	// JSON prints the advice as JSON, and not as an overlay.
	JSON bool
	// Width is the width of the terminal on which to draw the usage, or 0 to draw nothing.
	Width int
}

// Run implements Action.
func (a Suggest) Run(ctx context.Context, env Env) (Report, error) {
	c, snapshot, err := a.open(ctx, env)
	if err != nil {
		return Report{}, err
	}
	scope, err := a.choose(env, snapshot, c.Namespace)
	if err != nil {
		return Report{}, err
	}
	var result report.Sizing
	if len(scope.autoscalers) == 0 {
		env.Notice("no autoscaler here measures the cpu or memory utilization of pods that can be seen, " +
			"so there is nothing to suggest. Pass one that is not deployed yet with --with FILE.")
	} else if result, err = a.advise(ctx, env, c, scope); err != nil {
		return Report{}, err
	}
	result.Warnings = append(result.Warnings, scope.warnings...)
	return a.show(result, env)
}

// advise sizes the autoscalers. It reads Prometheus in batches, so that it never holds the history of a whole cluster.
func (a Suggest) advise(
	ctx context.Context, env Env, c *cluster.Cluster, scope suggestScope,
) (result report.Sizing, err error) {
	autoscalers := scope.autoscalers
	nodesCtx, done := env.clusterProgress(ctx, "reading the nodes")
	options := suggest.Options{Nodes: c.Nodes(nodesCtx), Calm: a.Calm}
	done()
	addAdvice := func(batch []*scaling.Autoscaler, history *usage.History) {
		result.Source = history.Source
		result.Warnings = slices.Compact(slices.Sorted(slices.Values(append(result.Warnings, history.Warnings...))))
		for _, autoscaler := range batch {
			options.Running = scope.running[autoscaler]
			result.Advice = append(result.Advice, suggest.Advise(autoscaler, history, options))
		}
	}
	if a.Prometheus.Address == "" {
		progress, done := env.Progress("watching the metrics API")
		defer done()
		history, err := c.Sample(ctx, a.namespace(c), a.Period, progress)
		if err != nil {
			return result, err
		}
		addAdvice(autoscalers, history)
		return result, nil
	}
	prometheus, err := env.prometheus(c, a.Prometheus)
	if err != nil {
		return result, err
	}
	progress, done := env.Progress("reading from Prometheus")
	defer done()
	end := time.Now()
	for batch := range slices.Chunk(autoscalers, cluster.BatchSize(a.Period)) {
		history, err := prometheus.History(ctx, targetsOf(batch), end, a.Period, func(ofBatch float64) {
			finished := float64(len(result.Advice)) + ofBatch*float64(len(batch))
			progress(finished / float64(len(autoscalers)))
		})
		if err != nil {
			return result, err
		}
		addAdvice(batch, history)
	}
	return result, nil
}

// targetsOf returns the workloads that some autoscalers scale, each once.
func targetsOf(autoscalers []*scaling.Autoscaler) (workloads []*scaling.Workload) {
	for _, autoscaler := range autoscalers {
		if w := autoscaler.Target().Workload; !slices.Contains(workloads, w) {
			workloads = append(workloads, w)
		}
	}
	return workloads
}

func (a Suggest) show(result report.Sizing, env Env) (Report, error) {
	for _, advice := range result.Advice {
		if !advice.HasData() {
			env.Notice(fmt.Sprintf("%s has no data on %s, so nothing is suggested for it.", result.Source,
				advice.Autoscaler.Target()))
		}
		if a.Width > 0 && !env.Quiet {
			_, _ = io.WriteString(env.Err, report.Sparkline(advice, a.Width))
		}
	}
	for _, warning := range result.Warnings {
		env.Notice("warning: " + warning)
	}
	if a.JSON {
		text, err := result.JSON()
		return Report{Output: [][]byte{text}}, err
	}
	return Report{Output: [][]byte{result.Overlay()}}, nil
}
