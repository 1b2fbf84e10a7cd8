package flux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"sigs.k8s.io/yaml"

	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/render"
	"github.com/hpafix/hpafix/internal/sizing"
)

// chart returns the path of a release's chart, as source-controller would hand it over.
func (r *Renderer) chart(ctx context.Context, release HelmRelease) (string, error) {
	spec, namespace := release.Get("spec", "chart", "spec"), release.Namespace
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
	inSource := filepath.Clean("./" + filepath.Clean("/"+spec.Get("chart").Text()))
	if dir := localSource(r.Sources, reference, namespace); dir != "" {
		path, err := filepath.Abs(filepath.Join(dir, inSource))
		if err != nil {
			return "", err
		}
		if kind == "HelmRepository" {
			dir = ""
		}
		return r.withValuesFiles(path, dir, spec)
	}
	if content, _ := r.Build.source(reference, namespace); content != nil && (kind != "OCIRepository" || spec.IsSet()) {
		path, err := content.onDisk(inSource)
		if err != nil {
			return "", err
		}
		return r.withValuesFiles(path, content[0].from, spec)
	}
	source, err := r.Build.find(reference, namespace)
	if kind != "HelmRepository" && kind != "OCIRepository" {
		err = fmt.Errorf("hpafix does not fetch a %s", kind)
	}
	if err != nil {
		return "", fmt.Errorf("%w; pass --source %s=DIR to stand in for it", err, name)
	}
	remote, err := locate(source, spec)
	if err = cmp.Or(err, r.Build.checkPlain(source, manifest.Marshal(source.Get("spec").Any()))); err != nil {
		return "", err
	}
	if hasPlaceholder(remote.Repository + remote.Name + remote.Version) {
		return "", fmt.Errorf("its chart's address or version is an unknown variable; pass --source %s=DIR", name)
	}
	archive, err := r.Charts.fetch(ctx, remote)
	if err != nil && strings.HasSuffix(remote.Name, ":latest") {
		return "", fmt.Errorf("%w. Helm may not take the tag latest: give %s %s a ref with a version or digest, "+
			"or pass --source %[3]s=DIR", err, kind, name)
	}
	if err != nil {
		return "", err
	}
	return r.withValuesFiles(archive, "", spec)
}

func locate(source *manifest.Object, chartSpec manifest.Value) (helm.RemoteChart, error) {
	spec := source.Get("spec")
	url := strings.TrimSuffix(spec.Get("url").Text(), "/")
	remote := helm.RemoteChart{
		Name: chartSpec.Get("chart").Text(), Version: chartSpec.Get("version").Text(),
		PlainHTTP: spec.Get("insecure").Any() == true,
	}
	switch ref := spec.Get("ref"); {
	case source.Kind() == "HelmRepository" && strings.HasPrefix(url, "oci://"):
		remote.Name = url + "/" + remote.Name
	case source.Kind() == "HelmRepository":
		remote.Repository, remote.NeedsLogin = url, spec.Get("secretRef").IsSet() || spec.Get("certSecretRef").IsSet()
	case ref.Get("digest").IsSet():
		remote.Name = url + "@" + ref.Get("digest").Text()
	case ref.Get("semverFilter").IsSet():
		return remote, fmt.Errorf("there is no semverFilter in Helm; pass --source %s=DIR", identify(source).Name)
	case ref.Get("semver").IsSet() || regexp.MustCompile(`^v?\d+\.\d+\.\d+`).MatchString(ref.Get("tag").Text()):
		remote.Name = url
		remote.Version = cmp.Or(ref.Get("semver").Text(), strings.ReplaceAll(ref.Get("tag").Text(), "_", "+"))
	default:
		remote.Name = url + ":" + cmp.Or(ref.Get("tag").Text(), "latest")
	}
	return remote, nil
}

// Charts fetches each chart once, however many releases wait for it. It is safe for concurrent use.
type Charts struct {
	Helm *helm.Helm
	// Scratch is a folder for charts. Values never go there.
	Scratch string

	fetches sync.Map // by helm.RemoteChart
}

func (c *Charts) fetch(ctx context.Context, remote helm.RemoteChart) (string, error) {
	first, _ := c.fetches.LoadOrStore(remote, sync.OnceValues(func() (string, error) {
		return c.Helm.Pull(ctx, remote, c.Scratch)
	}))
	return first.(func() (string, error))()
}

// withValuesFiles returns a copy of the chart whose defaults are replaced by
// valuesFiles, if there are any. Their paths start at root, or for "" in the chart.
func (r *Renderer) withValuesFiles(path, root string, spec manifest.Value) (string, error) {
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
		if root != "" {
			content, err = os.ReadFile(filepath.Join(root, name))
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
