package fixes

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

var containerMetric = Rule{
	Name:    "container-metric",
	Summary: "Scales on one named container instead of the whole pod.",
	Symptom: "The application is saturated but the HPA sees a low average, or `FailedGetResourceMetric` " +
		"names a sidecar.",
	Cause: "A Resource metric sums all of a pod's containers, so an idle sidecar dilutes it and one without a " +
		"request breaks it.",
	Repair: "With `--container`, Resource metrics become ContainerResource, an `autoscaling/v1` HPA becomes v2 " +
		"for it, and KEDA triggers get `containerName`. The flag passes over workloads without that container.",
	Skips: "A container that does not exist or is a plain init container, and a flag that matches no workload, " +
		"are errors. Below Kubernetes 1.20 hpafix refuses the option; from 1.20 to 1.26 it warns of the feature " +
		"gate. A chart's own ContainerResource metrics get the same findings.",
	phase: finding.Repair,
	run:   scaleOnContainers,
}

// The minor versions of Kubernetes that brought ContainerResource, and turned it on.
const (
	containerMetricsFrom      = 20
	containerMetricsByDefault = 27
)

// Check returns an error if the settings ask the rules for what the cluster cannot do.
func (s Settings) Check(rules []Rule) error {
	asked := s.Container != "" || slices.ContainsFunc(s.Overrides, func(o Override) bool { return o.Container != "" })
	if !asked || s.Version.Minor >= containerMetricsFrom {
		return nil
	}
	if slices.ContainsFunc(rules, func(r Rule) bool { return r.Name == containerMetric.Name }) {
		return fmt.Errorf("%s cannot scale on a container: ContainerResource metrics need 1.%d or later", s.Version,
			containerMetricsFrom)
	}
	return nil
}

func scaleOnContainers(p *pass) {
	var passedOver []*subject
	flagMatched := false
	for _, s := range p.subjects {
		name := cmp.Or(s.override().Container, p.Container)
		w := s.pods()
		canMatchFlag := p.Container != "" && w != nil
		hasFlagged := canMatchFlag && len(w.Counted(p.Container)) > 0
		flagMatched = flagMatched || hasFlagged
		converted := false
		switch {
		case name == "":
		case s.override().Container == "" && !hasFlagged:
			// One flag serves a whole release, whose other workloads name their containers otherwise.
			passedOver = append(passedOver, s)
		case w != nil && !runsContainer(w, name):
			reportMissingContainer(s, w, name, s.MetricList())
		default:
			converted = scaleOn(s, name)
		}
		checkContainerMetrics(s, converted)
	}
	if len(passedOver) > 0 && !flagMatched {
		s := passedOver[0]
		s.report(finding.Error, s.MetricList(), "no autoscaled workload has a container %s, so %s has no effect.",
			p.Container, finding.Container).
			Advise("Correct the name%s.", containerChoices(s.pods()))
	}
}

// scaleOn makes an autoscaler measure one container, and reports whether it has proposed that repair.
func scaleOn(s *subject, name string) bool {
	edits := s.ScaleOn(name, currentAPIVersion(s.pass.cluster()))
	if len(edits) == 0 || s.contradictsItself() {
		return false
	}
	f := s.report(finding.Info, s.MetricList(), "it measures the whole pod, where only container %s should count.",
		name)
	changesVersion := func(e manifest.Edit) bool { return e.Path[0] == "apiVersion" }
	if hidden := s.SpecAnnotation(); hidden.IsSet() && slices.ContainsFunc(edits, changesVersion) {
		f.Severity = finding.Error
		f.Advise("That takes %s, which would ignore the annotation %s: move it into spec first.", scaling.V2,
			hidden.Key())
		return false
	}
	f.Advise("Scale on that container.").By(edits...).Unless(s.harmOfReplacing(s.Metrics()))
	return true
}

func checkContainerMetrics(s *subject, converted bool) {
	used := converted
	for _, m := range s.Metrics() {
		if m.Type != scaling.ContainerResource {
			continue
		}
		used = true
		if m.Container == "" {
			s.refuse(m.Entry, "%s names no container, so it is rejected.", m.Entry.Path()).
				Advise("Name one%s.", containerChoices(s.pods()))
		} else if w := s.pods(); w != nil && !runsContainer(w, m.Container) {
			reportMissingContainer(s, w, m.Container, m.Entry)
		}
	}
	switch cluster := s.pass.cluster(); {
	case used && cluster.Minor < containerMetricsFrom:
		s.refuse(s.MetricList(), "%s has no ContainerResource metrics, so it is rejected.", cluster).
			Advise("Measure the whole pod, or upgrade to 1.%d.", containerMetricsByDefault)
	case used && cluster.Minor < containerMetricsByDefault:
		f := s.report(finding.Warning, s.MetricList(),
			"%s rejects ContainerResource metrics unless the feature gate HPAContainerMetrics is on.", cluster)
		f.Advise("Turn the feature gate on, or upgrade to 1.%d.", containerMetricsByDefault).Refusal = finding.Possible
	}
}

// runsContainer reports whether a workload's pods may run a container. A known sidecar always counts: it is in no
// template, and a namespace that hpafix cannot see may have it injected.
func runsContainer(w *scaling.Workload, name string) bool {
	return len(w.Counted(name)) > 0 || slices.ContainsFunc(injectors, func(i injector) bool {
		return i.container == name
	})
}

func reportMissingContainer(s *subject, w *scaling.Workload, name string, at manifest.Value) {
	s.report(finding.Error, at, "%s runs no container %s, so a metric on it is never computed.", w, name).
		Advise("Correct the name%s.", containerChoices(w))
}

func containerChoices(w *scaling.Workload) finding.Text {
	if w == nil {
		return finding.Text{}
	}
	return finding.Textf(": %s runs %s", w, containersNamed(w.Counted("")))
}
