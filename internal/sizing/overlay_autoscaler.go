package sizing

import (
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/schema"
)

var autoscalerSchemas = map[string]func() *schema.Field{
	"HorizontalPodAutoscaler": schema.HPA, "ScaledObject": schema.ScaledObject,
}

// AutoscalerFields are the fields of an autoscaler's spec that users most often want to change.
var AutoscalerFields = []string{
	"minReplicas", "maxReplicas", "behavior", "metrics", "minReplicaCount", "maxReplicaCount", "triggers",
}

// IsAutoscaler reports whether the overlay is a partial autoscaler, whose spec and annotations are a merge patch.
func (o *Overlay) IsAutoscaler() bool { return autoscalerSchemas[o.Kind] != nil }

// Patches returns the spec and the annotations of an autoscaler's overlay.
func (o *Overlay) Patches() []manifest.Value {
	return []manifest.Value{o.Object.Get("spec"), o.Object.Get("metadata", "annotations")}
}

func (o *Overlay) checkAutoscaler() error {
	spec := o.Object.Get("spec")
	annotations := o.Object.Get("metadata", "annotations")
	if version := o.Object.Get("apiVersion"); version.Str() == scaling.V1 || version.Str() == scaling.V2beta1 {
		return version.Errorf("write the overlay in %s, whatever version the chart renders", scaling.V2)
	}
	if err := spec.Expect(manifest.Map); err != nil {
		return err
	}
	if err := annotations.Expect(manifest.Map); err != nil {
		return err
	}
	if len(spec.Children())+len(annotations.Children()) == 0 {
		return o.Object.Root().Errorf("the overlay states nothing under spec or metadata.annotations")
	}
	return checkFieldNames(spec, autoscalerSchemas[o.Kind]().Get("spec"))
}

// checkFieldNames returns an error for a field that the schema lacks. It does not check values, since the rules check
// them in the merged object.
func checkFieldNames(v manifest.Value, field *schema.Field) error {
	switch {
	case field.Kind == schema.List:
		for _, item := range v.Items() {
			if err := checkFieldNames(item, field.Item); err != nil {
				return err
			}
		}
	case field.Kind == schema.Object && v.Kind() == manifest.Map:
		return checkFieldNamesOfMap(v, field)
	}
	return nil
}

func checkFieldNamesOfMap(v manifest.Value, field *schema.Field) error {
	var current []*schema.Field
	var names []string
	for _, inner := range field.Fields {
		if !inner.Legacy {
			current = append(current, inner)
			names = append(names, inner.Name)
		}
	}
	if err := v.ExpectFields(names...); err != nil {
		return err
	}
	for _, inner := range current {
		if err := checkFieldNames(v.Get(inner.Name), inner); err != nil {
			return err
		}
	}
	return nil
}
