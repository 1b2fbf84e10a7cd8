// Package postrender repairs the autoscalers in rendered Kubernetes manifests.
// A [Renderer] is a PostRenderer for the Go SDK of Helm 3 and Helm 4, and a
// filter for kyaml's pipelines.
//
// The output differs from the input only by the repairs, byte for byte, and a second run
// changes nothing. No request is invented, and nothing here reaches a network.
package postrender

import (
	"bytes"
	"errors"
	"slices"

	helm "helm.sh/helm/v3/pkg/postrender"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Renderer repairs releases. It is safe for concurrent use.
type Renderer struct {
	engine *engine.Engine
}

// Helm 4's interface has the same one method.
var (
	_ helm.PostRenderer = (*Renderer)(nil)
	_ kio.Filter        = (*Renderer)(nil)
)

// New checks the options and reads the files that they name.
func New(options Options) (*Renderer, error) {
	e, err := engine.New(options.internal(), finding.Library)
	if err != nil {
		return nil, err
	}
	return &Renderer{e}, nil
}

// Run implements Helm's PostRenderer. It fails on input that it cannot read, and
// where an upgrade could cost pods or volumes whether replicas stays or goes.
// Use [Renderer.Repair] to see the findings too.
func (r *Renderer) Run(rendered *bytes.Buffer) (*bytes.Buffer, error) {
	outcome, err := r.engine.Repair(engine.ClusterInfo{}, engine.File{Name: "manifests", Content: rendered.Bytes()})
	if err != nil {
		return nil, err
	}
	if err := stopError(outcome); err != nil {
		return nil, err
	}
	return bytes.NewBuffer(outcome.Manifests()), nil
}

// Filter implements kio.Filter. It repairs the resources in place and returns
// them, followed by the objects of Options.Add. On an error it has changed none.
// It sees only nodes, so it cannot keep kio's own reader and writer from changing the text.
func (r *Renderer) Filter(resources []*yaml.RNode) ([]*yaml.RNode, error) {
	stream, err := new(manifest.Reader).FromNodes("resources", resources, scaling.IsRelevantKind)
	if err != nil {
		return nil, err
	}
	outcome, err := r.engine.Run(engine.ClusterInfo{}, &engine.Input{Streams: []*manifest.Stream{stream}})
	if err != nil {
		return nil, err
	}
	if err := stopError(outcome); err != nil {
		return nil, err
	}
	// The resources have no text, so these manifests hold only the objects of Options.Add.
	reader := kio.ByteReader{Reader: bytes.NewReader(outcome.Manifests()), OmitReaderAnnotations: true}
	added, err := reader.Read()
	if err != nil {
		return nil, err
	}
	stream.Commit()
	return slices.Concat(resources, added), nil
}

// Repair runs the rules over the files, which together are one release.
func (r *Renderer) Repair(files ...File) (*Result, error) {
	input := &engine.Input{}
	for _, file := range files {
		if err := input.Add(engine.File(file)); err != nil {
			return nil, err
		}
	}
	outcome, err := r.engine.Run(engine.ClusterInfo{}, input)
	if err != nil {
		return nil, err
	}
	return newResult(outcome), nil
}

// stopError returns the findings that stop the release as one error, or nil if there are none.
func stopError(outcome *engine.Outcome) error {
	var errs []error
	for _, f := range outcome.Stopping() {
		errs = append(errs, errors.New(f.Message(finding.Library)))
	}
	return errors.Join(errs...)
}
