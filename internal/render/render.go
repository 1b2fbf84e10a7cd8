// Package render is the one way in which hpafix renders a chart with the user's Helm, and repairs that render.
package render

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"sync"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/report"
)

// A Chart is one of Helm's commands, on a chart that is on disk.
type Chart struct {
	Helm    *helm.Helm
	Command helm.CommandLine
}

// A Release is one render, which is not repaired yet.
type Release struct {
	engine.File
	// Preview is set for an install or upgrade.
	Preview *helm.Preview
	// withRequests returns the render with helm-toolkit's requests, or nothing. It is nil if the chart is not at hand.
	withRequests func() ([]byte, error)
}

// Render makes a dry run of an install or upgrade, or runs `helm template`.
func (c Chart) Render(ctx context.Context) (Release, error) {
	content, preview, err := c.run(ctx)
	return c.Rendered(ctx, content, preview), err
}

func (c Chart) run(ctx context.Context) (content []byte, preview *helm.Preview, err error) {
	if c.Command.Verb == "template" {
		content, err = c.Helm.Output(ctx, c.Command.Without("show-only", "output-dir", "validate").Call())
	} else if preview, err = c.Helm.Preview(ctx, c.Command); err == nil {
		content = preview.Rendered
	}
	return content, preview, err
}

// Rendered is Render for manifests that Helm has already made from the chart. preview may be nil.
func (c Chart) Rendered(ctx context.Context, content []byte, preview *helm.Preview) Release {
	return Release{engine.File{Name: report.Stdin, Content: content}, preview, sync.OnceValues(func() ([]byte, error) {
		return c.withRequests(ctx, preview)
	})}
}

// Through returns the release as a post-renderer leaves it. filter may be nil.
func (r Release) Through(filter helm.Filter) (_ Release, err error) {
	if filter == nil {
		return r, nil
	}
	if unfiltered := r.withRequests; unfiltered != nil {
		r.withRequests = sync.OnceValues(func() ([]byte, error) {
			content, err := unfiltered()
			if err != nil || content == nil {
				return nil, err
			}
			return filter(content)
		})
	}
	r.Content, err = filter(r.Content)
	return r, err
}

// Repair runs the rules. If a request is missing, it first looks for one that helm-toolkit drops.
func (r Release) Repair(e *engine.Engine, info engine.ClusterInfo) (*engine.Outcome, error) {
	source := &toolkit{render: r.withRequests, namespace: cmp.Or(info.Namespace, e.Namespace())}
	info.ChartRequests = source
	outcome, err := e.Repair(info, r.File)
	return outcome, cmp.Or(source.err, err)
}

// WriteChart writes a chart's files into a new folder under scratch. Of two with one name, the later stays.
func WriteChart(scratch string, files []*chart.File) (dir string, err error) {
	dir, err = os.MkdirTemp(scratch, "")
	for i := 0; i < len(files) && err == nil; i++ {
		name := filepath.Join(dir, filepath.Clean("/"+files[i].Name))
		err = cmp.Or(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, files[i].Data, 0o600))
	}
	return dir, err
}

// CRDs returns the text of those that an install creates before all else.
func (c Chart) CRDs() (text []byte) {
	if loaded, err := loader.Load(c.Command.Chart()); err == nil {
		for _, crd := range loaded.CRDObjects() {
			text = append(text, crd.File.Data...)
		}
	}
	return text
}
