package helm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
)

// A Preview is what an install or upgrade is about to do.
type Preview struct {
	Name, Namespace string
	Chart           struct {
		Metadata struct{ Version string }
		Values   map[string]any
	}
	// Config holds the user's values, with those that an upgrade keeps from the last one.
	Config map[string]any
	// ApplyMethod is set from Helm 4 on.
	ApplyMethod string `json:"apply_method"`
	// Hooks holds those that Helm hides from a post-renderer.
	Hooks []struct{ Manifest string }
	// Rendered is what the post-renderer is handed.
	Rendered []byte `json:"-"`
}

// IsServerSide reports whether Helm will make a server-side apply.
func (p *Preview) IsServerSide() bool { return p.ApplyMethod == "ssa" }

// Render returns what Helm hands a post-renderer, and what it prints. Helm gets
// nothing back, so it checks nothing against the cluster: a dry run would refuse
// an API that is about to be repaired, and one whose CRD is about to be installed.
func (h *Helm) Render(ctx context.Context, call Call) (rendered, printed []byte, err error) {
	call.Filter = func(stream []byte) ([]byte, error) {
		if len(rendered) > 0 {
			rendered = append(rendered, "\n---\n"...)
		}
		rendered = append(rendered, stream...)
		return nil, nil
	}
	printed, err = h.Output(ctx, call)
	return rendered, printed, err
}

// Preview makes a dry run of an install or upgrade, in which lookup and --reuse-values work.
func (h *Helm) Preview(ctx context.Context, command CommandLine) (*Preview, error) {
	call := command.With("dry-run", "server").With("output", "json").Call()
	call.ShowErrors = true
	rendered, printed, err := h.Render(ctx, call)
	if err != nil {
		return nil, err
	}
	// Helm prints its progress with dependencies and registries before the release.
	for _, line := range slices.Backward(bytes.Split(printed, []byte("\n"))) {
		if p := (&Preview{Rendered: rendered}); json.Unmarshal(line, p) == nil && p.Name != "" {
			return p, nil
		}
	}
	return nil, errors.New("the dry run printed no release; hpafix needs Helm 3.13 or later")
}
