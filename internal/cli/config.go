package cli

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/postrender"
)

const configAPIVersion = "hpafix/v1"

var configKeys = []string{
	"apiVersion", "kind", "metadata", "requests", "requestsFrom", "overlays", "chart", "values", "set",
	"with", "container", "namespace", "kubeVersion", "skip", "only", "report", "autoscalers",
}

// A config is the options that a file or a KRM functionConfig gives.
type config struct {
	postrender.Options
	reportFile string
}

func readConfigFile(name string) (config, error) {
	stream, err := manifest.Open(name, manifest.AnyKind)
	switch {
	case err != nil:
		return config{}, err
	case len(stream.Objects) == 0:
		return config{}, nil
	case len(stream.Objects) > 1:
		return config{}, stream.Objects[1].Root().Errorf("a config file holds one document")
	}
	if err := stream.Objects[0].CheckUniqueKeys(); err != nil {
		return config{}, err
	}
	return readConfig(stream.Objects[0].Root(), filepath.Dir(name))
}

// A configReader keeps the first error, so that reading a key takes one line.
type configReader struct {
	dir string
	err error
}

func readConfig(root manifest.Value, dir string) (config, error) {
	r := &configReader{dir: dir}
	r.err = root.ExpectFields(configKeys...)
	r.oneOf(root.Get("apiVersion"), configAPIVersion)
	r.oneOf(root.Get("kind"), "Config")
	c := config{reportFile: r.path(root.Get("report")), Options: postrender.Options{
		Requests:     r.requests(root.Get("requests")),
		RequestsFrom: r.each(root.Get("requestsFrom"), r.path),
		Overlays:     r.each(root.Get("overlays"), r.path),
		Chart:        r.path(root.Get("chart")),
		Values:       r.each(root.Get("values"), r.path),
		Set:          r.each(root.Get("set"), r.text),
		With:         r.each(root.Get("with"), r.path),
		Container:    r.text(root.Get("container")),
		Namespace:    r.text(root.Get("namespace")),
		KubeVersion:  r.text(root.Get("kubeVersion")),
		Skip:         r.rules(root.Get("skip")),
		Only:         r.rules(root.Get("only")),
	}}
	r.check(root.Get("kubeVersion"), postrender.Options{KubeVersion: c.KubeVersion})
	r.fail(root.Get("autoscalers").Expect(manifest.List))
	for _, v := range root.Get("autoscalers").Items() {
		r.fail(v.ExpectFields("name", "container", "targetType", "skip"))
		r.oneOf(v.Get("targetType"), "utilization", "averageValue", "Utilization", "AverageValue")
		a := postrender.AutoscalerOptions{
			Name: r.text(v.Get("name")), Container: r.text(v.Get("container")),
			TargetType: r.text(v.Get("targetType")), Skip: r.rules(v.Get("skip")),
		}
		r.check(v, postrender.Options{Autoscalers: []postrender.AutoscalerOptions{a}})
		c.Autoscalers = append(c.Autoscalers, a)
	}
	return c, r.err
}

func (r *configReader) fail(err error) { r.err = cmp.Or(r.err, err) }

// check tries one option alone, so that its error can give the line.
func (r *configReader) check(v manifest.Value, option postrender.Options) {
	if _, err := postrender.New(option); err != nil {
		r.fail(v.Errorf("%w", cmp.Or(errors.Unwrap(err), err)))
	}
}

// text keeps the spelling, so that kubeVersion: 1.30 is not 1.3.
func (r *configReader) text(v manifest.Value) string {
	if v.Kind() == manifest.Map || v.Kind() == manifest.List {
		r.fail(v.Expect(manifest.String))
	}
	return v.Spelling()
}

func (r *configReader) oneOf(v manifest.Value, choices ...string) {
	if text := r.text(v); v.IsSet() && !slices.Contains(choices, text) {
		r.fail(v.Errorf("%w", manifest.Unknown("value", text, choices)))
	}
}

func (r *configReader) path(v manifest.Value) string {
	path := r.text(v)
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.dir, path)
}

// each reads a list, or a lone value as a list of one.
func (r *configReader) each(v manifest.Value, read func(manifest.Value) string) []string {
	items := v.Items()
	if v.Kind() != manifest.List {
		items = []manifest.Value{v}
	}
	var texts []string
	for _, item := range items {
		if text := read(item); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

func (r *configReader) rules(v manifest.Value) []string {
	names := splitCommas(r.each(v, r.text))
	r.check(v, postrender.Options{Skip: names})
	return names
}

func (r *configReader) requests(v manifest.Value) map[string]string {
	if v.Kind() == manifest.String {
		requests, err := parseRequests([]string{v.Str()})
		if err != nil {
			r.fail(v.Errorf("%w", err))
		}
		r.check(v, postrender.Options{Requests: requests})
		return requests
	}
	r.fail(v.Expect(manifest.Map))
	requests := map[string]string{}
	for name, amount := range v.Fields() {
		requests[name] = r.text(amount)
		r.check(amount, postrender.Options{Requests: map[string]string{name: requests[name]}})
	}
	return requests
}
