package helm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/hpafix/hpafix/internal/manifest"
)

// A Preview is what an install or upgrade is about to do.
type Preview struct {
	Name, Namespace string
	Chart           struct{ Metadata struct{ Version string } }
	// Config holds the user's values, with those that an upgrade keeps from the last one.
	Config map[string]any
	// ApplyMethod is set from Helm 4 on.
	ApplyMethod string `json:"apply_method"`
	// Hooks are the chart's hooks, which Helm may not pass to the post-renderer.
	Hooks []struct{ Manifest string }
	// Rendered is the post-renderer's input.
	Rendered []byte `json:"-"`
}

// IsServerSide reports whether Helm will make a server-side apply.
func (p *Preview) IsServerSide() bool { return p.ApplyMethod == "ssa" }

// Try makes a dry run in which Helm gets some manifests from its post-renderer, and checks them against the cluster.
func (h *Helm) Try(ctx context.Context, command CommandLine, manifests []byte) error {
	call := command.With("dry-run", "server").Call()
	call.Stdout = io.Discard
	return h.Run(ctx, call, func([]byte) ([]byte, error) { return manifests, nil })
}

// Preview makes a dry run of an install or upgrade, in which lookup and --reuse-values work. Helm gets
// nothing back from its post-renderer, so it checks nothing against the cluster: it would refuse an API
// that is about to be repaired, and one whose CRD is about to be installed.
func (h *Helm) Preview(ctx context.Context, command CommandLine) (*Preview, error) {
	var printed bytes.Buffer
	var rendered []byte
	call := command.With("dry-run", "server").With("output", "json").Call()
	call.Stdout = &printed
	err := h.Run(ctx, call, func(stream []byte) ([]byte, error) {
		rendered = manifest.JoinTexts(rendered, stream)
		return nil, nil
	})
	if err != nil {
		return nil, err
	}
	// Helm prints its progress with dependencies and registries before the release.
	for _, line := range slices.Backward(bytes.Split(printed.Bytes(), []byte("\n"))) {
		p := &Preview{Rendered: rendered}
		if err := json.Unmarshal(line, p); err == nil && p.Name != "" {
			return p, nil
		}
	}
	return nil, errors.New("the dry run printed no release; hpafix needs Helm 3.13 or later")
}
