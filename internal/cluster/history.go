package cluster

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/usage"
)

// step is the same for every period, because a longer one would flatten the peaks.
const step = 5 * time.Minute

// BatchSize returns how many workloads to ask for at once, which bounds the query, the reply and the memory.
func BatchSize(since time.Duration) int {
	const most, week = 40, 7 * 24 * time.Hour
	return max(int(most*week/max(since, week)), 1)
}

// History reads cAdvisor's series for some workloads, a day at a time. Prometheus adds up
// each one's pods, those that have since gone too.
func (p *Prometheus) History(
	ctx context.Context, workloads []*scaling.Workload, end time.Time, since time.Duration, progress Progress,
) (*usage.History, error) {
	const stepsInADay = int(24 * time.Hour / step)
	history := &usage.History{Source: "Prometheus", Period: since, Step: step}
	// Every run reads at the same times, so that the next one gives the same advice.
	end = end.Truncate(step)
	steps := int(since/step) + 1
	start := end.Add(-time.Duration(steps-1) * step)
	// The parts are equally long, so that none is left with the last step alone.
	days := max(steps/stepsInADay, 1)
	length := (steps + days - 1) / days
	for first := 0; first < steps; first += length {
		day := part[*scaling.Workload]{items: workloads, first: first, steps: min(length, steps-first)}
		for i, measure := range usage.Measures {
			progress(float64(first*len(usage.Measures)+i*day.steps) / float64(steps*len(usage.Measures)))
			err := inHalves(p, day, func(half part[*scaling.Workload]) error {
				from := start.Add(time.Duration(half.first) * step)
				reply, err := p.query(ctx, "query_range", url.Values{
					"query": {promQL(measure, p.filter(half.items))},
					"start": {fmt.Sprint(from.Unix())},
					"end":   {fmt.Sprint(from.Add(time.Duration(half.steps-1) * step).Unix())},
					"step":  {fmt.Sprint(step.Seconds())},
				})
				if err != nil {
					return err
				}
				record(history, measure, reply)
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return history, nil
}

// ClusterLabels are the names under which a Prometheus commonly tells clusters apart.
var ClusterLabels = []string{"cluster", "cluster_name", "k8s_cluster", "k8s_cluster_name", "kubernetes_cluster"}

func (p *Prometheus) filter(workloads []*scaling.Workload) string {
	var namespaces, pods []string
	for _, w := range workloads {
		namespaces = append(namespaces, regexp.QuoteMeta(w.Namespace))
		pods = append(pods, usage.PodsOf(w))
	}
	return p.selector(`container!=""`, `container!="POD"`, anyOf("namespace", namespaces), anyOf("pod", pods))
}

func promQL(m usage.Measure, filter string) string {
	cpu, clusters := "container_cpu_usage_seconds_total"+filter, strings.Join(ClusterLabels, ", ")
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

func record(history *usage.History, m usage.Measure, reply Reply) {
	for _, warning := range reply.Warnings {
		history.Warn(warning)
	}
	for _, series := range reply.Series {
		namespace, stem := series.Labels["namespace"], series.Labels["stem"]
		for _, label := range ClusterLabels {
			history.NoteCluster(namespace, stem, label, series.Labels[label])
		}
		add := history.Recorder(namespace, stem, series.Labels["container"], m)
		for _, sample := range series.Samples {
			add(sample.At, sample.Value)
		}
	}
}
