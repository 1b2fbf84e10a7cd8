package flux

import (
	"bytes"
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
	file engine.File
	// withFalse has the renders with false for the unknown variables that are whole values.
	withFalse []engine.File
	filter    *engine.Engine
	around    engine.Surroundings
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
	if rendered.filter, err = engine.New(options, finding.Shell); err != nil {
		return nil, err
	}
	args := r.templateArgs(release, chart, rendered.filter.Version())
	template := func(values []byte) (engine.File, error) {
		content, err := r.Charts.Helm.Output(ctx, helm.Call{Args: args, Stdin: bytes.NewReader(values)})
		return engine.File{Name: release.String(), Content: content}, err
	}
	if rendered.file, err = template(values); err != nil {
		return nil, withoutSecrets(err, secrets)
	}
	rendered.withFalse = renderWithFalse(template, values, wholeStandIns(merged))
	rendered.around.Replaced = release.replacement()
	rendered.around.Objects, err = r.Build.beside(release, rendered.file)
	return rendered, err
}

// renderWithFalse tries all stand-ins at once. If the chart cannot take that, some of them are no switch, so
// it tries each.
func renderWithFalse(
	template func([]byte) (engine.File, error), values []byte, standIns []string,
) (files []engine.File) {
	if len(standIns) == 0 {
		return nil
	}
	if file, err := template(withFalse(values, standIns...)); err == nil {
		return []engine.File{file}
	}
	for i := 0; i < len(standIns) && len(standIns) > 1; i++ {
		files = append(files, renderWithFalse(template, values, standIns[i:i+1])...)
	}
	return files
}

func (r *Renderer) templateArgs(release HelmRelease, chart string, version scaling.Version) []string {
	args := []string{
		"template", "--namespace=" + release.targetNamespace(), "--values=-",
		"--kube-version=" + cmp.Or(r.Options.KubeVersion, fmt.Sprintf("1.%d.0", version.Minor)),
		"--api-versions=" + strings.Join(slices.Concat(r.Build.apiVersions(), r.APIVersions), ","),
	}
	if release.Get("spec", "postRenderStrategy").Str() == "nohooks" {
		args = append(args, "--no-hooks")
	}
	if release.Get("spec", "install", "disableSchemaValidation").Any() == true {
		args = append(args, "--skip-schema-validation")
	}
	return append(args, "--", release.helmName(), chart)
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

// withoutSecrets is for Helm's errors, in which a chart may quote its values.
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

// Check judges what Flux would deploy: the render after all of its post-renderers, hpafix's too.
func (r *Rendered) Check() (*engine.Outcome, error) {
	renderers, _ := r.Get("spec", "postRenderers").Any().([]any)
	deployed, err := postRender(r.file, renderers)
	if err != nil {
		return nil, err
	}
	return r.filter.Repair(r.around, deployed)
}
