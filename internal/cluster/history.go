package cluster

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

// step is the same for every period, because a longer one would flatten the peaks.
const step = 5 * time.Minute

// BatchSize returns how many workloads to ask for at once, which bounds the URL, the answer and the memory.
func BatchSize(since time.Duration) int {
	const most, week = 40, 7 * 24 * time.Hour
	return max(int(most*week/max(since, week)), 1)
}

// History reads cAdvisor's series for some workloads, a day at a time. Prometheus adds up
// each one's pods, those that have since gone too.
func (p *Prometheus) History(
	ctx context.Context, workloads []*scaling.Workload, end time.Time, since time.Duration,
) (*sizing.History, error) {
	const day = 24 * time.Hour
	history := &sizing.History{Source: "Prometheus", Period: since, Step: step}
	filter := p.filter(workloads)
	for start := end.Add(-since.Truncate(step)); !start.After(end); start = start.Add(day) {
		for _, measure := range sizing.Measures {
			answer, err := p.query(ctx, url.Values{
				"query": {promQL(measure, filter)}, "step": {fmt.Sprint(step.Seconds())},
				"start": {fmt.Sprint(start.Unix())}, "end": {fmt.Sprint(min(start.Add(day-step).Unix(), end.Unix()))},
			})
			if err != nil {
				return nil, fmt.Errorf("cannot query Prometheus at %s: %w", p.name, err)
			}
			for _, warning := range answer.Warnings {
				history.Warn("Prometheus warns: " + p.brief(warning))
			}
			answer.record(history, measure)
		}
	}
	return history, nil
}

func (p *Prometheus) filter(workloads []*scaling.Workload) string {
	var namespaces, pods []string
	for _, w := range workloads {
		namespaces, pods = append(namespaces, regexp.QuoteMeta(w.Namespace)), append(pods, sizing.PodsOf(w))
	}
	anyOf := func(patterns []string) string {
		return strconv.Quote(strings.Join(slices.Compact(slices.Sorted(slices.Values(patterns))), "|"))
	}
	return "{" + strings.Join(append([]string{
		`container!=""`, `container!="POD"`, "namespace=~" + anyOf(namespaces), "pod=~" + anyOf(pods),
	}, p.matchers...), ",") + "}"
}

func promQL(m sizing.Measure, filter string) string {
	across, series := "max", "rate(container_cpu_usage_seconds_total"+filter+"[5m])"
	if m.IsTotal {
		across = "sum"
	}
	if m.Resource == scaling.Memory {
		series = "max_over_time(container_memory_working_set_bytes" + filter + "[5m])"
	}
	// The inner max counts a container once if it is scraped twice.
	return fmt.Sprintf(`%s by (namespace, stem, container) (label_replace(max by (namespace, pod, container) (%s), `+
		`"stem", %q, "pod", %q))`, across, series, sizing.StemTemplate, sizing.PodPattern)
}

func (a *answer) record(history *sizing.History, m sizing.Measure) {
	for _, series := range a.Data.Result {
		record := history.Recorder(series.Metric.Namespace, series.Metric.Stem, series.Metric.Container, m)
		for _, point := range series.Values {
			at, _ := strconv.ParseFloat(string(point[0]), 64)
			if use, err := strconv.ParseFloat(strings.Trim(string(point[1]), `"`), 64); err == nil {
				record(int64(at*1000), use)
			}
		}
	}
}
