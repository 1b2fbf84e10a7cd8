package config

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

const apiVersion = "hpafix/v1"

// keys are the top-level keys of a config.
var keys = []string{
	"apiVersion", "kind", "metadata", "requests", "requestsFrom", "overlays", "chart", "values", "set",
	"with", "add", "container", "namespace", "kubeVersion", "dropReplicas", "skip", "only", "report", "autoscalers",
}

// A Config is the options that a file or a KRM functionConfig gives.
type Config struct {
	Options
	// Report names the file that findings are also written to.
	Report string
	// AddsNothing is set if the config says `add: []`.
	AddsNothing bool
}

// ReadFile reads a config file.
func ReadFile(name string) (Config, error) {
	text, err := new(manifest.Reader).ReadFile(name)
	if err != nil {
		return Config{}, err
	}
	return Parse(name, text, filepath.Dir(name))
}

// Parse reads the text of a config whose paths are relative to dir.
func Parse(name string, text []byte, dir string) (Config, error) {
	stream, err := manifest.Read(name, text, manifest.AnyKind)
	switch {
	case err != nil:
		return Config{}, err
	case len(stream.Objects) == 0:
		return Config{}, nil
	case len(stream.Objects) > 1:
		return Config{}, stream.Objects[1].Root().Errorf("a config file holds one document")
	}
	if err := stream.Objects[0].CheckUniqueKeys(); err != nil {
		return Config{}, err
	}
	return FromValue(stream.Objects[0].Root(), dir)
}

// A reader keeps the first error, so that reading a key takes one line.
type reader struct {
	dir string
	err error
}

// FromValue reads a config whose paths are relative to dir.
func FromValue(root manifest.Value, dir string) (Config, error) {
	r := &reader{dir: dir}
	r.fail(checkNoAutoscalerFields(root))
	r.fail(root.ExpectFields(keys...))
	r.oneOf(root.Get("apiVersion"), apiVersion)
	r.oneOf(root.Get("kind"), "Config")
	c := Config{Report: r.path(root.Get("report")), Options: Options{
		Requests:     r.requests(root.Get("requests")),
		RequestsFrom: r.each(root.Get("requestsFrom"), r.path),
		Overlays:     r.each(root.Get("overlays"), r.path),
		Chart:        r.path(root.Get("chart")),
		Values:       r.each(root.Get("values"), r.path),
		Set:          r.each(root.Get("set"), r.text),
		With:         r.each(root.Get("with"), r.path),
		Add:          r.each(root.Get("add"), r.path),
		Container:    r.text(root.Get("container")),
		Namespace:    r.text(root.Get("namespace")),
		KubeVersion:  r.text(root.Get("kubeVersion")),
		DropReplicas: r.dropPolicy(root.Get("dropReplicas")),
		Skip:         r.rules(root.Get("skip")),
		Only:         r.rules(root.Get("only")),
	}}
	c.AddsNothing = root.Get("add").Kind() == manifest.List && len(c.Add) == 0
	_, err := scaling.ParseVersion(c.KubeVersion)
	r.failAt(root.Get("kubeVersion"), err)
	r.fail(root.Get("autoscalers").Expect(manifest.List))
	for _, v := range root.Get("autoscalers").Items() {
		c.Autoscalers = append(c.Autoscalers, r.autoscaler(v))
	}
	return c, r.err
}

// autoscaler reads one entry of autoscalers.
func (r *reader) autoscaler(v manifest.Value) fixes.Override {
	r.fail(checkNoAutoscalerFields(v))
	r.fail(v.ExpectFields("name", "container", "target", "targetType", "dropReplicas", "skip"))
	r.oneOf(v.Get("targetType"), "utilization", "averageValue", "Utilization", "AverageValue")
	override := fixes.Override{
		Name:         r.text(v.Get("name")),
		Container:    r.text(v.Get("container")),
		Target:       r.text(v.Get("target")),
		TargetType:   r.text(v.Get("targetType")),
		DropReplicas: r.dropPolicy(v.Get("dropReplicas")),
		Skip:         r.rules(v.Get("skip")),
	}
	r.failAt(v, override.Check())
	return override
}

// checkNoAutoscalerFields refuses a field of an autoscaler's spec, such as maxReplicas, in a map of the config. The
// error shows the overlay to write instead.
func checkNoAutoscalerFields(v manifest.Value) error {
	for _, name := range sizing.AutoscalerFields {
		field := v.Get(name)
		if !field.Exists() {
			continue
		}
		overlay := map[string]any{"kind": "HorizontalPodAutoscaler", "spec": map[string]any{name: field.Any()}}
		if strings.HasSuffix(name, "Count") || name == "triggers" {
			overlay["kind"] = "ScaledObject"
		}
		if name == "triggers" { // Triggers may hold credentials, so they are not shown.
			overlay["spec"] = map[string]any{name: []any{"..."}}
		}
		if v.Get("name").IsSet() {
			overlay["metadata"] = map[string]any{"name": v.Get("name").Text()}
		}
		return field.Errorf("belongs in an overlay; write `%s` in a file, and list that under overlays",
			manifest.Inline(overlay))
	}
	return nil
}

// fail keeps err if it is the first error. err may be nil.
func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) failAt(v manifest.Value, err error) {
	if err != nil {
		r.fail(v.Errorf("%w", err))
	}
}

// text returns a scalar as it is written, so that kubeVersion: 1.30 does not become 1.3.
func (r *reader) text(v manifest.Value) string {
	if v.Kind() == manifest.Map || v.Kind() == manifest.List {
		r.fail(v.Expect(manifest.String))
	}
	return v.Spelling()
}

func (r *reader) oneOf(v manifest.Value, choices ...string) {
	if text := r.text(v); v.IsSet() && !slices.Contains(choices, text) {
		r.fail(v.Errorf("%w", manifest.Unknown("value", text, choices)))
	}
}

func (r *reader) path(v manifest.Value) string {
	path := r.text(v)
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.dir, path)
}

// each reads a list, or a lone value as a list of one.
func (r *reader) each(v manifest.Value, read func(manifest.Value) string) []string {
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

func (r *reader) rules(v manifest.Value) []string {
	names := SplitCommas(r.each(v, r.text))
	r.failAt(v, fixes.CheckRuleNames(names))
	return names
}

func (r *reader) requests(v manifest.Value) map[string]string {
	if v.Kind() == manifest.String {
		requests, err := ParseRequests([]string{v.Str()})
		r.failAt(v, err)
		_, err = sizing.ParseLastResort(requests)
		r.failAt(v, err)
		return requests
	}
	r.fail(v.Expect(manifest.Map))
	requests := map[string]string{}
	for name, amount := range v.Fields() {
		requests[name] = r.text(amount)
		_, err := sizing.ParseLastResort(map[string]string{name: requests[name]})
		r.failAt(amount, err)
	}
	return requests
}

func (r *reader) dropPolicy(v manifest.Value) string {
	r.failAt(v, fixes.CheckDropPolicy(r.text(v)))
	return r.text(v)
}
