package render

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

// toolkitSwitch is the value under which helm-toolkit renders requests, and limits with them.
const toolkitSwitch = "pod.resources.enabled"

// A toolkitSource is the sizing.Source of the requests that a chart renders with toolkitSwitch on. It renders the chart
// when it is first asked for a request.
type toolkitSource struct {
	// render is nil once it has been called, or if there is no chart to render.
	render    func() ([]byte, error)
	namespace string
	requests  sizing.Sources
	// err is kept for Repair to return, because a Source cannot fail.
	err error
}

func (t *toolkitSource) Request(w *scaling.Workload, c scaling.Container, resource string) sizing.Answer {
	if t.render != nil {
		t.err = t.load()
		t.render = nil
	}
	return t.requests.Request(w, c, resource)
}

// load renders the chart, and keeps the requests of that render.
func (t *toolkitSource) load() error {
	content, renderErr := t.render()
	release, readErr := engine.ReadRelease(engine.File{Name: "the render", Content: content}, t.namespace)
	t.requests = sizing.Sources{
		sizing.FromRelease(release, finding.Textf("the chart's own render with %s", toolkitSwitch)),
	}
	if renderErr != nil {
		return renderErr
	}
	return readErr
}

// renderWithRequests renders the chart with toolkitSwitch on, in the chart and its subcharts. It returns nothing if
// none of them has that switch.
func (c Chart) renderWithRequests(ctx context.Context, preview *helm.Preview) ([]byte, error) {
	loaded, err := loader.Load(c.Command.Chart())
	if err != nil {
		return nil, nil //nolint:nilerr // a chart that only a later Helm can load does not use helm-toolkit
	}
	settings := toolkitSettings(loaded, "")
	if len(settings) == 0 {
		return nil, nil
	}
	// Any value on the command line makes an upgrade drop the previous revision's values, so they are passed again.
	if preview != nil {
		values, err := json.Marshal(preview.Config)
		if err != nil {
			return nil, err
		}
		c.Command = c.Command.WithValues(values)
	}
	c.Command = c.Command.Adding("set", settings...)
	content, _, err := c.run(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot render the chart with %s, to take its requests", toolkitSwitch)
	}
	return content, nil
}

// toolkitSettings returns a value of --set for each chart and subchart whose values or templates have toolkitSwitch.
// prefix is the path of c's values within those of the top chart.
func toolkitSettings(c *chart.Chart, prefix string) (settings []string) {
	templates := c.Templates
	subcharts := sizing.Subcharts(c)
	for _, key := range slices.Sorted(maps.Keys(subcharts)) {
		sub := subcharts[key]
		if sub.Metadata.Type == "library" {
			// The templates of a library chart read the values of the chart that includes them.
			templates = slices.Concat(templates, sub.Templates)
			continue
		}
		subPrefix := prefix + strings.ReplaceAll(key, ".", `\.`) + "."
		settings = append(settings, toolkitSettings(sub, subPrefix)...)
	}
	isInTemplates := slices.ContainsFunc(templates, func(f *chart.File) bool {
		return bytes.Contains(f.Data, []byte(".Values."+toolkitSwitch))
	})
	isInValues := manifest.Path(strings.Split(toolkitSwitch, ".")).In(c.Values) != nil
	if isInTemplates || isInValues {
		settings = append(settings, prefix+toolkitSwitch+"=true")
	}
	return settings
}
