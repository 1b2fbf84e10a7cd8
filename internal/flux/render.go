package flux

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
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
	// Sources holds the folders that stand in for sources, by NAME or NAMESPACE/NAME.
	Sources map[string]string
	// APIVersions are capabilities beside the built-in ones.
	APIVersions []string
}

// A Rendered release has not met its post-renderers yet.
type Rendered struct {
	HelmRelease
	render render.Release
	// withFalse has the renders with false for the unknown variables that are whole values.
	withFalse []render.Release
	engine    *engine.Engine
	info      engine.ClusterInfo
}

// Render runs Helm for one release.
func (r *Renderer) Render(ctx context.Context, release HelmRelease) (*Rendered, error) {
	if release.Namespace == "" {
		return nil, errors.New("it has no namespace; pass the one that Flux gives it with -n")
	}
	spec := release.Get("spec")
	if err := cmp.Or(spec.Get("postRenderers").Expect(manifest.List),
		r.Build.checkPlain(release.Object, usersText(release))); err != nil {
		return nil, err
	}
	merged, secrets, err := r.Build.values(release)
	if err != nil {
		return nil, err
	}
	values, err := json.Marshal(merged)
	if err != nil {
		return nil, err
	}
	chart, err := r.chart(ctx, release)
	if err != nil {
		return nil, err
	}
	options := r.Options
	options.Namespace, options.Chart = release.targetNamespace(), chart
	options.Values, options.Files = []string{"its values"}, map[string][]byte{"its values": values}
	maps.Copy(options.Files, r.Options.Files)
	rendered := &Rendered{HelmRelease: release}
	if rendered.engine, err = engine.New(options, finding.Shell); err != nil {
		return nil, err
	}
	command := r.command(release, chart, rendered.engine.Version())
	template := func(values []byte) (render.Release, error) {
		result, err := render.Chart{Helm: r.Charts.Helm, Command: command.WithValues(values)}.Render(ctx)
		result.Name = release.String()
		return result, err
	}
	if rendered.render, err = template(values); err != nil {
		return nil, withoutSecrets(err, secrets)
	}
	rendered.withFalse = renderWithFalse(template, values, wholePlaceholders(merged))
	rendered.info.Replaced = release.replacement()
	rendered.info.Objects, err = r.Build.beside(release, rendered.render.File)
	return rendered, err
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

func (r *Renderer) command(release HelmRelease, chart string, version scaling.Version) helm.CommandLine {
	command := helm.Command("template", release.helmName(), chart).With("namespace", release.targetNamespace()).
		With("kube-version", cmp.Or(r.Options.KubeVersion, fmt.Sprintf("1.%d.0", version.Minor))).
		With("api-versions", strings.Join(slices.Concat(r.Build.apiVersions(), r.APIVersions), ","))
	if release.Get("spec", "postRenderStrategy").Str() == "nohooks" {
		command = command.With("no-hooks", "true")
	}
	if release.Get("spec", "install", "disableSchemaValidation").Any() == true {
		command = command.With("skip-schema-validation", "true")
	}
	return command
}

// usersText returns what the user wrote in a release that bears on its render.
func usersText(release HelmRelease) []byte {
	c := inlineChain(release.Get("spec", "postRenderers"))
	parts := []any{release.Name, release.Namespace, c.before, c.after}
	for _, key := range []string{"releaseName", "targetNamespace", "chart", "chartRef", "values", "valuesFrom"} {
		parts = append(parts, release.Get("spec", key).Any())
	}
	return manifest.Marshal(parts)
}

// withoutSecrets masks secrets in Helm's error, in which a chart may quote its values.
func withoutSecrets(err error, secrets []string) error {
	message := strings.Join(strings.Fields(err.Error()), " ")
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
	deployed, err := r.render.Through(postRenderer(r.render.Name, renderers))
	if err != nil {
		return nil, err
	}
	return deployed.Repair(r.engine, r.info)
}
