package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/action"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/report"
)

var suggestFormats = []string{"yaml", "json"}

func suggestCommand(in *invocation, f *pflag.FlagSet) func() error {
	var a action.Suggest
	declarePrometheus(f, &a.Prometheus)
	format := f.StringP("output", "o", "yaml", "the `FORMAT`: yaml, which is an overlay, or json")
	f.StringArrayVar(&a.With, "with", nil, "also size for the autoscalers in this `FILE`; it wins over running ones")
	f.BoolVar(&a.Calm, "calm", false, "spend up to a fifth more cores on a restless workload, for fewer rescales")
	f.String("since", "7d", "with --prometheus: the `DURATION` of history to read")
	f.String("sample", "1m", "without --prometheus: the `DURATION` for which to watch the metrics API")
	read := declareScope(&ruleFlags{in: in, flags: f}, &a.Scope)
	return func() (err error) {
		if err := checkChoice("--output", "format", *format, suggestFormats); err != nil {
			return err
		}
		if a.Period, err = suggestPeriod(f, a.Prometheus); err != nil {
			return err
		}
		if _, err := read(); err != nil {
			return err
		}
		a.JSON = *format == "json"
		a.Width = terminalWidth(in.env.Err)
		return in.run(a)
	}
}

// suggestPeriod returns the length of time to measure: --since with Prometheus, and --sample without it.
func suggestPeriod(f *pflag.FlagSet, prometheus cluster.PrometheusOptions) (time.Duration, error) {
	if prometheus.Address != "" {
		if f.Changed("sample") {
			return 0, errors.New("--sample and --prometheus exclude each other")
		}
		return duration(f, "since")
	}
	if f.Changed("since") {
		return 0, errors.New("--since needs --prometheus, because the metrics API has no history")
	}
	if err := checkPrometheusFlags(f, prometheus); err != nil {
		return 0, err
	}
	return duration(f, "sample")
}

func timelineCommand(in *invocation, f *pflag.FlagSet) func() error {
	var a action.Timeline
	declarePrometheus(f, &a.Prometheus)
	f.StringVarP(&a.Format, "output", "o", "text", "the `FORMAT`: text, json or html")
	f.String("since", "12h", "the `DURATION` of the past to show; without --prometheus, at most an hour")
	f.StringArrayVar(&a.Overlays, "overlay", nil, "replay the same load under today's settings and under this `FILE`")
	read := declareScope(&ruleFlags{in: in, flags: f}, &a.Scope)
	return func() (err error) {
		if err := checkChoice("--output", "format", a.Format, report.TimelineFormats); err != nil {
			return err
		}
		if err := checkPrometheusFlags(f, a.Prometheus); err != nil {
			return err
		}
		if len(a.Overlays) > 0 && a.Prometheus.Address == "" {
			return errors.New("--overlay needs --prometheus, because events have no readings to replay")
		}
		if a.Since, err = duration(f, "since"); err != nil {
			return err
		}
		if _, err := read(); err != nil {
			return err
		}
		a.Style = in.style()
		return in.run(a)
	}
}

func declarePrometheus(f *pflag.FlagSet, o *cluster.PrometheusOptions) {
	f.StringVar(&o.Address, "prometheus", "",
		"read history from the Prometheus at this `URL`, or at NAMESPACE/SERVICE:PORT[/PATH] in the cluster")
	f.StringArrayVar(&o.Headers, "prometheus-header", nil,
		"send this `'NAME: VALUE'` to Prometheus; a bearer token goes in HPAFIX_PROMETHEUS_TOKEN")
	f.StringVar(&o.Selector, "prometheus-selector", "", "label `MATCHERS` for every query, such as cluster=prod")
	f.StringVar(&o.CAFile, "prometheus-ca", "", "trust the certificates in this `FILE` for Prometheus")
}

func checkPrometheusFlags(f *pflag.FlagSet, o cluster.PrometheusOptions) error {
	dependent := []string{"prometheus-header", "prometheus-selector", "prometheus-ca"}
	if o.Address == "" && slices.ContainsFunc(dependent, f.Changed) {
		return errors.New("--prometheus-header, --prometheus-selector and --prometheus-ca need --prometheus")
	}
	return nil
}

// duration parses a flag's value. Days and weeks are units too, as in Prometheus.
func duration(f *pflag.FlagSet, flag string) (time.Duration, error) {
	text := f.Lookup(flag).Value.String()
	period, _ := time.ParseDuration(text)
	for suffix, unit := range map[string]time.Duration{"d": 24 * time.Hour, "w": 7 * 24 * time.Hour} {
		number, hasUnit := strings.CutSuffix(text, suffix)
		if count, err := strconv.ParseUint(number, 10, 10); err == nil && hasUnit {
			period = time.Duration(count) * unit
		}
	}
	if period <= 0 {
		return 0, fmt.Errorf("--%s: %q is not a duration such as 90s, 12h or 7d", flag, text)
	}
	return period, nil
}
