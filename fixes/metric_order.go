package fixes

import (
	"cmp"
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

var metricOrder = Rule{
	Name:    "metric-order",
	Summary: "Sorts an HPA's metrics into the order that the API server keeps.",
	Symptom: "Argo CD or Flux shows the HPA as out of sync for ever, with cpu and memory swapped.",
	Cause: "Before 1.27 Kubernetes stores HPAs as `autoscaling/v1`, which moves the cpu Utilization metric to " +
		"the end. Later versions still do that on a write through v1.",
	Repair: "Sorts by type, then name, then container, then content, with Resource/cpu/Utilization last.",
	Skips: "Several cpu Utilization metrics keep their order, since old versions keep only the first. " +
		"KEDA triggers keep theirs, since metric names hold the trigger's index.",
	kind:  finding.UnsortedMetrics,
	phase: finding.Repair,
	run:   eachAutoscaler(sortMetrics),
}

func sortMetrics(s *subject) {
	metrics := s.Metrics()
	cannotMove := func(m scaling.Metric) bool { return m.Type == "" || m.InAnnotation() }
	if s.IsKEDA() || slices.ContainsFunc(metrics, cannotMove) {
		return
	}
	order := make([]int, len(metrics))
	for i := range order {
		order[i] = i
	}
	// Content decides only between metrics of one name, so it is spelled out on demand, once.
	contents := make([]string, len(metrics))
	content := func(i int) string {
		if contents[i] == "" {
			contents[i] = manifest.Inline(metrics[i].Entry.Any())
		}
		return contents[i]
	}
	slices.SortStableFunc(order, func(i, j int) int {
		if by := compareMetrics(metrics[i], metrics[j]); by != 0 || lastRank(metrics[i]) > 0 {
			return by
		}
		return cmp.Compare(content(i), content(j))
	})
	if slices.IsSorted(order) {
		return
	}
	level := finding.Info
	problem := finding.Textf("its metrics are not in canonical order, so a chart that shuffles them shows as drift.")
	if !slices.IsSortedFunc(metrics, func(a, b scaling.Metric) int { return lastRank(a) - lastRank(b) }) {
		problem = finding.Textf("cpu is not its last metric, which shows as drift before Kubernetes 1.27.")
		if s.pass.Version.Minor < scaling.V2StoredFrom {
			level = finding.Warning
		}
	}
	// Every deploy would repeat this note on an HPA outside the release, and no deploy could repair that HPA.
	if s.Outside && level == finding.Info {
		return
	}
	s.report(level, s.MetricList(), "%s", problem).Advise("Sort the metrics.").
		By(s.MetricList().Reorder(order))
}

// lastRank is 1 for the metric that the API server moves to the end.
func lastRank(m scaling.Metric) int {
	isCPU := m.Type == scaling.Resource && m.Name == scaling.CPU
	if isCPU && m.TargetType == scaling.Utilization {
		return 1
	}
	return 0
}

func compareMetrics(a, b scaling.Metric) int {
	if lastRank(a)+lastRank(b) > 0 {
		return lastRank(a) - lastRank(b)
	}
	return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Container, b.Container))
}
