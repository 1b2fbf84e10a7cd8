package sizing

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/schema"
)

// An Overlay is a partial autoscaler, or a partial workload that states resources and how its pods come and go.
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
	// Container is "" for a default, which adds only what is not in force.
	Container   string
	Requirement scaling.Requirement
	Resource    string
	Amount
}

// Glob returns the pattern for the names of the overlay's objects.
func (o *Overlay) Glob() string { return cmp.Or(o.Name, "*") }

// NamesOneObject reports whether the overlay states a kind, a namespace, and a name that is no glob.
func (o *Overlay) NamesOneObject() bool {
	return o.Kind != "" && o.Namespace != "" && !strings.ContainsAny(o.Glob(), "*?[")
}

// Suits reports whether the overlay is meant for an object's kind and namespace.
func (o *Overlay) Suits(object *scaling.Object) bool {
	isEitherUnknown := o.Namespace == "" || object.Namespace == ""
	return o.suitsKind(object) && (isEitherUnknown || o.Namespace == object.Namespace)
}

func (o *Overlay) suitsKind(object *scaling.Object) bool {
	if o.Kind == "" {
		return object.Info.RunsPods() && object.Info.Role != scaling.Finite
	}
	return o.Kind == object.Kind
}

// Matches reports whether the overlay is for an object's kind, namespace and name.
func (o *Overlay) Matches(object *scaling.Object) bool {
	return o.Suits(object) && o.MatchesInAnyNamespace(object)
}

// MatchesInAnyNamespace reports whether the overlay is meant for an object's kind and name.
func (o *Overlay) MatchesInAnyNamespace(object *scaling.Object) bool {
	isNamed, _ := path.Match(o.Glob(), object.Name) // the glob was checked when it was read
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
	kind, metadata := object.Get("kind"), object.Get("metadata")
	o := &Overlay{
		Object: object, Kind: kind.Str(), Name: metadata.Get("name").Text(),
		Namespace: metadata.Get("namespace").Text(),
	}
	known := []string{"name", "namespace"}
	if o.IsAutoscaler() {
		known = append(known, "annotations")
	}
	if err := cmp.Or(
		object.CheckUniqueKeys(),
		object.Root().ExpectFields("apiVersion", "kind", "metadata", "spec"),
		kind.Expect(manifest.String),
		metadata.ExpectFields(known...),
		metadata.Get("name").Expect(manifest.String),
	); err != nil {
		return nil, err
	}
	kinds := append(scaling.TemplateKinds(), slices.Sorted(maps.Keys(autoscalerSchemas))...)
	if o.Kind != "" && !slices.Contains(kinds, o.Kind) {
		return nil, kind.Errorf("%w", manifest.Unknown("kind", o.Kind, kinds))
	}
	if _, err := path.Match(o.Name, ""); err != nil {
		return nil, metadata.Get("name").Errorf("%q is not a valid glob", o.Name)
	}

	if o.IsAutoscaler() {
		return o, o.checkAutoscaler()
	}
	if o.Kind == "" &&
		slices.ContainsFunc(AutoscalerFields, func(name string) bool { return object.Get("spec", name).Exists() }) {
		return nil,
			object.Root().Errorf("an overlay for an autoscaler needs its kind: HorizontalPodAutoscaler or ScaledObject")
	}
	return o, o.readWorkload(object.Get("spec"))
}

func (o *Overlay) readWorkload(spec manifest.Value) error {
	if err := o.readStrategy(spec.Get("strategy")); err != nil {
		return err
	}
	steps := []string{"template", "spec"}
	if o.Kind == "CronJob" && spec.Get("jobTemplate").Exists() {
		steps = append([]string{"jobTemplate", "spec"}, steps...)
	}
	if err := spec.ExpectFields(steps[0], "strategy"); err != nil {
		return err
	}
	for i := 1; i < len(steps); i++ {
		if err := spec.Get(steps[:i]...).ExpectFields(steps[i]); err != nil {
			return err
		}
	}
	if err := o.readPod(spec.Get(steps...)); err != nil {
		return err
	}
	setsContainers := len(o.Settings)+len(o.Lifecycles) > 0
	setsWorkload := o.GracePeriod.Exists() || statesSomething(o.RollingUpdate)
	if !setsContainers && !setsWorkload {
		return o.Object.Root().Errorf("the overlay states no request or limit under spec.template.spec.containers, " +
			"and no lifecycle, terminationGracePeriodSeconds or strategy.rollingUpdate")
	}
	return nil
}

func (o *Overlay) readPod(pod manifest.Value) error {
	if err := pod.ExpectFields("containers", "initContainers", "terminationGracePeriodSeconds"); err != nil {
		return err
	}
	for key, list := range pod.Fields() {
		if key == "terminationGracePeriodSeconds" {
			continue
		}
		if err := o.readContainers(list); err != nil {
			return err
		}
	}
	o.GracePeriod = pod.Get("terminationGracePeriodSeconds")
	return checkValue(o.GracePeriod, schema.GracePeriod)
}

func (o *Overlay) readContainers(list manifest.Value) error {
	for _, container := range list.Items() {
		name, resources := container.Get("name"), container.Get("resources")
		if err := cmp.Or(
			container.ExpectFields("name", "resources", "lifecycle"),
			name.Expect(manifest.String),
			resources.ExpectFields(string(scaling.Requests), string(scaling.Limits)),
		); err != nil {
			return err
		}
		if name.Str() == "" && list.Key() == "initContainers" {
			return container.Errorf("needs a name: a default belongs under containers")
		}
		if err := o.readLifecycle(name.Str(), container.Get("lifecycle")); err != nil {
			return err
		}
		for requirement, amounts := range resources.Fields() {
			if err := o.readAmounts(name.Str(), scaling.Requirement(requirement), amounts); err != nil {
				return err
			}
		}
	}
	return list.Expect(manifest.List)
}

func (o *Overlay) readAmounts(container string, requirement scaling.Requirement, amounts manifest.Value) error {
	standard := []string{scaling.CPU, scaling.Memory, "ephemeral-storage"}
	for name, value := range amounts.Fields() {
		if !slices.Contains(standard, name) && !strings.Contains(name, "/") && !strings.HasPrefix(name, "hugepages-") {
			return value.Errorf("%w", manifest.Unknown("resource", name, standard))
		}
		amount, err := readAmount(value, finding.Textf("%s", o.Object.File()))
		if err != nil {
			return err
		}
		if err := amount.checkUnit(name); err != nil {
			return value.Errorf("%w", err)
		}
		o.Settings = append(o.Settings, Setting{container, requirement, name, amount})
	}
	return amounts.Expect(manifest.Map)
}
