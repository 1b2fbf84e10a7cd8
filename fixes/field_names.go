package fixes

import (
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/schema"
)

var fieldNames = Rule{
	Name:    "field-names",
	Summary: "Repairs fields that are misspelt or at the wrong indent.",
	Symptom: "Helm 4 and kubectl fail with `unknown field` or `field not declared in schema`. Helm 3 only warns, " +
		"and the setting has no effect.",
	Cause: "A template spells a key its own way, or indents a block one level off. Kubernetes knows neither.",
	Repair: "Renames a key that is miscased or a letter or two off, and moves a block whose proper place is " +
		"empty. Drops a `scaleTargetRef.namespace` that is the autoscaler's own, and `{}` where a list belongs. " +
		"Moves a container's outdented `requests` under `resources`. Drops a `targetType` that agrees with " +
		"`target.type`.",
	Skips: "A field with more than one reading is an error that names the right places. One that is near no " +
		"known field is a warning, since a newer release may have added it. A field that Helm 3 drops today stays as " +
		"it is if it would bring an error into force. A container's misplaced `limits` stay, because they would " +
		"start to bite. So do a misplaced `namespace` and `annotations`.",
	phase: finding.Normalise,
	run:   checkAllFieldNames,
}

// A place is a value with the description of what belongs there.
type place struct {
	manifest.Value
	field *schema.Field
}

// A mover finds the proper places of unknown fields. It moves at most one field to each place.
type mover struct {
	*subject
	taken map[placeKey]bool
}

type placeKey struct {
	object *manifest.Object
	path   string
}

func keyOf(v manifest.Value) placeKey { return placeKey{v.Object(), v.Path().String()} }

func checkAllFieldNames(p *pass) {
	taken := map[placeKey]bool{}
	for _, s := range p.subjects {
		m := mover{s, taken}
		m.checkAutoscaler()
		if w := s.pods(); w != nil && !p.skips(w.Template) {
			m.checkContainers(w)
		}
	}
}

// schema returns nil for a kind whose fields are not checked.
func (s *subject) schema() *schema.Field {
	switch {
	case s.IsHTTP():
		return nil
	case s.IsKEDA():
		return schema.ScaledObject()
	}
	return schema.HPA()
}

func (m mover) checkAutoscaler() {
	if root := m.schema(); root != nil {
		m.walk(place{m.Root(), root}, make([]place, 0, 8))
	}
}

// isFree reports whether a place is empty, and no other repair is to fill it.
func (m mover) isFree(to manifest.Value) bool {
	if m.taken[keyOf(to)] {
		return false
	}
	return isEmpty(to) && mayFill(to)
}

// fill gives a finding the edits that fill a free place.
func (m mover) fill(f *finding.Finding, to manifest.Value, edits ...manifest.Edit) *finding.Finding {
	m.taken[keyOf(to)] = true
	return f.By(edits...)
}

func isEmpty(v manifest.Value) bool {
	if v.Kind() == manifest.Map || v.Kind() == manifest.List {
		return len(v.Children()) == 0
	}
	return !v.IsSet()
}

// walk checks the keys at and below a place. above holds the maps around it, outermost first.
func (m mover) walk(at place, above []place) {
	kind := at.Kind()
	wanted := at.field.Kind
	isStringMap := kind == manifest.Map && wanted == schema.Strings
	switch {
	case kind == manifest.List && wanted == schema.List:
		for _, item := range at.Items() {
			m.walk(place{item, at.field.Item}, above)
		}
	case kind == manifest.Map && wanted == schema.Object:
		above = append(above, at)
		for name, value := range at.Fields() {
			inner := place{value, at.field.Get(name)}
			switch {
			case inner.field == nil:
				m.unknown(value, above)
			case inner.hasOtherShape():
				m.fixShape(inner)
			default:
				m.walk(inner, above)
			}
		}
	case isStringMap && len(above) > 1:
		m.checkTriggerMetadata(at.Value, above[len(above)-1])
	}
}

// hasOtherShape reports a map where a list belongs, and the reverse.
func (p place) hasOtherShape() bool {
	if p.field.Kind == schema.List {
		return p.Kind() == manifest.Map
	}
	wantsMap := p.field.Kind == schema.Object || p.field.Kind == schema.Strings
	return wantsMap && p.Kind() == manifest.List
}

func (m mover) fixShape(at place) {
	refuse := func() *finding.Finding {
		return m.refuse(at.Value, "%s is %s, not %s, so it is rejected.", at.Path(), at.Kind(), at.field.Kind)
	}
	switch {
	case isEmpty(at.Value):
		refuse().Advise("Remove it.").By(at.Delete())
	// Triggers are left alone, because a Flux patch for this repair would have to spell out their credentials.
	case at.Get("type").IsSet() && at.Key() != "triggers":
		refuse().Advise("Put a dash before it.").By(at.Set([]any{at.Any()}))
	}
}

