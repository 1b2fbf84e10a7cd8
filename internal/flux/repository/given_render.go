package repository

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/render"
)

// WithRender takes a render that the user has made for the release.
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

// checkRender refuses a render that was plainly made for another release, since
// kustomize says nothing of a patch that matches no object. given is the user's -n.
func (r Release) checkRender(render engine.File, given string) error {
	rendered, err := engine.ReadRelease(render, "")
	name, namespace := r.HelmName(), r.TargetNamespace()
	if err != nil || strings.Contains(name+namespace, "${") {
		return err
	}
	var names, instances, namespaces []string
	for _, w := range rendered.Workloads {
		names, namespaces = append(names, w.Name), append(namespaces, w.Namespace)
		instances = append(instances, w.Get("metadata", "labels", "app.kubernetes.io/instance").Text(),
			w.Get("metadata", "labels", "release").Text())
	}
	startsAName := func(prefix string) bool {
		return prefix != "" && slices.ContainsFunc(names, func(name string) bool {
			return strings.HasPrefix(name, prefix)
		})
	}
	// A label counts only where the names bear it out, and a chart may take either from its values.
	values := string(manifest.Marshal(r.Get("spec", "values").Any()))
	instances = append(instances, "release-name") // Helm's default
	refuse := func(what, got, want string) error {
		return r.Root().Errorf("the render has the %s %s, but Flux would use %s; render it with that, or use --render",
			what, got, want)
	}
	showsRightName := slices.Contains(instances, name) || startsAName(name)
	if i := slices.IndexFunc(instances, startsAName); i >= 0 && !showsRightName {
		return refuse("release name", instances[i], name)
	}
	switch mayBeRight := slices.Contains(namespaces, "") || slices.Contains(namespaces, namespace); {
	case namespace == "":
	case given != "" && given != namespace:
		return refuse("namespace", given, namespace)
	case len(namespaces) == 0, mayBeRight:
	case strings.Contains(values, namespaces[0]): // the values have chosen that namespace
	case namespaces[0] == "default":
		return refuse("namespace", namespaces[0], namespace)
	case given == "":
		return fmt.Errorf("%w. If the chart sets its own namespace, pass -n %s",
			refuse("namespace", namespaces[0], namespace), namespace)
	}
	return nil
}
