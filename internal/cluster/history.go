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

// step is the time between samples. It does not grow with the period, because a longer step would flatten the peaks.
const step = 5 * time.Minute

// BatchSize returns how many workloads to ask for at once, which bounds the query, the reply and the memory.
func BatchSize(since time.Duration) int {
	const workloadsForAWeek = 40
	const week = 7 * 24 * time.Hour
	return max(int(workloadsForAWeek*week/max(since, week)), 1)
}

// History reads cAdvisor's series for some workloads, a day at a time. Prometheus aggregates the pods of each workload,
// including those that no longer exist.
func (p *Prometheus) History(
	ctx context.Context, workloads []*scaling.Workload, end time.Time, since time.Duration, progress Progress,
) (*usage.History, error) {
	const stepsInADay = int(24 * time.Hour / step)
	history := &usage.History{Source: "Prometheus", Period: since, Step: step}
	// Align the samples to the step, so that a second run reads the same ones and gives the same advice.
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
					"query": {promQL(measure, p.containerSelector(half.items))},
					"start": {fmt.Sprint(from.Unix())},
					"end":   {fmt.Sprint(from.Add(time.Duration(half.steps-1) * step).Unix())},
					"step":  {fmt.Sprint(step.Seconds())},
				})
				if err != nil {
					return err
				}
				addToHistory(history, measure, reply)
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return history, nil
}

// ClusterLabels are the labels that commonly name the cluster, in a Prometheus that holds several.
var ClusterLabels = []string{"cluster", "cluster_name", "k8s_cluster", "k8s_cluster_name", "kubernetes_cluster"}

// containerSelector matches the series of the containers of some workloads.
func (p *Prometheus) containerSelector(workloads []*scaling.Workload) string {
	var namespaces, pods []string
	for _, w := range workloads {
		namespaces = append(namespaces, regexp.QuoteMeta(w.Namespace))
		pods = append(pods, usage.PodsOf(w))
	}
	return p.selector(`container!=""`, `container!="POD"`, anyOf("namespace", namespaces), anyOf("pod", pods))
}

// promQL returns the query for a measure. It groups the pods by their stem, which is the part of the name that all pods
// of a workload share.
func promQL(m usage.Measure, selector string) string {
	cpu := "container_cpu_usage_seconds_total" + selector
	clusters := strings.Join(ClusterLabels, ", ")
	acrossPods := func(operator, series string) string {
		// The sum adds up the series of single cores. The max counts a container once if it is scraped twice.
		byPod := fmt.Sprintf("max by (namespace, pod, container, %s) (sum without (cpu) (%s))", clusters, series)
		withStem := fmt.Sprintf(`label_replace(%s, "stem", %q, "pod", %q)`, byPod, usage.StemTemplate, usage.PodPattern)
		return fmt.Sprintf("%s by (namespace, stem, container, %s) (%s)", operator, clusters, withStem)
	}
	rate := "rate(" + cpu + "[5m])"
	switch {
	case m.Resource == scaling.Memory:
		return acrossPods("max", "max_over_time(container_memory_working_set_bytes"+selector+"[5m])")
	case m.IsSettled:
		// This is the mean of the pods that already ran ten minutes earlier, times the number of all pods.
		return acrossPods("avg", rate+" and "+cpu+" offset 10m") + " * " + acrossPods("count", rate)
	case m.IsTotal:
		return acrossPods("sum", rate)
	}
	return acrossPods("max", rate)
}

func addToHistory(history *usage.History, m usage.Measure, reply Reply) {
	for _, warning := range reply.Warnings {
		history.Warn(warning)
	}
	for _, series := range reply.Series {
		namespace := series.Labels["namespace"]
		stem := series.Labels["stem"]
		for _, label := range ClusterLabels {
			history.NoteCluster(namespace, stem, label, series.Labels[label])
		}
		add := history.Recorder(namespace, stem, series.Labels["container"], m)
		for _, sample := range series.Samples {
			add(sample.At, sample.Value)
		}
	}
}
