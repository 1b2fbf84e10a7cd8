package repository

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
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
	spec, namespace := release.Get("spec", "chart", "spec"), release.Namespace
	if kind := release.Get("spec", "chart", "kind").Str(); kind == kindOCI {
		return r.pull(ctx, release.Object, kind, spec, manifest.Value{})
	}
	reference := spec.Get("sourceRef")
	if direct := release.Get("spec", "chartRef"); direct.Get("kind").Str() == "HelmChart" {
		o, err := r.Build.find(direct, namespace)
		if err != nil {
			return "", err
		}
		spec, reference, namespace = o.Get("spec"), o.Get("spec", "sourceRef"), r.Build.namespaceOf(o)
	} else if direct.IsSet() {
		reference = direct
	}
	if !reference.IsSet() {
		return "", errors.New("it has neither chart.spec.sourceRef nor chartRef")
	}
	kind, name := reference.Get("kind").Str(), reference.Get("name").Text()
	isGiven := localSource(r.Build.repository.Sources, reference, namespace) != ""
	if content, _ := r.Build.source(reference, namespace); content != nil &&
		(kind != kindOCI || spec.IsSet() || isGiven) {
		path, err := r.Charts.unpack(content, inSource(spec.Get("chart").Text()))
		if kind == "HelmRepository" {
			content = nil
		}
		if err != nil {
			return "", err
		}
		return r.withValuesFiles(path, content, spec)
	}
	source, err := r.Build.find(reference, namespace)
	if kind != "HelmRepository" && kind != kindOCI {
		err = fmt.Errorf("hpafix does not fetch a %s", kind)
	}
	if err != nil {
		return "", fmt.Errorf("%w; pass --source %s=DIR with a copy of it", err, name)
	}
	return r.pull(ctx, source, kind, source.Get("spec"), spec)
}

// pull fetches a chart from a source of some kind, whose settings are in spec.
func (r *Renderer) pull(
	ctx context.Context, source *manifest.Object, kind string, spec, chartSpec manifest.Value,
) (string, error) {
	name := flux.Identify(source).Name
	remote, err := locate(kind, name, spec, chartSpec)
	if err = cmp.Or(err, r.Build.checkSubstituted(source, manifest.Marshal(spec.Any()))); err != nil {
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

func locate(kind, name string, spec, chartSpec manifest.Value) (helm.RemoteChart, error) {
	url := strings.TrimSuffix(spec.Get("url").Text(), "/")
	remote := helm.RemoteChart{
		Name: chartSpec.Get("chart").Text(), Version: chartSpec.Get("version").Text(),
		PlainHTTP: spec.Get("insecure").Any() == true,
	}
	switch ref := spec.Get("ref"); {
	case kind == "HelmRepository" && strings.HasPrefix(url, "oci://"):
		remote.Name = url + "/" + remote.Name
	case kind == "HelmRepository":
		remote.Repository, remote.NeedsLogin = url, spec.Get("secretRef").IsSet() || spec.Get("certSecretRef").IsSet()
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

// withValuesFiles returns a copy of the chart whose defaults are replaced by
// valuesFiles, if there are any. Their paths start at root, or for nil in the chart.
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
		name, content, err := filepath.Clean("/" + item.Text())[1:], []byte(nil), fs.ErrNotExist
		if root != nil {
			content, err = root.readFile(name)
		} else if i := slices.IndexFunc(loaded.Raw,
			func(f *chart.File) bool { return f.Name == filepath.ToSlash(name) }); i >= 0 {
			content, err = loaded.Raw[i].Data, nil
		}
		if errors.Is(err, fs.ErrNotExist) && spec.Get("ignoreMissingValuesFiles").Any() == true {
			continue
		}
		var layer map[string]any
		if err = cmp.Or(err, yaml.Unmarshal(content, &layer)); err != nil {
			return "", fmt.Errorf("valuesFiles: %s: %w", name, err)
		}
		defaults = sizing.MergeValues(defaults, layer)
	}
	return render.WriteChart(r.Charts.Scratch,
		append(sizing.ChartFiles(loaded), &chart.File{Name: "values.yaml", Data: manifest.Marshal(defaults)}))
}
