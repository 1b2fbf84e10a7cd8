package repository

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/render"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Renderer renders a build's HelmReleases as helm-controller would. It is safe for concurrent use.
type Renderer struct {
	Build   *Build
	Charts  *Charts
	Options config.Options
	// APIVersions are passed to Helm in addition to the built-in ones, and to those of the build's CRDs.
	APIVersions []string
}

// A Rendered is a release with Helm's output, before any post-renderer has run.
type Rendered struct {
	Release
	Render render.Release
	// Engine holds the rules for this release, and Info what they know about its cluster.
	Engine *engine.Engine
	Info   engine.ClusterInfo
	// RendersWithFalse holds further renders, with false for each value that is nothing but an unknown variable.
	RendersWithFalse []render.Release
	// RenderAgain renders once more with the same values. It is nil for a chart that generates no random text.
	RenderAgain func() (render.Release, error)
	// Doubts holds the reasons why Flux's own render may differ, each with its remedy.
	Doubts []string
	// apiVersions are those of the CRDs that the release installs.
	apiVersions []string
}

// IsPartial reports whether Flux has values for the release that hpafix lacks.
func (r *Rendered) IsPartial() bool { return len(r.Doubts) > 0 }

// Render runs Helm for one release.
func (r *Renderer) Render(ctx context.Context, release Release) (*Rendered, error) {
	if err := r.checkRenderable(release); err != nil {
		return nil, err
	}
	values, err := r.Build.values(release)
	if err != nil {
		return nil, err
	}
	valuesJSON, err := json.Marshal(values.merged)
	if err != nil {
		return nil, err
	}
	chart, err := r.chart(ctx, release)
	if err != nil {
		return nil, err
	}
	rendered := &Rendered{Release: release, Doubts: values.doubts}
	if rendered.Engine, err = release.newEngine(r.optionsFor(release, chart, valuesJSON)); err != nil {
		return nil, err
	}
	command := r.command(release, chart, rendered.Engine.Version())
	template := func(values []byte) (render.Release, error) {
		result, err := render.Chart{Helm: r.Charts.Helm, Command: command.WithValues(values)}.Render(ctx)
		result.Name = release.String()
		return result, err
	}
	if rendered.Render, err = template(valuesJSON); err != nil {
		return nil, r.withRemedy(withoutSecrets(err, values.secrets), values.doubts, r.Charts.content(chart))
	}
	content := r.Charts.content(chart)
	if content.mentions("randAlpha", "randNumeric", "randAscii", "randInt", "uuidv4", "now") {
		rendered.RenderAgain = func() (render.Release, error) { return template(valuesJSON) }
	}
	rendered.apiVersions = slices.Concat(content.apiVersions, r.readInstalled(rendered))
	rendered.RendersWithFalse = renderWithFalse(template, valuesJSON, wholePlaceholders(values.merged))
	rendered.Info.Replaced = release.Replacement()
	rendered.Info.Objects, err = r.Build.relatedObjects(release, rendered.Render.File)
	return rendered, err
}

func (r *Renderer) checkRenderable(release Release) error {
	if release.Namespace == "" {
		return errors.New("it has no namespace; pass the one that Flux gives it with -n")
	}
	if err := release.Get("spec", "postRenderers").Expect(manifest.List); err != nil {
		return err
	}
	return r.Build.checkSubstituted(release.Object, renderInputs(release))
}

// optionsFor returns the user's options with the namespace, chart and values of one release.
func (r *Renderer) optionsFor(release Release, chart string, values []byte) config.Options {
	const valuesName = "its values"
	options := r.Options
	options.Namespace = release.TargetNamespace()
	options.Chart = chart
	options.Values = []string{valuesName}
	options.Files = map[string][]byte{valuesName: values}
	maps.Copy(options.Files, r.Options.Files)
	return options
}

// withRemedy adds the likely remedy to the error of a failed render.
func (r *Renderer) withRemedy(err error, doubts []string, chart chartContent) error {
	switch {
	case strings.Contains(err.Error(), "requires kubeVersion") && r.Options.KubeVersion == "":
		return fmt.Errorf("%w. hpafix only assumed that version; pass the cluster's with --kube-version", err)
	case len(doubts) > 0:
		return fmt.Errorf("%w. It may be that %s", err, doubts[0])
	case strings.Contains(err.Error(), "execution error") && chart.mentions("APIVersions"):
		return fmt.Errorf("%w. If it needs a CRD that the cluster has, pass --api-versions", err)
	}
	return err
}

// readInstalled returns the API versions of the CRDs in a render, and notes the Flux objects in it.
func (r *Renderer) readInstalled(rendered *Rendered) []string {
	stream, err := manifest.Read("", rendered.Render.Content, func(kind string) bool {
		return slices.Contains([]string{kindCRD, flux.KindHelmRelease, "Kustomization"}, kind)
	})
	if err != nil {
		return nil
	}
	for _, o := range stream.Objects {
		if flux.IsHelmRelease(o) || isKustomization(o) {
			r.Build.Unseen.add(unseenInChart, fmt.Sprintf("%s %s, in %s", o.Kind(), flux.Identify(o).Name, rendered))
		}
	}
	return apiVersions(stream.Objects)
}

