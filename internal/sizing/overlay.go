package sizing

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// An Overlay is a partial autoscaler, or a partial workload that states resources, lifecycle handlers, a grace period
// or a rolling update.
type Overlay struct {
	Object                *manifest.Object
	Kind, Namespace, Name string
	Settings              []Setting
	Lifecycles            []Lifecycle
	// GracePeriod and RollingUpdate are absent unless the overlay states them.
	GracePeriod, RollingUpdate manifest.Value
}

// A Setting is one request or limit in an overlay.
type Setting struct {
	// Container is "" for a default, which applies only where a container has no such amount yet.
	Container   string
	Requirement scaling.Requirement
	Resource    string
	Amount
}

// Glob returns the pattern for the names of the overlay's objects.
func (o *Overlay) Glob() string { return cmp.Or(o.Name, "*") }

// NamesOneObject reports whether the overlay states a kind, a namespace, and a name that is no glob.
func (o *Overlay) NamesOneObject() bool {
	if o.Kind == "" || o.Namespace == "" {
		return false
	}
	return !strings.ContainsAny(o.Glob(), "*?[")
}

// MatchesKindAndNamespace reports whether the overlay is meant for an object's kind and namespace.
func (o *Overlay) MatchesKindAndNamespace(object *scaling.Object) bool {
	isEitherUnknown := o.Namespace == "" || object.Namespace == ""
	suitsNamespace := isEitherUnknown || o.Namespace == object.Namespace
	return o.suitsKind(object) && suitsNamespace
}

func (o *Overlay) suitsKind(object *scaling.Object) bool {
	if o.Kind == "" {
		return object.Info.RunsPods() && object.Info.Role != scaling.Finite
	}
	return o.Kind == object.Kind
}

// Matches reports whether the overlay is for an object's kind, namespace and name.
func (o *Overlay) Matches(object *scaling.Object) bool {
	return o.MatchesKindAndNamespace(object) && o.MatchesKindAndName(object)
}

// MatchesKindAndName reports whether the overlay is meant for an object's kind and name.
func (o *Overlay) MatchesKindAndName(object *scaling.Object) bool {
	isNamed, _ := path.Match(o.Glob(), object.Name) // checkHeader has checked the glob.
	return isNamed && o.suitsKind(object)
}

// Containers returns the names of the containers that the overlay changes, each once.
func (o *Overlay) Containers() (names []string) {
	add := func(name string) {
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, setting := range o.Settings {
		add(setting.Container)
	}
	for _, lifecycle := range o.Lifecycles {
		add(lifecycle.Container)
	}
	return names
}

// ReadOverlays reads files of overlays, in order.
func ReadOverlays(reader *manifest.Reader, files []string) ([]*Overlay, error) {
	var overlays []*Overlay
	for _, file := range files {
		stream, err := reader.Open(file, manifest.AnyKind)
		if err != nil {
			return nil, err
		}
		if len(stream.Objects) == 0 {
			return nil, fmt.Errorf("%s: holds no overlay", file)
		}
		for _, object := range stream.Objects {
			overlay, err := readOverlay(object)
			if err != nil {
				return nil, err
			}
			overlays = append(overlays, overlay)
		}
	}
	return overlays, nil
}

func readOverlay(object *manifest.Object) (*Overlay, error) {
	o := &Overlay{
		Object:    object,
		Kind:      object.Get("kind").Str(),
		Name:      object.Get("metadata", "name").Text(),
		Namespace: object.Get("metadata", "namespace").Text(),
	}
	if err := o.checkHeader(); err != nil {
		return nil, err
	}
	if o.IsAutoscaler() {
		return o, o.checkAutoscaler()
	}
	spec := object.Get("spec")
	isInSpec := func(name string) bool { return spec.Get(name).Exists() }
	if o.Kind == "" && slices.ContainsFunc(AutoscalerFields, isInSpec) {
		return nil,
			object.Root().Errorf("an overlay for an autoscaler needs its kind: HorizontalPodAutoscaler or ScaledObject")
	}
	return o, o.readWorkload(spec)
}

// checkHeader checks the overlay's top-level keys, its kind and its metadata.
func (o *Overlay) checkHeader() error {
	if err := o.Object.CheckUniqueKeys(); err != nil {
		return err
	}
	if err := o.Object.Root().ExpectFields("apiVersion", "kind", "metadata", "spec"); err != nil {
		return err
	}
	kind := o.Object.Get("kind")
	if err := kind.Expect(manifest.String); err != nil {
		return err
	}
	metadata := o.Object.Get("metadata")
	known := []string{"name", "namespace"}
	if o.IsAutoscaler() {
		known = append(known, "annotations")
	}
	if err := metadata.ExpectFields(known...); err != nil {
		return err
	}
	if err := metadata.Get("name").Expect(manifest.String); err != nil {
		return err
	}
	kinds := append(scaling.TemplateKinds(), slices.Sorted(maps.Keys(autoscalerSchemas))...)
	if o.Kind != "" && !slices.Contains(kinds, o.Kind) {
		return kind.Errorf("%w", manifest.Unknown("kind", o.Kind, kinds))
	}
	if _, err := path.Match(o.Name, ""); err != nil {
		return metadata.Get("name").Errorf("%q is not a valid glob", o.Name)
	}
	return nil
}
