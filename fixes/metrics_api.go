package fixes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

var metricsAPI = Rule{
	Name:    "metrics-api",
	Summary: "Reports a metrics API that is absent or down, with the autoscalers that it stops.",
	Symptom: "Many HPAs show `<unknown>` at once, with `unable to fetch metrics from`.",
	Cause:   "Metrics come from an add-on: metrics-server for cpu and memory, and an adapter or KEDA for the others.",
	Skips:   "It needs a cluster, or the `status` of HPAs from one. An API that no autoscaler uses is not reported.",
	phase:   finding.Diagnose,
	run:     checkMetricsAPIs,
}

var metricsServers = map[string]string{
	scaling.ResourceMetricsAPI: "metrics-server",
	scaling.CustomMetricsAPI:   "the custom metrics adapter",
	scaling.ExternalMetricsAPI: "KEDA's metrics server, or the external metrics adapter,",
}

// namesInStatus has the word for each API in the HPA controller's messages.
var namesInStatus = map[string]string{
	scaling.ResourceMetricsAPI: "resource",
	scaling.CustomMetricsAPI:   "custom",
	scaling.ExternalMetricsAPI: "external",
}

func checkMetricsAPIs(p *pass) {
	for _, api := range scaling.MetricsAPIs {
		var stopped []*scaling.Autoscaler
		var names []string
		fault := p.MetricsAPIs[api].Fault
		for _, s := range p.subjects {
			if !s.Live() {
				continue
			}
			own := s.faultOfAPI(api)
			if own == "" || !slices.ContainsFunc(s.Metrics(), func(m scaling.Metric) bool { return m.API() == api }) {
				continue
			}
			stopped = append(stopped, s.Autoscaler)
			names = append(names, s.Namespace+"/"+s.Name)
			fault = cmp.Or(fault, own)
		}
		if len(stopped) > 0 {
			f := p.subject(stopped[0]).report(finding.Error, stopped[0].MetricList(), "the API %s %s, which stops %s.",
				api, fault, enumerate(names)).
				Advise("See that %s is installed and running; `kubectl get apiservices` shows its state.",
					metricsServers[api])
			f.Others = stopped[1:]
			f.Fix.OutsideRelease = true
		}
	}
}

// faultOfAPI says why a metrics API cannot be used, or returns "".
func (s *subject) faultOfAPI(api string) string {
	// The controller may reach what hpafix does not.
	if slices.ContainsFunc(s.Readings(), func(r scaling.Reading) bool { return r.API() == api && !r.Failed() }) {
		return ""
	}
	return cmp.Or(s.pass.MetricsAPIs[api].Fault, faultInStatus(s, api))
}

// faultInStatus returns the fault of a whole metrics API that an HPA's status shows, or "". A single failed metric does
// not count.
func faultInStatus(s *subject, api string) string {
	if s.HPA() == nil {
		return ""
	}
	active := s.HPA().Condition("ScalingActive")
	_, why, found := strings.Cut(active.Message, "unable to fetch metrics from "+namesInStatus[api]+" metrics API: ")
	switch {
	case !found || active.Status != "False":
	case strings.Contains(why, "unable to handle the request"):
		return "is down"
	case strings.Contains(why, "no custom metrics API"),
		api == scaling.ResourceMetricsAPI && strings.Contains(why, "could not find the requested resource"):
		return "is not installed"
	}
	return ""
}