// checkTriggerMetadata finds a trigger's own fields, which KEDA would take for a scaler's parameters.
func (m mover) checkTriggerMetadata(metadata manifest.Value, trigger place) {
	scaler := trigger.Get("type").Str()
	isResourceScaler := scaler == "cpu" || scaler == "memory"
	for name, stray := range metadata.Fields() {
		isMetricType := name == "metricType" && isResourceScaler
		isStray := isMetricType || stray.Kind() == manifest.Map
		if !isStray || trigger.field.Get(name) == nil {
			continue
		}
		if to := trigger.Get(name); m.isFree(to) {
			f := m.report(finding.Error, stray, "%s is a field of the trigger, and has no effect there.", stray.Path())
			m.fill(f, to, stray.MoveTo(to)...).Advise("Move it to %s.", to.Path())
		}
	}
}

var renamedInKEDA2 = map[string]string{
	"scaleTargetRef.deploymentName": "name", "scaleTargetRef.containerName": "envSourceContainerName",
}

func (m mover) unknown(v manifest.Value, above []place) {
	parent := above[len(above)-1]
	f := m.reportUnknown(v, "%s is no field of this kind, so Helm 4 and kubectl reject it, and Helm 3 drops it.",
		v.Path())
	isInTargetRef := len(above) == 3 && parent.Key() == "scaleTargetRef"
	if isInTargetRef && v.Key() == "namespace" {
		m.targetNamespace(v, f)
		return
	}
	if to := m.adviseOnUnknown(f, v, above); m.isOnlyInV2(to) {
		f.Advise("%s That takes apiVersion %s.", f.Fix.Advice, scaling.V2)
	}
}

// adviseOnUnknown says what to do about an unknown field. It returns the path that the advice names, or nil.
func (m mover) adviseOnUnknown(f *finding.Finding, v manifest.Value, above []place) manifest.Path {
	parent := above[len(above)-1]
	meant, certain := m.spell(v, parent)
	if to, isJoined := joinedPlace(v, parent); isJoined && !certain {
		adviseOnJoined(f, v, to)
		return to.Path()
	}
	places := properPlaces(v, above)
	if len(places) == 1 && m.isFree(places[0].Value) {
		to := places[0].Value
		m.fill(f, to, v.MoveTo(to)...).Advise("Move it to %s.", to.Path()).Unless(m.harmsOfEnabling(to)...)
		return to.Path()
	}

	if renamed := renamedInKEDA2[parent.Key()+"."+v.Key()]; renamed != "" && m.IsKEDA() {
		meant = renamed
		certain = true
	}
	elsewhere := above[0].field.Paths(v.Key())
	to := parent.Get(meant)
	canRename := certain && fits(v, parent.field.Get(meant))
	switch {
	case canRename && m.isFree(to):
		m.fill(f, to, v.Rename(meant)).Advise("Write %s.", m.validName(parent, meant)).Unless(m.harmsOfEnabling(to)...)
	case len(places) > 0:
		f.Advise("Move it to %s.", alternatives(places, func(p place) string { return p.Path().String() }))
		return places[0].Path()
	case len(elsewhere) > 0 && !certain:
		f.Advise("It belongs at %s.", alternatives(elsewhere, func(path string) string { return path[1:] }))
		return strings.FieldsFunc(elsewhere[0], func(r rune) bool { return r == '.' || r == '[' })
	case meant != "" && to.IsSet():
		f.Advise("The field is %s, which is stated too: keep one.", m.validName(parent, meant))
	case meant != "":
		f.Advise("The field is %s.", m.validName(parent, meant))
	default:
		f.Severity = finding.Warning
		f.Problem = finding.Textf("%s is no field that hpafix knows. Unless a newer release has it, "+
			"Helm 4 and kubectl reject it, and Helm 3 drops it.", v.Path())
		f.Advise("Check it with `kubectl explain`, or remove it.")
		return nil
	}
	if parent.Key() == "spec" && !m.isValid(parent.field.Get(meant)) {
		f.Advise("In %s, write this as an entry of spec.metrics.", scaling.V2)
	}
	return to.Path()
}

// targetNamespace reports a reference's namespace, which Kubernetes has never read.
func (m mover) targetNamespace(v manifest.Value, f *finding.Finding) {
	mayBeOwn := m.Namespace == "" && m.Target().Workload != nil
	namesAnother := v.IsSet() && v.Text() != m.Namespace
	if mayBeOwn || !namesAnother {
		f.Advise("Remove it: an autoscaler scales within its own namespace.").By(v.Delete())
		return
	}
	f.Advise("An autoscaler scales only within its own namespace: put it in %s, and drop the field.", v.Text())
}

// mayFill reports whether a repair may move a field to a place. It must not change the object's namespace, write its
// status, or give it annotations, which could make it a hook or pause it.
func mayFill(to manifest.Value) bool {
	return !slices.Contains([]string{"metadata.namespace", "metadata.annotations", "status"}, to.Path().String())
}
