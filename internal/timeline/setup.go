package timeline

import (
	"cmp"
	"slices"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/controller"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Setup is all that a replay takes from an autoscaler and its workload.
type Setup struct {
	settings controller.Settings
	startup  controller.Startup
	metrics  []setupMetric
	// cores is the cpu that a whole pod requests.
	cores float64
	// objects are the autoscaler and the workload, to tell what an overlay has changed.
	objects compare.Revision
}

type setupMetric struct {
	Metric
	model controller.Metric
	// request and limit are those of the containers that the metric counts. Each is 0 if one of them has none.
	request, limit float64
}

// SetupOf reads an autoscaler and its workload as they now are.
func SetupOf(a *scaling.Autoscaler) Setup {
	w := a.Target().Workload
	s := Setup{settings: *a.Settings(), startup: w.Startup(), objects: compare.Revision{}}
	s.objects["autoscaler"] = a.Object.Object
	if w != nil && w.Template != nil {
		s.objects["workload"] = w.Template.Object.Object
		s.cores, _ = total(w, scaling.Requests, Metric{Name: scaling.CPU})
	}
	for _, m := range metricsOf(a) {
		metric := setupMetric{Metric: metricOf(m), model: m.Model()}
		if m.IsCPUOrMemory() && s.objects["workload"] != nil {
			metric.request = completeTotal(w, scaling.Requests, metric.Metric)
			metric.limit = completeTotal(w, scaling.Limits, metric.Metric)
		}
		s.metrics = append(s.metrics, metric)
	}
	return s
}

// metricsOf returns an HPA's metrics. Of a ScaledObject's triggers, only those on cpu and memory can be read as they
// are. KEDA names the others and gives them their targets, so they are taken from its HPA.
func metricsOf(a *scaling.Autoscaler) []scaling.Metric {
	if !a.IsKEDA() {
		return a.Metrics()
	}
	isExternal := func(m scaling.Metric) bool { return !m.IsCPUOrMemory() }
	return slices.Concat(
		slices.DeleteFunc(slices.Clone(a.Metrics()), isExternal),
		slices.DeleteFunc(slices.Clone(hpaOf(a).Metrics()), scaling.Metric.IsCPUOrMemory),
	)
}

// total adds up the requests or limits of the containers that a metric counts. Injected ones are only in a pod.
func total(w *scaling.Workload, requirement scaling.Requirement, m Metric) (amount float64, isComplete bool) {
	stated, isComplete := w.Resources(m.Name).Total(requirement, m.Container)
	amount = stated.AsApproximateFloat64()
	pod := w.OwnPod()
	if pod == nil || w.Resources(m.Name).HasPodLevel() {
		return amount, isComplete
	}
	for _, c := range pod.Counted(m.Container) {
		if len(w.Counted(c.Name)) == 0 {
			injected, isStated := pod.Resources(m.Name).Total(requirement, c.Name)
			amount += injected.AsApproximateFloat64()
			isComplete = isComplete && isStated
		}
	}
	return amount, isComplete
}

func completeTotal(w *scaling.Workload, requirement scaling.Requirement, m Metric) float64 {
	if amount, isComplete := total(w, requirement, m); isComplete {
		return amount
	}
	return 0
}

// lacksRequest returns a utilization that has no request to divide by.
func (s Setup) lacksRequest() (Metric, bool) {
	for _, m := range s.metrics {
		if m.model.IsUtilization && m.request == 0 {
			return m.Metric, true
		}
	}
	return Metric{}, false
}

// differs reports whether an overlay has changed anything.
func (s Setup) differs(other Setup) bool { return len(compare.Objects(s.objects, other.objects)) > 0 }

// replayedFields are the keys under which all changes take part in a replay.
var replayedFields = []string{
	"minReplicas", "maxReplicas", "minReplicaCount", "maxReplicaCount", "behavior", "metrics", "resources",
	"targetCPUUtilizationPercentage",
}

// ignoredChanges returns the fields in which two setups differ and that no replay knows.
func ignoredChanges(today, overlaid Setup) (fields []string) {
	for _, field := range compare.Fields(today.objects, overlaid.objects) {
		steps := field.Steps()
		isReplayed := slices.ContainsFunc(steps, func(step string) bool {
			return slices.Contains(replayedFields, step)
		})
		if isReplayed || isOfResourceTrigger(field, today, overlaid) {
			continue
		}
		// A list of handlers or triggers is named once.
		isList := func(step string) bool { return step == "lifecycle" || step == "triggers" }
		if i := slices.IndexFunc(steps, isList); i >= 0 {
			steps = steps[:i+1]
		}
		if name := steps.String(); !slices.Contains(fields, name) {
			fields = append(fields, name)
		}
	}
	return fields
}

// isOfResourceTrigger reports whether a field belongs to a trigger on cpu or memory, before and after the overlay.
func isOfResourceTrigger(field compare.Field, setups ...Setup) bool {
	if len(field.Steps()) < 3 || field.Steps()[1] != "triggers" {
		return false
	}
	for len(field.Steps()) > 3 {
		field = field.Parent()
	}
	return !slices.ContainsFunc(setups, func(s Setup) bool {
		triggerType := cmp.Or(s.objects.At(field).Get("type").Str(), scaling.CPU)
		return !Metric{Name: triggerType}.isResource()
	})
}
