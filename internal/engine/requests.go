package engine

import (
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

// A requestFilter chooses among requests, each given by its workload, container and resource.
type requestFilter = func(w *scaling.Workload, c scaling.Container, resource string) bool

// AddedRequests returns the requests that a run has set, as manifests of workloads that state nothing else.
// If keep is not nil, it chooses among them.
func (o *Outcome) AddedRequests(keep requestFilter) (text []byte) {
	for _, w := range o.Release.Workloads {
		var containers []any
		for _, c := range w.Counted("") {
			if requests := addedRequestsOf(w, c, keep); len(requests) > 0 {
				containers = append(containers, map[string]any{
					"name": c.Name, "resources": map[string]any{"requests": requests},
				})
			}
		}
		if containers != nil && w.Template == w {
			// Nest the containers as deep as this kind has its pod's spec. Stub adds the outermost "spec".
			spec := map[string]any{"containers": containers}
			for _, step := range slices.Backward(append(w.Pod().Path(), "spec")[1:]) {
				spec = map[string]any{step: spec}
			}
			text = append(text, Stub(w.Object.Object, spec)...)
		}
	}
	return text
}

// addedRequestsOf returns the requests of one container that differ from the input, by resource.
func addedRequestsOf(w *scaling.Workload, c scaling.Container, keep requestFilter) map[string]any {
	requests := map[string]any{}
	for name, amount := range c.Get("resources", "requests").Fields() {
		original := amount.Object().Unedited().Get(amount.Path()...)
		if amount.Text() == original.Text() {
			continue
		}
		if keep == nil || keep(w, c, name) {
			requests[name] = amount.Text()
		}
	}
	return requests
}

// RequestsToRemember returns two sets of the missing requests that a run has filled in, in the form of AddedRequests.
// recommended came from --requests-from, and kept came from none of the user's options. chosen holds the options that
// count as the user's, which may be fewer than those of the run.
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

// isGivenBy reports whether a source has a request for a pod template. The source may list it under any workload
// that uses the template, such as a Rollout that refers to a Deployment.
func (o *Outcome) isGivenBy(source sizing.Source, template *scaling.Workload, c scaling.Container, name string) bool {
	return slices.ContainsFunc(o.Release.Workloads, func(w *scaling.Workload) bool {
		return w.Template == template && source.Request(w, c, name).Found()
	})
}

// filledRequests is like AddedRequests, but has only those that the rule "requests" has set, and none from an overlay.
func (o *Outcome) filledRequests(keep requestFilter) []byte {
	isFilled := map[field]bool{}
	for _, f := range o.Findings {
		for _, edit := range f.Fix.Edits {
			isFilled[fieldOf(edit)] = f.Kind == finding.TemplateRequest
		}
	}
	return o.AddedRequests(func(w *scaling.Workload, c scaling.Container, name string) bool {
		return isFilled[fieldAt(c.Stated(scaling.Requests, name))] && keep(w, c, name)
	})
}

// Stub returns a one-line document with an object's apiVersion, kind, namespace and name, and the given spec.
func Stub(o *manifest.Object, spec map[string]any) []byte {
	metadata := map[string]any{"name": o.Get("metadata", "name").Text()}
	if namespace := o.Get("metadata", "namespace").Text(); namespace != "" {
		metadata["namespace"] = namespace
	}
	stub := map[string]any{"apiVersion": o.APIVersion(), "kind": o.Kind(), "metadata": metadata, "spec": spec}
	return []byte("---\n" + manifest.Inline(stub) + "\n")
}
