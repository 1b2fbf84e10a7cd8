package fixes

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/schema"
	"github.com/hpafix/hpafix/internal/sizing"
)

// A replacement is an overlay's value for one field of a workload. If it is not set, the field is removed.
type replacement struct {
	field, value manifest.Value
	// name is the field's, for messages.
	name      string
	isDefault bool
}

// wanted returns the value to write. It leaves out a handler's null actions, which users write to be sure that the
// chart's action goes.
func (r replacement) wanted() any {
	value := r.value.Any()
	if handler, isMap := value.(map[string]any); isMap {
		maps.DeleteFunc(handler, func(_ string, action any) bool { return action == nil })
	}
	return value
}

// replacements holds each replacement by the path of its field, so that a later overlay wins.
type replacements map[string]replacement

// overlayLifecycle sets the fields that decide how a workload's pods come and go.
func overlayLifecycle(p *pass, w *scaling.Workload, overlays []*sizing.Overlay) {
	planned := replacements{}
	for _, o := range overlays {
		if o.GracePeriod.Exists() {
			planned.add(replacement{field: w.GracePeriod(), value: o.GracePeriod, name: o.GracePeriod.Key()})
		}
		planned.addLifecycles(w, o)
		if w.Rolls() {
			planned.addRollingUpdate(w, o)
		} else if o.RollingUpdate.IsSet() {
			reportNotRolling(p, w, o)
		}
	}
	maps.DeleteFunc(planned, func(_ string, r replacement) bool { return reflect.DeepEqual(r.field.Any(), r.wanted()) })
	if len(planned) == 0 {
		return
	}
	f := reportConflict(p, w, planned)
	if f == nil {
		edits, names := planned.edits()
		f = p.report(finding.Info, w.Get("spec"), "the way its pods start and stop differs from the overlay.")
		f.Advise("Take %s from the overlay.", enumerate(names)).By(edits...)
	}
	if autoscalers := p.index().Autoscalers(w); len(autoscalers) > 0 {
		f.Autoscaler = autoscalers[0]
	}
}

// reportConflict stops the run if the overlays make the cluster refuse the workload. Otherwise it returns nil.
func reportConflict(p *pass, w *scaling.Workload, planned replacements) *finding.Finding {
	isFromOverlay := func(v manifest.Value) bool { return v.Object() != w.Object.Object }
	refusedInChart := map[string]bool{}
	for _, conflict := range w.LifecycleConflicts() {
		refusedInChart[conflict.Fields[0].Path().String()] = true
	}
	for _, conflict := range w.LifecycleConflictsWith(planned.read) {
		// The cluster refuses this with or without the overlay, so the overlay is not to blame.
		if refused := conflict.Fields[0]; !isFromOverlay(refused) && refusedInChart[refused.Path().String()] {
			continue
		}
		at := conflict.Fields[slices.IndexFunc(conflict.Fields, isFromOverlay)]
		f := p.report(finding.Error, at, "with the overlay, %s, which the cluster refuses.", conflict.Problem)
		f.Advise("%s See line %d of %s.", conflict.Advice, at.Line(), at.Object().File())
		f.Object = w.Object
		f.Stops = true
		return f
	}
	return nil
}

// reportNotRolling warns only if the overlay names the workload, since a glob may be meant for its other matches.
func reportNotRolling(p *pass, w *scaling.Workload, o *sizing.Overlay) {
	level := finding.Info
	if o.Name == w.Name {
		level = finding.Warning
	}
	f := p.report(level, o.RollingUpdate,
		"it is not a Deployment that rolls, so the overlay's rollingUpdate is left out.")
	f.Advise("Remove that from the overlay, or have the chart render a Deployment with the strategy RollingUpdate.")
	f.Object = w.Object
}

// add records a replacement. What an overlay states for a container by name wins over any default.
func (all replacements) add(r replacement) {
	key := r.field.Path().String()
	earlier, hasEarlier := all[key]
	isNamed := hasEarlier && !earlier.isDefault
	if r.isDefault && isNamed {
		return
	}
	all[key] = r
}

func (all replacements) addLifecycles(w *scaling.Workload, o *sizing.Overlay) {
	for _, c := range w.Containers() {
		for _, lifecycle := range o.Lifecycles {
			isDefault := lifecycle.Container == ""
			for _, key := range statedKeys(lifecycle.Value, schema.Lifecycle()) {
				field := c.Get("lifecycle", key)
				isReached := lifecycle.Container == c.Name
				if isDefault {
					isReached = c.Counted && !field.IsSet()
				}
				if isReached {
					all.add(replacement{
						field:     field,
						value:     lifecycle.Get(key),
						name:      fmt.Sprintf("%s of %s", key, c.Name),
						isDefault: isDefault,
					})
				}
			}
		}
	}
}

func (all replacements) addRollingUpdate(w *scaling.Workload, o *sizing.Overlay) {
	for _, key := range statedKeys(o.RollingUpdate, schema.RollingUpdate()) {
		all.add(replacement{field: w.RollingUpdate().Get(key), value: o.RollingUpdate.Get(key), name: key})
	}
}

// statedKeys returns the keys that an overlay's map sets or removes. A null in the place of the map removes all.
func statedKeys(v manifest.Value, known *schema.Field) (keys []string) {
	for _, field := range known.Fields {
		if v.Kind() == manifest.Null || v.Get(field.Name).Exists() {
			keys = append(keys, field.Name)
		}
	}
	return keys
}

// read returns what a field of the workload is to hold.
func (all replacements) read(field manifest.Value) manifest.Value {
	if r, isReplaced := all[field.Path().String()]; isReplaced {
		return r.value
	}
	return field
}

func (all replacements) edits() (edits []manifest.Edit, names []string) {
	for _, key := range slices.Sorted(maps.Keys(all)) {
		r := all[key]
		edit := r.field.Delete()
		if r.value.IsSet() {
			edit = r.field.Set(r.wanted())
			edit.IsDefault = r.isDefault
		}
		edits = append(edits, edit)
		names = append(names, r.name)
	}
	return edits, names
}
