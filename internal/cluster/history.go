package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/usage"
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
) (*usage.History, error) {
	const day = 24 * time.Hour
	history := &usage.History{Source: "Prometheus", Period: since, Step: step}
	for start := end.Add(-since.Truncate(step)); !start.After(end); start = start.Add(day) {
		for _, measure := range usage.Measures {
			steps := int(min(day-step, end.Sub(start))/step) + 1
			if err := p.readPart(ctx, history, measure, workloads, start, steps); err != nil {
				return nil, fmt.Errorf("cannot query Prometheus at %s: %w", p.name, err)
			}
		}
	}
	return history, nil
}

// readPart halves a query that is too large or too slow: first its workloads, and then its time.
func (p *Prometheus) readPart(
	ctx context.Context, history *usage.History, m usage.Measure, workloads []*scaling.Workload, start time.Time,
	steps int,
) error {
	answer, err := p.query(ctx, url.Values{
		"query": {promQL(m, p.filter(workloads))}, "step": {fmt.Sprint(step.Seconds())},
		"start": {fmt.Sprint(start.Unix())}, "end": {fmt.Sprint(start.Add(time.Duration(steps-1) * step).Unix())},
	})
	switch half := len(workloads) / 2; {
	case err == nil:
	case errors.Is(err, errTooLarge) && half > 0:
		if err := p.readPart(ctx, history, m, workloads[:half], start, steps); err != nil {
			return err
		}
		return p.readPart(ctx, history, m, workloads[half:], start, steps)
	case errors.Is(err, errTooLarge) && steps > 1:
		if err := p.readPart(ctx, history, m, workloads, start, steps/2); err != nil {
			return err
		}
		return p.readPart(ctx, history, m, workloads, start.Add(time.Duration(steps/2)*step), steps-steps/2)
	default:
		return err
	}
	for _, warning := range answer.Warnings {
		history.Warn("Prometheus warns: " + p.brief(warning))
	}
	answer.record(history, m)
	return nil
}

// clusterLabels are the names under which a Prometheus commonly tells clusters apart.
var clusterLabels = []string{"cluster", "cluster_name", "k8s_cluster", "k8s_cluster_name", "kubernetes_cluster"}

func (p *Prometheus) filter(workloads []*scaling.Workload) string {
	var namespaces, pods []string
	for _, w := range workloads {
		namespaces, pods = append(namespaces, regexp.QuoteMeta(w.Namespace)), append(pods, usage.PodsOf(w))
	}
	anyOf := func(patterns []string) string {
		return strconv.Quote(strings.Join(slices.Compact(slices.Sorted(slices.Values(patterns))), "|"))
	}
	return "{" + strings.Join(append([]string{
		`container!=""`, `container!="POD"`, "namespace=~" + anyOf(namespaces), "pod=~" + anyOf(pods),
	}, p.matchers...), ",") + "}"
}

func promQL(m usage.Measure, filter string) string {
	cpu, clusters := "container_cpu_usage_seconds_total"+filter, strings.Join(clusterLabels, ", ")
	across := func(operator, series string) string {
		// The sum adds up the series of single cores. The inner max counts a container once if it is scraped twice.
		return fmt.Sprintf(
			`%s by (namespace, stem, container, %s) (label_replace(max by (namespace, pod, container, %[2]s) `+
				`(sum without (cpu) (%s)), "stem", %q, "pod", %q))`, operator, clusters, series, usage.StemTemplate,
			usage.PodPattern)
	}
	rate := "rate(" + cpu + "[5m])"
	switch {
	case m.Resource == scaling.Memory:
		return across("max", "max_over_time(container_memory_working_set_bytes"+filter+"[5m])")
	case m.IsSettled:
		return across("avg", rate+" and "+cpu+" offset 10m") + " * " + across("count", rate)
	case m.IsTotal:
		return across("sum", rate)
	}
	return across("max", rate)
}

func (a *answer) record(history *usage.History, m usage.Measure) {
	for _, series := range a.Data.Result {
		namespace, stem := series.Metric["namespace"], series.Metric["stem"]
		for _, label := range clusterLabels {
			history.NoteCluster(namespace, stem, label, series.Metric[label])
		}
		record := history.Recorder(namespace, stem, series.Metric["container"], m)
		for _, point := range series.Values {
			at, _ := strconv.ParseFloat(string(point[0]), 64)
			if use, err := strconv.ParseFloat(strings.Trim(string(point[1]), `"`), 64); err == nil {
				record(int64(at*1000), use)
			}
		}
	}
}
