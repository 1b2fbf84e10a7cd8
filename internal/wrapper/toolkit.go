package wrapper

import (
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

// toolkitSwitch is the value under which helm-toolkit renders requests, and limits with them.
const toolkitSwitch = "pod.resources.enabled"

// A switchFinder is a Source that knows nothing, and notes the switch of each chart that it is asked about.
type switchFinder struct{ switches []string }

func (f *switchFinder) Request(w *scaling.Workload, _ scaling.Container, _ string) sizing.Answer {
	if key := strings.Join(append(sizing.Subchart(w.Template), toolkitSwitch), "."); !slices.Contains(f.switches, key) {
		f.switches = append(f.switches, key)
	}
	return sizing.Answer{}
}

// repairWithToolkit runs the filter. If requests are missing, it first has the
// chart rendered with those switches on, and takes them from there. render may return nothing.
func (w *Wrapper) repairWithToolkit(
	file engine.File, render func(switches []string) ([]byte, error),
) (*engine.Outcome, error) {
	finder := &switchFinder{}
	w.around.ChartRequests = finder
	outcome, err := w.engine.Repair(w.around, file)
	if err != nil || len(finder.switches) == 0 {
		return outcome, err
	}
	rendered, err := render(finder.switches)
	if err != nil || len(rendered) == 0 {
		return outcome, err
	}
	withRequests, err := w.postRendered(rendered)
	if err != nil {
		return nil, err
	}
	release, err := engine.ReadRelease(withRequests, nil, w.around.Namespace)
	if err != nil {
		return nil, err
	}
	w.around.ChartRequests = sizing.Stated(release, finding.Textf("the chart's own render with %s", toolkitSwitch))
	return w.engine.Repair(w.around, file)
}

func switchedOn(command helm.CommandLine, switches []string) helm.CommandLine {
	for _, key := range switches {
		command = command.Adding("set", key+"=true")
	}
	return command
}

// switchedOff returns those of the switches that the release's values have, and have false.
func switchedOff(p *helm.Preview, switches []string) []string {
	return slices.DeleteFunc(slices.Clone(switches), func(key string) bool {
		path := manifest.Path(strings.Split(key, "."))
		if value := path.In(p.Config); value != nil {
			return value != false
		}
		return path.In(p.Chart.Values) != false
	})
}
