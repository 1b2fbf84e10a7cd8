package fixes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

// adapterAdvice says where to look for a custom or external metric that its adapter does not give.
func (s *subject) adapterAdvice(m scaling.Metric) finding.Text {
	const address = "its Prometheus address, or that of its other source"
	api := s.pass.MetricsAPIs[m.API()]
	version := cmp.Or(api.Version, "v1beta1")
	adapter := "The adapter"
	log := finding.Textf("Read its log; %s names its Service.",
		finding.Line{"kubectl", "get", "apiservice", version + "." + m.API()})
	if api.Service != "" {
		adapter += ", Service " + api.Namespace + "/" + api.Service + ","
		log = finding.Textf("Read its log with %s.",
			finding.Line{"kubectl", "logs", "service/" + api.Service, "-n", api.Namespace})
	}
	switch {
	case !api.IsListed:
		return finding.Textf("See whether the adapter lists any metric, with %s. If it lists none, check %s. If it "+
			"lists others, check the metric's name and the adapter's rules. %s",
			finding.Line{"kubectl", "get", "--raw", "/apis/" + m.API() + "/" + version}, address, log)
	case len(api.Metrics) == 0:
		return finding.Textf("%s answers, and lists no metric at all. Check %s, and that it has rules. %s",
			adapter, address, log)
	case slices.ContainsFunc(api.Metrics, func(name string) bool { return strings.EqualFold(name, m.Name) }):
		return finding.Textf("%s lists the metric. Check that it has recent samples for these objects and this "+
			"selector, at %s. %s", adapter, address, log)
	}
	return finding.Textf("%s lists %s, and not %s. Check the name, that a rule of the adapter covers it, and that "+
		"the series is there at %s. %s", adapter, enumerate(api.Metrics), m.Name, address, log)
}
