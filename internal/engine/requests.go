package engine

import (
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

// AddedRequests writes the requests that a run has set, as workloads that state nothing else. keep, if set,
// chooses among them.
func (o *Outcome) AddedRequests(keep func(*scaling.Workload, scaling.Container, string) bool) (text []byte) {
	for _, w := range o.Release.Workloads {
		var containers []any
		for _, c := range w.Counted("") {
			requests := map[string]any{}
			for name, amount := range c.Get("resources", "requests").Fields() {
				isAdded := amount.Text() != amount.Object().Unedited().Get(amount.Path()...).Text()
				if isAdded && (keep == nil || keep(w, c, name)) {
					requests[name] = amount.Text()
				}
			}
			if len(requests) > 0 {
				containers = append(containers, map[string]any{
					"name": c.Name, "resources": map[string]any{"requests": requests},
				})
			}
		}
		if containers != nil && w.Template == w {
			spec := map[string]any{"containers": containers}
			for _, step := range slices.Backward(append(w.Pod().Path(), "spec")[1:]) {
				spec = map[string]any{step: spec}
			}
			text = append(text, Stub(w.Object.Object, spec)...)
		}
	}
	return text
}

// RequestsToRemember is AddedRequests in two parts: those that came from --requests-from, and those that none of the
// user's options gives. chosen has the options that count as the user's, which may be fewer than those of the run.
func (e *Engine) RequestsToRemember(o *Outcome, chosen *Engine) (recommended, kept []byte) {
	info := o.info
	info.DeployedRequests = nil
	sources := chosen.settingsFor(info).Sources
	recommended = o.filledRequests(func(w *scaling.Workload, c scaling.Container, name string) bool {
		return o.isGivenBy(sources, w, c, name) && o.isGivenBy(e.settings.Recommendations, w, c, name)
	})
	kept = o.filledRequests(func(w *scaling.Workload, c scaling.Container, name string) bool {
		return !o.isGivenBy(sources, w, c, name)
	})
	return recommended, kept
}

// isGivenBy reports whether a source has a request for a pod template. It may know that under the name of any workload
// that uses the template, such as a Rollout that refers to a Deployment.
func (o *Outcome) isGivenBy(source sizing.Source, template *scaling.Workload, c scaling.Container, name string) bool {
	return slices.ContainsFunc(o.Release.Workloads, func(w *scaling.Workload) bool {
		return w.Template == template && source.Request(w, c, name).Found()
	})
}

// filledRequests is AddedRequests for those of the rule requests, and not of an overlay.
func (o *Outcome) filledRequests(keep func(*scaling.Workload, scaling.Container, string) bool) []byte {
	isFilled := map[field]bool{}
	for _, f := range o.Findings {
		for _, edit := range f.Fix.Edits {
			isFilled[fieldOf(edit)] = f.Kind == finding.TemplateRequest
		}
	}
	return o.AddedRequests(func(w *scaling.Workload, c scaling.Container, name string) bool {
		return isFilled[fieldOf(c.Stated(scaling.Requests, name).Delete())] && keep(w, c, name)
	})
}

// Stub writes an object's identity and another spec, as a document of one line.
func Stub(o *manifest.Object, spec map[string]any) []byte {
	metadata := map[string]any{"name": o.Get("metadata", "name").Text()}
	if namespace := o.Get("metadata", "namespace").Text(); namespace != "" {
		metadata["namespace"] = namespace
	}
	return []byte("---\n" + manifest.Inline(map[string]any{"apiVersion": o.APIVersion(), "kind": o.Kind(),
		"metadata": metadata, "spec": spec}) + "\n")
}
