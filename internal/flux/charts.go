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
	if dir := cmp.Or(r.Sources[cmp.Or(reference.Get("namespace").Text(), namespace)+"/"+name],
		r.Sources[name]); dir != "" {
		path, err := filepath.Abs(filepath.Join(dir, filepath.Clean("/"+spec.Get("chart").Text())))
		if err != nil {
			return "", err
		}
		if kind == "HelmRepository" {
			dir = ""
		}
		return r.withValuesFiles(path, dir, spec)
	}
	source, err := r.Build.find(reference, namespace)
	if kind != "HelmRepository" && kind != "OCIRepository" {
		err = fmt.Errorf("hpafix does not fetch a %s", kind)
	}
	if err != nil {
		return "", fmt.Errorf("%w; pass --source %s=DIR to stand in for it", err, name)
	}
	remote, err := locate(source, spec)
	if err != nil {
		return "", err
	}
	archive, err := r.fetch(ctx, remote)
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
	return remote, checkPlain(source, manifest.Marshal(spec.Any()))
}

// fetch pulls each chart once, however many releases wait for it.
func (r *Renderer) fetch(ctx context.Context, remote helm.RemoteChart) (string, error) {
	r.fetchesLock.Lock()
	if r.fetches == nil {
		r.fetches = map[helm.RemoteChart]func() (string, error){}
	}
	if r.fetches[remote] == nil {
		r.fetches[remote] = sync.OnceValues(func() (string, error) { return r.Helm.Pull(ctx, remote, r.Scratch) })
	}
	fetch := r.fetches[remote]
	r.fetchesLock.Unlock()
	return fetch()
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
	dir, err := os.MkdirTemp(r.Scratch, "")
	for _, f := range append(loaded.Raw, &chart.File{Name: "values.yaml", Data: manifest.Marshal(defaults)}) {
		if file := filepath.Join(dir, f.Name); err == nil && f.Name != ".helmignore" {
			err = cmp.Or(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, f.Data, 0o600))
		}
	}
	return dir, err
}