// AddInstalledAPIVersions adds the API versions of the CRDs that the releases install to r.APIVersions. The function
// that it returns reports whether a release may render differently with them.
func (r *Renderer) AddInstalledAPIVersions(ctx context.Context, releases []*Rendered) (isAffected func(Release) bool) {
	var groups []string
	for _, release := range releases {
		if release == nil {
			continue
		}
		for _, version := range release.apiVersions {
			if !slices.Contains(r.APIVersions, version) {
				group, _, _ := strings.Cut(version, "/")
				groups = append(groups, group)
				r.APIVersions = append(slices.Clip(r.APIVersions), version)
			}
		}
	}
	slices.Sort(groups)
	groups = slices.Compact(groups)
	return func(release Release) bool {
		if len(groups) == 0 {
			return false
		}
		chart, err := r.chart(ctx, release)
		if err != nil {
			return false
		}
		content := r.Charts.content(chart)
		return content.mentions("APIVersions") && content.mentions(groups...)
	}
}

// renderWithFalse renders with false in place of all placeholders at once. If that fails, some of them are not
// booleans, so it tries each one separately and returns the renders that succeed.
func renderWithFalse(
	template func([]byte) (render.Release, error), values []byte, placeholders []string,
) (renders []render.Release) {
	if len(placeholders) == 0 {
		return nil
	}
	if result, err := template(withFalse(values, placeholders...)); err == nil {
		return []render.Release{result}
	}
	if len(placeholders) == 1 {
		return nil
	}
	for _, placeholder := range placeholders {
		if result, err := template(withFalse(values, placeholder)); err == nil {
			renders = append(renders, result)
		}
	}
	return renders
}

func (r *Renderer) command(release Release, chart string, version scaling.Version) helm.CommandLine {
	capabilities := slices.Concat(apiVersions(r.Build.objects), helm.BuiltInKinds(), r.APIVersions)
	command := helm.Command("template", release.HelmName(), chart).
		With("namespace", release.TargetNamespace()).
		With("kube-version", cmp.Or(r.Options.KubeVersion, fmt.Sprintf("1.%d.0", version.Minor))).
		With("api-versions", strings.Join(capabilities, ","))
	strategy := release.Get("spec", "postRenderStrategy").Str()
	if strategy == "" && r.Build.UsesHelm3Defaults {
		strategy = "nohooks"
	}
	if strategy == "nohooks" {
		command = command.With("no-hooks", "true")
	}
	if release.Get("spec", "install", "disableSchemaValidation").Any() == true {
		command = command.With("skip-schema-validation", "true")
	}
	return command
}

// renderInputs returns the fields of a HelmRelease that affect its render, as YAML. It leaves out hpafix's own patches.
func renderInputs(release Release) []byte {
	parts := []any{release.Name, release.Namespace}
	for _, renderer := range release.Get("spec", "postRenderers").Items() {
		parts = append(parts, renderer.Get("kustomize", "images").Any())
		for _, patch := range flux.PatchesOf(renderer) {
			if !flux.IsMarked(patch) {
				parts = append(parts, patch.Any())
			}
		}
	}
	for _, key := range []string{"releaseName", "targetNamespace", "chart", "chartRef", "values", "valuesFrom"} {
		parts = append(parts, release.Get("spec", key).Any())
	}
	return manifest.Marshal(parts)
}

// withoutSecrets masks secrets in Helm's error, in which a chart may quote its values.
func withoutSecrets(err error, secrets []string) error {
	message := strings.Join(strings.Fields(err.Error()), " ")
	// A parser may quote only part of a value, such as the name in *NAME, so mask each word of a secret too.
	secrets = slices.Concat(secrets, regexp.MustCompile(`[\pL\pN]{4,}`).FindAllString(strings.Join(secrets, " "), -1))
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range secrets {
		secret = strings.Join(strings.Fields(secret), " ")
		if len(secret) > 2 {
			message = strings.ReplaceAll(message, secret, "***")
		}
	}
	return errors.New(message)
}

// Check checks what Flux would deploy: the render after all of its post-renderers, hpafix's too.
func (r *Rendered) Check() (*engine.Outcome, error) {
	renderers, _ := r.Get("spec", "postRenderers").Any().([]any)
	deployed, err := r.Render.PostRender(flux.PostRenderer(r.Render.Name, renderers))
	if err != nil {
		return nil, err
	}
	outcome, err := deployed.Repair(r.Engine, r.Info)
	if err != nil {
		return outcome, err
	}
	outcome.Report = outcome.WithOrigin(r.Origin())
	return outcome, nil
}
