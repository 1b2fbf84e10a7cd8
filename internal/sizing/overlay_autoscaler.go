package sizing

import (
	"cmp"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/schema"
)

var autoscalerSchemas = map[string]func() *schema.Field{
	"HorizontalPodAutoscaler": schema.HPA, "ScaledObject": schema.ScaledObject,
}

// AutoscalerFields are those that users most often want to change.
var AutoscalerFields = []string{
	"minReplicas", "maxReplicas", "behavior", "metrics", "minReplicaCount", "maxReplicaCount", "triggers",
}

// IsAutoscaler reports whether the overlay is a partial autoscaler, whose spec and annotations are a merge patch.
func (o *Overlay) IsAutoscaler() bool { return autoscalerSchemas[o.Kind] != nil }

// Patches returns those two parts.
func (o *Overlay) Patches() []manifest.Value {
	return []manifest.Value{o.Object.Get("spec"), o.Object.Get("metadata", "annotations")}
}

func (o *Overlay) checkAutoscaler() error {
	spec, annotations := o.Patches()[0], o.Patches()[1]
	if version := o.Object.Get("apiVersion"); version.Str() == scaling.V1 || version.Str() == scaling.V2beta1 {
		return version.Errorf("write the overlay in %s, whatever version the chart renders", scaling.V2)
	}
	if err := cmp.Or(spec.Expect(manifest.Map), annotations.Expect(manifest.Map)); err != nil {
		return err
	}
	if len(spec.Children())+len(annotations.Children()) == 0 {
		return o.Object.Root().Errorf("the overlay states nothing under spec or metadata.annotations")
	}
	return checkFieldNames(spec, autoscalerSchemas[o.Kind]().Get("spec"))
}

// checkFieldNames leaves the values to the rules, which see them in the merged object.
func checkFieldNames(v manifest.Value, field *schema.Field) (err error) {
	switch {
	case field.Kind == schema.List:
		for _, item := range v.Items() {
			err = cmp.Or(err, checkFieldNames(item, field.Item))
		}
	case field.Kind == schema.Object && v.Kind() == manifest.Map:
		var known []string
		for _, inner := range field.Fields {
			if !inner.Legacy {
				known = append(known, inner.Name)
				err = cmp.Or(err, checkFieldNames(v.Get(inner.Name), inner))
			}
		}
		return cmp.Or(v.ExpectFields(known...), err)
	}
	return err
}
