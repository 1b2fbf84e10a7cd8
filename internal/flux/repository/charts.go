package repository

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"sigs.k8s.io/yaml"

	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/render"
	"github.com/hpafix/hpafix/internal/sizing"
)

// chart returns the path of a release's chart, as source-controller would hand it over.
func (r *Renderer) chart(ctx context.Context, release Release) (string, error) {
	chartSpec := release.Get("spec", "chart", "spec")
	if release.Get("spec", "chart", "kind").Str() == kindOCI {
		// The HelmRelease holds the spec of an OCIRepository inline.
		return r.pull(ctx, release.Object, kindOCI, chartSpec, manifest.Value{})
	}
	chartRef := release.Get("spec", "chartRef")
	switch {
	case chartRef.Get("kind").Str() == "HelmChart":
		o, err := r.Build.find(chartRef, release.Namespace)
		if err != nil {
			return "", err
		}
		return r.chartFromSource(ctx, o.Get("spec", "sourceRef"), r.Build.namespaceOf(o), o.Get("spec"))
	case chartRef.IsSet():
		return r.chartFromSource(ctx, chartRef, release.Namespace, chartSpec)
	}
	return r.chartFromSource(ctx, chartSpec.Get("sourceRef"), release.Namespace, chartSpec)
}

// chartFromSource returns the path of a chart in the source that a reference names. It copies the chart if the source
// is on disk, and otherwise pulls it. chartSpec is the spec of a HelmChart, and is unset for a direct chartRef.
func (r *Renderer) chartFromSource(
	ctx context.Context, reference manifest.Value, namespace string, chartSpec manifest.Value,
) (string, error) {
	if !reference.IsSet() {
		return "", errors.New("it has neither chart.spec.sourceRef nor chartRef")
	}
	kind := reference.Get("kind").Str()
	content, _ := r.Build.source(reference, namespace)
	// An OCIRepository in chartRef is the chart itself, so only --source can put it on disk.
	isChartInRegistry := kind == kindOCI && !chartSpec.IsSet()
	isGiven := localSource(r.Build.repository.Sources, reference, namespace) != ""
	mustPull := isChartInRegistry && !isGiven
	if content != nil && !mustPull {
		path, err := r.Charts.unpack(content, inSource(chartSpec.Get("chart").Text()))
		if err != nil {
			return "", err
		}
		if kind == kindHelmRepository {
			// The valuesFiles of a chart from a HelmRepository are inside the chart.
			return r.withValuesFiles(path, nil, chartSpec)
		}
		return r.withValuesFiles(path, content, chartSpec)
	}
	source, err := r.Build.find(reference, namespace)
	if kind != kindHelmRepository && kind != kindOCI {
		err = fmt.Errorf("hpafix does not fetch a %s", kind)
	}
	if err != nil {
		return "", fmt.Errorf("%w; pass --source %s=DIR with a copy of it", err, reference.Get("name").Text())
	}
	return r.pull(ctx, source, kind, source.Get("spec"), chartSpec)
}

// pull downloads a chart from a HelmRepository or an OCIRepository, whose settings are in spec.
func (r *Renderer) pull(
	ctx context.Context, source *manifest.Object, kind string, spec, chartSpec manifest.Value,
) (string, error) {
	name := flux.Identify(source).Name
	remote, err := remoteChart(kind, name, spec, chartSpec)
	if err != nil {
		return "", err
	}
	if err := r.Build.checkSubstituted(source, manifest.Marshal(spec.Any())); err != nil {
		return "", err
	}
	address := remote.Repository + remote.Name + remote.Version
	if flux.HasPlaceholder(address) || isEncrypted(address) {
		return "", fmt.Errorf("its chart's address or version is out of sight; pass --source %s=DIR", name)
	}
	archive, err := r.Charts.pulled.get(remote, func() (string, error) {
		return r.Charts.Helm.Pull(ctx, remote, r.Charts.Scratch)
	})
	if err != nil && strings.HasSuffix(remote.Name, ":latest") {
		return "", fmt.Errorf("%w. Helm may not take the tag latest: give %s %s a ref with a version or digest, "+
			"or pass --source %[3]s=DIR", err, kind, name)
	}
	if err != nil {
		return "", err
	}
	return r.withValuesFiles(archive, nil, chartSpec)
}

// remoteChart translates the spec of a source into what `helm pull` needs.
func remoteChart(kind, name string, spec, chartSpec manifest.Value) (helm.RemoteChart, error) {
	url := strings.TrimSuffix(spec.Get("url").Text(), "/")
	remote := helm.RemoteChart{
		Name: chartSpec.Get("chart").Text(), Version: chartSpec.Get("version").Text(),
		PlainHTTP: spec.Get("insecure").Any() == true,
	}
	ref := spec.Get("ref")
	switch {
	case kind == kindHelmRepository && strings.HasPrefix(url, "oci://"):
		remote.Name = url + "/" + remote.Name
	case kind == kindHelmRepository:
		remote.Repository = url
		remote.NeedsLogin = spec.Get("secretRef").IsSet() || spec.Get("certSecretRef").IsSet()
	case ref.Get("digest").IsSet():
		remote.Name = url + "@" + ref.Get("digest").Text()
	case ref.Get("semverFilter").IsSet():
		return remote, fmt.Errorf("there is no semverFilter in Helm; pass --source %s=DIR", name)
	case ref.Get("semver").IsSet() || regexp.MustCompile(`^v?\d+\.\d+\.\d+`).MatchString(ref.Get("tag").Text()):
		remote.Name = url
		remote.Version = cmp.Or(ref.Get("semver").Text(), strings.ReplaceAll(ref.Get("tag").Text(), "_", "+"))
	default:
		remote.Name = url + ":" + cmp.Or(ref.Get("tag").Text(), "latest")
	}
	return remote, nil
}

// withValuesFiles returns the path of a copy of the chart whose default values are replaced by the spec's valuesFiles.
// Without any, it returns the chart itself. The files are read from root, or from the chart if root is nil.
func (r *Renderer) withValuesFiles(path string, root tree, spec manifest.Value) (string, error) {
	if spec.Get("valuesFiles").Len() == 0 {
		return path, nil
	}
	loaded, err := loader.Load(path)
	if err != nil {
		return "", err
	}
	defaults := map[string]any{}
	for _, item := range spec.Get("valuesFiles").Items() {
		name := filepath.Clean("/" + item.Text())[1:]
		content, err := readValuesFile(name, root, loaded)
		if errors.Is(err, fs.ErrNotExist) && spec.Get("ignoreMissingValuesFiles").Any() == true {
			continue
		}
		if err != nil {
			return "", fmt.Errorf("valuesFiles: %s: %w", name, err)
		}
		var layer map[string]any
		if err := yaml.Unmarshal(content, &layer); err != nil {
			return "", fmt.Errorf("valuesFiles: %s: %w", name, err)
		}
		defaults = sizing.MergeValues(defaults, layer)
	}
	files := append(sizing.ChartFiles(loaded), &chart.File{Name: "values.yaml", Data: manifest.Marshal(defaults)})
	return render.WriteChart(r.Charts.Scratch, files)
}

func readValuesFile(name string, root tree, loaded *chart.Chart) ([]byte, error) {
	if root != nil {
		return root.readFile(name)
	}
	for _, file := range loaded.Raw {
		if file.Name == filepath.ToSlash(name) {
			return file.Data, nil
		}
	}
	return nil, fs.ErrNotExist
}
