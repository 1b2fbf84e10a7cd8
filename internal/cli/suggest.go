package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/report"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

// suggestJob is `hpafix suggest`.
type suggestJob struct {
	*scope
	sample, since, format string
	prometheus            cluster.PrometheusOptions
	flags                 *pflag.FlagSet
}

func suggestCommand(in *invocation, f *pflag.FlagSet) func() error {
	j := &suggestJob{flags: f}
	f.StringVar(&j.prometheus.Address, "prometheus", "",
		"read history from the Prometheus at this `URL`, or at NAMESPACE/SERVICE:PORT[/PATH] in the cluster")
	f.StringArrayVar(&j.prometheus.Headers, "prometheus-header", nil,
		"send this `'NAME: VALUE'` to Prometheus; a bearer token goes in HPAFIX_PROMETHEUS_TOKEN")
	f.StringVar(&j.prometheus.Selector, "prometheus-selector", "",
		"label `MATCHERS` for every query, such as cluster=prod")
	f.StringVar(&j.prometheus.CAFile, "prometheus-ca", "", "trust the certificates in this `FILE` for Prometheus")
	f.StringVarP(&j.format, "output", "o", "yaml", "the `FORMAT`: yaml, which is an overlay, or json")
	f.StringVar(&j.since, "since", "7d", "with --prometheus: the `DURATION` of history to read")
	f.StringVar(&j.sample, "sample", "1m", "without --prometheus: the `DURATION` for which to watch the metrics API")
	j.scope = declareScope(in, f)
	return j.run
}

// period returns how much to measure. Days and weeks are units too, as in Prometheus.
func (j *suggestJob) period() (time.Duration, error) {
	flag, text := "--sample", j.sample
	switch hasHistory := j.prometheus.Address != ""; {
	case !hasHistory && j.flags.Changed("since"):
		return 0, errors.New("--since needs --prometheus, because the metrics API has no history")
	case !hasHistory &&
		slices.ContainsFunc([]string{"prometheus-header", "prometheus-selector", "prometheus-ca"}, j.flags.Changed):
		return 0, errors.New("--prometheus-header, --prometheus-selector and --prometheus-ca need --prometheus")
	case hasHistory && j.flags.Changed("sample"):
		return 0, errors.New("--sample and --prometheus exclude each other")
	case hasHistory:
		flag, text = "--since", j.since
	}
	period, _ := time.ParseDuration(text)
	for suffix, unit := range map[string]time.Duration{"d": 24 * time.Hour, "w": 7 * 24 * time.Hour} {
		if count, err := strconv.ParseUint(strings.TrimSuffix(text, suffix), 10, 10); err == nil &&
			strings.HasSuffix(text, suffix) {
			period = time.Duration(count) * unit
		}
	}
	if period <= 0 {
		return 0, fmt.Errorf("%s: %q is not a duration such as 90s, 12h or 7d", flag, text)
	}
	return period, nil
}

func (j *suggestJob) run() error {
	if formats := []string{"yaml", "json"}; !slices.Contains(formats, j.format) {
		return fmt.Errorf("--output: %w", manifest.Unknown("format", j.format, formats))
	}
	period, err := j.period()
	if err != nil {
		return err
	}
	layers, err := j.read()
	if err != nil {
		return err
	}
	ctx := context.Background()
	c, snapshot, err := j.open(ctx, layers)
	if err != nil {
		return err
	}
	release := scaling.NewRelease(snapshot.Objects, nil, "")
	release.Version = snapshot.Version
	if err := j.checkNames(release); err != nil {
		return err
	}
	autoscalers := slices.DeleteFunc(release.Autoscalers, func(a *scaling.Autoscaler) bool {
		return !j.selects(a) || len(sizing.Sizable(a)) == 0
	})
	var result report.Sizing
	if len(autoscalers) == 0 {
		j.in.console.notice("no autoscaler here measures the cpu or memory utilization of pods that can be seen, " +
			"so there is nothing to suggest.")
	} else if result, err = j.advise(ctx, c, autoscalers, period); err != nil {
		return err
	}
	return j.show(result)
}

// advise goes a batch at a time, so that it never holds the history of a whole cluster.
func (j *suggestJob) advise(
	ctx context.Context, c *cluster.Cluster, autoscalers []*scaling.Autoscaler, period time.Duration,
) (result report.Sizing, err error) {
	nodes := c.Nodes(ctx)
	take := func(batch []*scaling.Autoscaler, history *sizing.History) {
		result.Source = history.Source
		result.Warnings = slices.Compact(slices.Sorted(slices.Values(append(result.Warnings, history.Warnings...))))
		for _, a := range batch {
			result.Advice = append(result.Advice, sizing.Advise(a, history, nodes))
		}
	}
	if j.prometheus.Address == "" {
		progress, done := j.in.console.progress("watching the metrics API for " + j.sample)
		defer done()
		history, err := c.Sample(ctx, j.namespace(c), period, progress)
		if err == nil {
			take(autoscalers, history)
		}
		return result, err
	}
	j.prometheus.Token = os.Getenv("HPAFIX_PROMETHEUS_TOKEN")
	prometheus, err := c.Prometheus(j.prometheus)
	if err != nil {
		return result, err
	}
	progress, done := j.in.console.progress("reading " + j.since + " from Prometheus")
	defer done()
	end := time.Now().Truncate(time.Minute)
	for batch := range slices.Chunk(autoscalers, cluster.BatchSize(period)) {
		progress(float64(len(result.Advice)) / float64(len(autoscalers)))
		var workloads []*scaling.Workload
		for _, a := range batch {
			workloads = append(workloads, a.Target().Workload)
		}
		history, err := prometheus.History(ctx, workloads, end, period)
		if err != nil {
			return result, err
		}
		take(batch, history)
	}
	return result, nil
}

func (j *suggestJob) show(result report.Sizing) error {
	width, _, notTerminal := term.GetSize(int(os.Stderr.Fd()))
	for _, advice := range result.Advice {
		if !advice.HasData() {
			j.in.console.notice(fmt.Sprintf("%s has no data on %s, so nothing is suggested for it.", result.Source,
				advice.Autoscaler.Target()))
		}
		if notTerminal == nil && !j.in.console.quiet {
			fmt.Fprint(os.Stderr, report.Sparkline(advice, width))
		}
	}
	for _, warning := range result.Warnings {
		j.in.console.notice("warning: " + warning)
	}
	if j.format == "json" {
		text, err := result.JSON()
		if err != nil {
			return err
		}
		return write(text)
	}
	return write(result.Overlay())
}
