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
	"github.com/hpafix/hpafix/internal/report"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

// suggestJob is `hpafix suggest`.
type suggestJob struct {
	*scope
	sample, since, prometheus string
	flags                     *pflag.FlagSet
}

func suggestCommand(in *invocation, f *pflag.FlagSet) func() error {
	j := &suggestJob{flags: f}
	f.StringVar(&j.prometheus, "prometheus", "",
		"read history from the Prometheus at this `URL`, or at NAMESPACE/SERVICE:PORT in the cluster")
	f.StringVar(&j.since, "since", "7d", "with --prometheus: the `DURATION` of history to read")
	f.StringVar(&j.sample, "sample", "1m", "without --prometheus: the `DURATION` for which to watch the metrics API")
	j.scope = declareScope(in, f)
	return j.run
}

// period returns how much to measure. Days and weeks are units too, as in Prometheus.
func (j *suggestJob) period() (time.Duration, error) {
	flag, text := "--sample", j.sample
	switch {
	case j.prometheus == "" && j.flags.Changed("since"):
		return 0, errors.New("--since needs --prometheus, because the metrics API has no history")
	case j.prometheus != "" && j.flags.Changed("sample"):
		return 0, errors.New("--sample and --prometheus exclude each other")
	case j.prometheus != "":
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
		return !j.selects(a) || len(sizing.Suggest(a, &sizing.History{})) == 0
	})
	if len(autoscalers) == 0 {
		j.in.console.notice("no autoscaler here measures the cpu or memory utilization of pods that can be seen, " +
			"so there is nothing to suggest.")
		return nil
	}
	history, err := j.measure(ctx, c, j.namespace(c), period)
	if err != nil {
		return err
	}
	return j.show(autoscalers, history)
}

func (j *suggestJob) measure(
	ctx context.Context, c *cluster.Cluster, namespace string, period time.Duration,
) (*sizing.History, error) {
	if j.prometheus == "" {
		progress, done := j.in.console.progress("watching the metrics API for " + j.sample)
		defer done()
		return c.Sample(ctx, namespace, period, progress)
	}
	prometheus, err := c.Prometheus(j.prometheus)
	if err != nil {
		return nil, err
	}
	progress, done := j.in.console.progress("reading " + j.since + " from Prometheus")
	defer done()
	return prometheus.History(ctx, namespace, period, progress)
}

func (j *suggestJob) show(autoscalers []*scaling.Autoscaler, history *sizing.History) error {
	var overlays [][]byte
	width, _, notTerminal := term.GetSize(int(os.Stderr.Fd()))
	for _, a := range autoscalers {
		suggestions := sizing.Suggest(a, history)
		overlays = append(overlays, report.Overlay(suggestions, history.Source))
		if !slices.ContainsFunc(suggestions, func(s *sizing.Suggestion) bool { return len(s.Load) > 0 }) {
			j.in.console.notice(fmt.Sprintf("%s has no data on %s, so nothing is suggested for it.", history.Source,
				a.Target()))
		}
		for _, s := range suggestions {
			if notTerminal == nil && !j.in.console.quiet {
				fmt.Fprint(os.Stderr, report.Sparklines(s, width))
			}
		}
	}
	return write(overlays...)
}
