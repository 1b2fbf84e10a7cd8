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

// A Chart is a chart on disk, with the Helm command that renders it.
type Chart struct {
	Helm    *helm.Helm
	Command helm.CommandLine
}

// A Release is one render, which is not repaired yet.
type Release struct {
	engine.File
	// Preview is set for an install or upgrade.
	Preview *helm.Preview
	// withRequests renders the chart again with helm-toolkit's requests switched on. It returns nothing if the chart
	// has no such switch. The function is nil if only the manifests are known, and not the chart.
	withRequests func() ([]byte, error)
}

// Render makes a dry run of an install or upgrade, or runs `helm template`.
func (c Chart) Render(ctx context.Context) (Release, error) {
	content, preview, err := c.run(ctx)
	return c.Rendered(ctx, content, preview), err
}

func (c Chart) run(ctx context.Context) ([]byte, *helm.Preview, error) {
	if c.Command.Verb == "template" {
		content, err := c.Helm.Output(ctx, c.Command.Without("show-only", "output-dir", "validate").Call())
		return content, nil, err
	}
	preview, err := c.Helm.Preview(ctx, c.Command)
	if err != nil {
		return nil, nil, err
	}
	return preview.Rendered, preview, nil
}

// Rendered returns the Release for manifests that Helm has already rendered from the chart. preview may be nil.
func (c Chart) Rendered(ctx context.Context, content []byte, preview *helm.Preview) Release {
	return Release{
		File:         engine.File{Name: report.Stdin, Content: content},
		Preview:      preview,
		withRequests: sync.OnceValues(func() ([]byte, error) { return c.renderWithRequests(ctx, preview) }),
	}
}

// PostRender returns the release as a post-renderer leaves it. filter may be nil.
func (r Release) PostRender(filter helm.Filter) (_ Release, err error) {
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
	source := &toolkitSource{render: r.withRequests, namespace: cmp.Or(info.Namespace, e.Namespace())}
	info.ChartRequests = source
	outcome, err := e.Repair(info, r.File)
	if source.err != nil {
		return outcome, source.err
	}
	return outcome, err
}

// WriteChart writes a chart's files into a new folder under scratch. If two files have one name, the later one wins.
func WriteChart(scratch string, files []*chart.File) (string, error) {
	dir, err := os.MkdirTemp(scratch, "")
	if err != nil {
		return "", err
	}
	for _, file := range files {
		name := filepath.Join(dir, filepath.Clean("/"+file.Name))
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			return dir, err
		}
		if err := os.WriteFile(name, file.Data, 0o600); err != nil {
			return dir, err
		}
	}
	return dir, nil
}

// CRDs returns the text of the files in the chart's crds folders, which an install applies first.
func (c Chart) CRDs() (text []byte) {
	if loaded, err := loader.Load(c.Command.Chart()); err == nil {
		for _, crd := range loaded.CRDObjects() {
			text = append(text, crd.File.Data...)
		}
	}
	return text
}
