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
	// APIVersions are capabilities beside the built-in ones.
	APIVersions []string
}

// A Rendered release has not met its post-renderers yet.
type Rendered struct {
	Release
	Render render.Release
	// Engine and Info are the rules for this release, and what they know of its surroundings.
	Engine *engine.Engine
	Info   engine.ClusterInfo
	// WithFalse has the renders with false for the unknown variables that are whole values.
	WithFalse []render.Release
	// Again renders once more. It is nil for a chart that makes no random text.
	Again func() (render.Release, error)
	// Doubts says why Flux's own render may differ.
	Doubts []string
	// apiVersions are those that the release installs.
	apiVersions []string
}

// IsPartial reports whether Flux has values for the release that hpafix lacks.
func (r *Rendered) IsPartial() bool { return len(r.Doubts) > 0 }

// Render runs Helm for one release.
func (r *Renderer) Render(ctx context.Context, release Release) (*Rendered, error) {
	if release.Namespace == "" {
		return nil, errors.New("it has no namespace; pass the one that Flux gives it with -n")
	}
	spec := release.Get("spec")
	if err := cmp.Or(spec.Get("postRenderers").Expect(manifest.List),
		r.Build.checkSubstituted(release.Object, usersText(release))); err != nil {
		return nil, err
	}
	read, err := r.Build.values(release)
	if err != nil {
		return nil, err
	}
	values, err := json.Marshal(read.merged)
	if err != nil {
		return nil, err
	}
	chart, err := r.chart(ctx, release)
	if err != nil {
		return nil, err
	}
	options := r.Options
	options.Namespace, options.Chart = release.TargetNamespace(), chart
	options.Values, options.Files = []string{"its values"}, map[string][]byte{"its values": values}
	maps.Copy(options.Files, r.Options.Files)
	rendered := &Rendered{Release: release, Doubts: read.doubts}
	if rendered.Engine, err = release.newEngine(options); err != nil {
		return nil, err
	}
	command := r.command(release, chart, rendered.Engine.Version())
	template := func(values []byte) (render.Release, error) {
		result, err := render.Chart{Helm: r.Charts.Helm, Command: command.WithValues(values)}.Render(ctx)
		result.Name = release.String()
		return result, err
	}
	if rendered.Render, err = template(values); err != nil {
		return nil, r.withRemedy(withoutSecrets(err, read.secrets), read.doubts, r.Charts.content(chart))
	}
	if r.Charts.content(chart).mentions("randAlpha", "randNumeric", "randAscii", "randInt", "uuidv4", "now") {
		rendered.Again = func() (render.Release, error) { return template(values) }
	}
	rendered.apiVersions = slices.Concat(r.Charts.content(chart).apiVersions, r.readInstalled(rendered))
	rendered.WithFalse = renderWithFalse(template, values, wholePlaceholders(read.merged))
	rendered.Info.Replaced = release.Replacement()
	rendered.Info.Objects, err = r.Build.beside(release, rendered.Render.File)
	return rendered, err
}

// withRemedy adds the likely way past a failed render.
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
		return kind == kindCRD || kind == flux.KindHelmRelease || kind == "Kustomization"
	})
	if err != nil {
		return nil
	}
	for _, o := range stream.Objects {
		if flux.IsHelmRelease(o) || isKustomization(o) {
			r.Build.Unseen.add(unseenInner, fmt.Sprintf("%s %s, in %s", o.Kind(), flux.Identify(o).Name, rendered))
		}
	}
	return apiVersions(stream.Objects)
}

// Learn adds the CRDs that some releases install to the cluster's capabilities. It returns a test for the releases
// whose render that may change.
func (r *Renderer) Learn(ctx context.Context, releases []*Rendered) (isAffected func(Release) bool) {
	var groups []string
	for _, release := range releases {
		if release == nil {
			continue
		}
		for _, version := range release.apiVersions {
			if !slices.Contains(r.APIVersions, version) {
				group, _, _ := strings.Cut(version, "/")
				r.APIVersions, groups = append(slices.Clip(r.APIVersions), version), append(groups, group)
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
		return err == nil && r.Charts.content(chart).mentions("APIVersions") &&
			r.Charts.content(chart).mentions(groups...)
	}
}

// renderWithFalse tries all placeholders at once. If the chart cannot take that, some of them are no switch, so
// it tries each.
func renderWithFalse(
	template func([]byte) (render.Release, error), values []byte, placeholders []string,
) (files []render.Release) {
	if len(placeholders) == 0 {
		return nil
	}
	if file, err := template(withFalse(values, placeholders...)); err == nil {
		return []render.Release{file}
	}
	for i := 0; i < len(placeholders) && len(placeholders) > 1; i++ {
		files = append(files, renderWithFalse(template, values, placeholders[i:i+1])...)
	}
	return files
}

func (r *Renderer) command(release Release, chart string, version scaling.Version) helm.CommandLine {
	command := helm.Command("template", release.HelmName(), chart).With("namespace", release.TargetNamespace()).
		With("kube-version", cmp.Or(r.Options.KubeVersion, fmt.Sprintf("1.%d.0", version.Minor))).
		With("api-versions",
			strings.Join(slices.Concat(apiVersions(r.Build.objects), helm.BuiltInKinds(), r.APIVersions), ","))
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

// usersText returns what the user wrote in a release that bears on its render.
func usersText(release Release) []byte {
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
	// A parser quotes only part of a value, such as the name in *NAME.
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
	deployed, err := r.Render.Through(flux.PostRenderer(r.Render.Name, renderers))
	if err != nil {
		return nil, err
	}
	outcome, err := deployed.Repair(r.Engine, r.Info)
	if err == nil {
		outcome.Report = outcome.From(r.Origin())
	}
	return outcome, err
}
