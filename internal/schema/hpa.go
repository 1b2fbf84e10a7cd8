package schema

import (
	"reflect"
	"sync"

	v1 "k8s.io/api/autoscaling/v1"
	v2 "k8s.io/api/autoscaling/v2"
)

// HPA returns the fields of autoscaling/v2, and those of the older versions marked
// as Legacy. Charts mix them freely, so one description serves every version.
var HPA = sync.OnceValue(func() *Field {
	hpa := describe(reflect.TypeFor[v2.HorizontalPodAutoscaler]())
	spec := hpa.Get("spec")
	spec.addLegacy(describe(reflect.TypeFor[v1.HorizontalPodAutoscalerSpec]()).Fields...)
	spec.addLegacy(&Field{Name: "targetMemoryUtilizationPercentage", Kind: Opaque}) // No version ever had this.

	// The metrics of v2beta1 had the shape of v1.MetricSpec, which v1 uses for an annotation.
	old := describe(reflect.TypeFor[v1.MetricSpec]())
	oldValues := []*Field{
		old.Get("resource").Get("targetAverageUtilization"), old.Get("external").Get("targetAverageValue"),
		old.Get("external").Get("targetValue"),
	}
	for _, source := range spec.Get("metrics").Item.Fields {
		target := source.Get("target")
		if target == nil {
			continue
		}
		source.addLegacy(old.Get(source.Name).Fields...)
		// Half-done migrations leave a value under either name, at either level.
		source.addLegacy(oldValues...)
		source.addLegacy(target.Fields[1:]...) // These are all but the target's type.
		target.addLegacy(oldValues...)
		target.addLegacy(old.Get(source.Name).getOrEmpty("target").Fields...)
		if source.Get("metric") != nil {
			source.addLegacy(old.Get("pods").Get("selector"), old.Get("external").Get("metricSelector"))
		}
	}
	return hpa
})

func (f *Field) addLegacy(fields ...*Field) {
	for _, field := range fields {
		if f.Get(field.Name) == nil {
			legacy := *field
			legacy.Legacy = true
			f.Fields = append(f.Fields, &legacy)
		}
	}
}

func (f *Field) getOrEmpty(name string) *Field {
	if field := f.Get(name); field != nil {
		return field
	}
	return &Field{}
}
