package repository

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/render"
	"github.com/hpafix/hpafix/internal/scaling"
)

// WithRender pairs the release with a render that the user has made.
func (r Release) WithRender(file engine.File, options config.Options) (*Rendered, error) {
	if err := r.Get("spec", "postRenderers").Expect(manifest.List); err != nil {
		return nil, err
	}
	if err := r.checkRender(file, options.Namespace); err != nil {
		return nil, err
	}
	e, err := r.newEngine(options)
	if err != nil {
		return nil, err
	}
	info := engine.ClusterInfo{Replaced: r.Replacement()}
	return &Rendered{Release: r, Render: render.Release{File: file}, Engine: e, Info: info}, nil
}

// checkRender refuses a render that was plainly made for another release, since kustomize silently ignores a patch
// that matches no object. givenNamespace is the user's -n.
func (r Release) checkRender(render engine.File, givenNamespace string) error {
	rendered, err := engine.ReadRelease(render, "")
	if err != nil {
		return err
	}
	if strings.Contains(r.HelmName()+r.TargetNamespace(), "${") {
		return nil
	}
	if err := r.checkReleaseName(rendered.Workloads); err != nil {
		return err
	}
	return r.checkNamespace(rendered.Workloads, givenNamespace)
}

// checkReleaseName looks for the release name in the workloads' labels and names. A chart may take either from its
// values, so a label counts as another release's name only if a workload's name also starts with it.
func (r Release) checkReleaseName(workloads []*scaling.Workload) error {
	var candidates []string
	for _, w := range workloads {
		labels := w.Get("metadata", "labels")
		candidates = append(candidates, labels.Get("app.kubernetes.io/instance").Text(), labels.Get("release").Text())
	}
	candidates = append(candidates, "release-name") // This is the default of helm template.
	startsAName := func(prefix string) bool {
		return prefix != "" && slices.ContainsFunc(workloads, func(w *scaling.Workload) bool {
			return strings.HasPrefix(w.Name, prefix)
		})
	}
	want := r.HelmName()
	if slices.Contains(candidates, want) || startsAName(want) {
		return nil
	}
	if i := slices.IndexFunc(candidates, startsAName); i >= 0 {
		return r.wrongRender("release name", candidates[i], want)
	}
	return nil
}

// checkNamespace compares the release's target namespace with the user's -n, and with the workloads' namespaces.
func (r Release) checkNamespace(workloads []*scaling.Workload, given string) error {
	want := r.TargetNamespace()
	if want == "" {
		return nil
	}
	if given != "" && given != want {
		return r.wrongRender("namespace", given, want)
	}
	mayBeRight := func(w *scaling.Workload) bool { return w.Namespace == "" || w.Namespace == want }
	if len(workloads) == 0 || slices.ContainsFunc(workloads, mayBeRight) {
		return nil
	}
	got := workloads[0].Namespace
	values := string(manifest.Marshal(r.Get("spec", "values").Any()))
	switch {
	case strings.Contains(values, got): // The values have chosen that namespace.
		return nil
	case got == "default":
		return r.wrongRender("namespace", got, want)
	case given == "":
		return fmt.Errorf("%w. If the chart sets its own namespace, pass -n %s",
			r.wrongRender("namespace", got, want), want)
	}
	return nil
}

func (r Release) wrongRender(what, got, want string) error {
	return r.Root().Errorf("the render has the %s %s, but Flux would use %s; render it with that, or use --render",
		what, got, want)
}
