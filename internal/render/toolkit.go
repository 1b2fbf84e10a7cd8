package render

import (
	"bytes"
	"cmp"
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

// A toolkit is the Source of the requests that a chart renders with that switch on. It renders when first asked.
type toolkit struct {
	render    func() ([]byte, error)
	namespace string
	requests  sizing.Sources
	err       error
}

func (t *toolkit) Request(w *scaling.Workload, c scaling.Container, resource string) sizing.Answer {
	if t.render != nil {
		content, err := t.render()
		release, unreadable := engine.ReadRelease(engine.File{Name: "the render", Content: content}, t.namespace)
		t.render, t.err = nil, cmp.Or(err, unreadable)
		t.requests = sizing.Sources{
			sizing.Stated(release, finding.Textf("the chart's own render with %s", toolkitSwitch)),
		}
	}
	return t.requests.Request(w, c, resource)
}

// withRequests renders the chart with every such switch on. If it has none, it returns nothing.
func (c Chart) withRequests(ctx context.Context, preview *helm.Preview) ([]byte, error) {
	loaded, err := loader.Load(c.Command.Chart())
	if err != nil || len(switches(loaded, "")) == 0 {
		return nil, nil //nolint:nilerr // a chart for a later Helm alone is none of helm-toolkit's
	}
	// Any value on the command line makes an upgrade forget those of the last one, so they are stated again.
	if preview != nil {
		values, err := json.Marshal(preview.Config)
		if err != nil {
			return nil, err
		}
		c.Command = c.Command.WithValues(values)
	}
	c.Command = c.Command.Adding("set", switches(loaded, "")...)
	content, _, err := c.run(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot render the chart with %s, to take its requests", toolkitSwitch)
	}
	return content, nil
}

// switches returns a --set for each chart and subchart that has the switch in its values, or reads it.
func switches(c *chart.Chart, prefix string) (settings []string) {
	templates, subcharts := c.Templates, sizing.Subcharts(c)
	for _, key := range slices.Sorted(maps.Keys(subcharts)) {
		if sub := subcharts[key]; sub.Metadata.Type == "library" { // whose templates run on their caller's values
			templates = slices.Concat(templates, sub.Templates)
		} else {
			settings = append(settings, switches(sub, prefix+strings.ReplaceAll(key, ".", `\.`)+".")...)
		}
	}
	isRead := slices.ContainsFunc(templates, func(f *chart.File) bool {
		return bytes.Contains(f.Data, []byte(".Values."+toolkitSwitch))
	})
	if isRead || manifest.Path(strings.Split(toolkitSwitch, ".")).In(c.Values) != nil {
		settings = append(settings, prefix+toolkitSwitch+"=true")
	}
	return settings
}
