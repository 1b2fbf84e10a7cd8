package fixes

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/glob"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

// overlaid is what has been done to one autoscaler in an attempt. Its overlays merge once, so that the other rules
// can repair the result.
type overlaid struct {
	overlays            []*sizing.Overlay
	conversion, merging *finding.Finding
	isMerged            bool
}

func overlayAutoscalers(p *pass) {
	overlays := slices.DeleteFunc(slices.Clone(p.Overlays), func(o *sizing.Overlay) bool { return !o.IsAutoscaler() })
	var globs glob.Set
	for _, o := range overlays {
		globs.Add(o.Glob())
	}
	for _, s := range p.subjects {
		state := cmp.Or(p.overlaid[s.Autoscaler], &overlaid{})
		state.overlays = nil
		for _, i := range globs.Matching(s.Name) {
			if !s.Outside && overlays[i].MatchesKindAndNamespace(s.Object) {
				state.overlays = append(state.overlays, overlays[i])
			}
		}
		if len(state.overlays) > 0 && !state.isMerged {
			p.overlaid[s.Autoscaler] = state
			state.merge(s)
		}
	}
}

func (o *overlaid) merge(s *subject) {
	needsV2 := slices.ContainsFunc(o.overlays, func(overlay *sizing.Overlay) bool {
		return overlay.Object.Get("spec", "metrics").Exists() || overlay.Object.Get("spec", "behavior").Exists()
	})
	isOld := s.APIVersion() == scaling.V1 || s.APIVersion() == scaling.V2beta1
	if isOld && needsV2 {
		o.convert(s)
		return
	}
	// The patches are tried on a copy, so that a later one sees what an earlier one has done.
	merged := s.Copy()
	for _, overlay := range o.overlays {
		for _, patch := range overlay.Patches() {
			if patch.IsSet() {
				_ = manifest.Apply(mergePatch(merged.Get(patch.Path()...), patch)...) // a copy takes any edit
			}
		}
	}
	edits := slices.Concat(difference(s.Get("spec"), merged.Get("spec")),
		difference(s.Get("metadata", "annotations"), merged.Get("metadata", "annotations")))
	var fields []string
	for _, edit := range edits {
		fields = append(fields, edit.Path[1:].String())
	}
	o.isMerged = true
	if len(edits) > 0 {
		o.merging = s.report(finding.Info, s.Get("spec"), "its settings differ from the overlay.").
			Advise("Take %s from the overlay.", enumerate(fields)).By(edits...)
	}
}

// convert moves an HPA to a version that has the overlay's fields. The rule's next turn merges them.
func (o *overlaid) convert(s *subject) {
	m := migrate(s.Autoscaler)
	wanted := currentAPIVersion(s.pass.cluster())
	o.conversion = s.report(finding.Info, s.Get("apiVersion"), "the overlay has fields that %s lacks.", s.APIVersion())
	if hidden := s.SpecAnnotation(); hidden.IsSet() || m.conflict != "" {
		o.conversion.Advise("Have the chart render %s; %s.", wanted,
			cmp.Or(m.conflict, "a conversion would lose the annotation "+hidden.Key()))
		return
	}
	o.conversion.Advise("Convert it to %s.", wanted).By(append(s.SetAPIVersion(wanted), m.edits...)...)
}

// mergePatch follows RFC 7386: maps merge, null removes, and all else replaces.
func mergePatch(target, patch manifest.Value) (edits []manifest.Edit) {
	switch {
	case !patch.IsSet() && target.Exists():
		return []manifest.Edit{target.Delete()}
	case !patch.IsSet():
		return nil
	case patch.Kind() != manifest.Map:
		return []manifest.Edit{target.Set(patch.Any())}
	case target.IsSet() && target.Kind() != manifest.Map:
		edits = append(edits, target.Set(map[string]any{}))
	}
	for key, inner := range patch.Fields() {
		edits = append(edits, mergePatch(target.Get(key), inner)...)
	}
	return edits
}

// difference returns the edits that make a value equal to another, one for each scalar or list.
func difference(v, wanted manifest.Value) (edits []manifest.Edit) {
	switch {
	case !wanted.Exists() && v.Exists():
		return []manifest.Edit{v.Delete()}
	case compare.Same(v, wanted), v.Key() == "metrics" && haveSameItems(v, wanted): // metric-order may sort them.
		return nil
	case isQuotedForm(wanted, v):
		return nil
	case wanted.Kind() != manifest.Map || v.Expect(manifest.Map) != nil:
		return []manifest.Edit{v.Set(wanted.Any())}
	}
	for _, key := range compare.KeysOfBoth(maps.Collect(v.Fields()), maps.Collect(wanted.Fields())) {
		edits = append(edits, difference(v.Get(key), wanted.Get(key))...)
	}
	return edits
}

func haveSameItems(a, b manifest.Value) bool {
	sorted := func(list manifest.Value) (items []string) {
		for _, item := range list.Items() {
			items = append(items, manifest.Inline(item.Any()))
		}
		return slices.Sorted(slices.Values(items))
	}
	return a.Kind() == b.Kind() && slices.Equal(sorted(a), sorted(b))
}

// checkOverlaidAutoscalers stops the run unless each overlay is in force, and the cluster takes the result.
func checkOverlaidAutoscalers(p *pass) {
	for _, s := range p.subjects {
		o := p.overlaid[s.Autoscaler]
		if o == nil {
			continue
		}
		reportMixedNamespaces(p, s.Object, o.overlays)
		stop := func(cause *finding.Finding, format string, args ...any) *finding.Finding {
			f := p.report(finding.Error, o.placeOf(cause.At.Path()), format, args...)
			f.Object = s.Object
			f.Autoscaler = s.Autoscaler
			f.Stops = true
			return f
		}
		if own := cmp.Or(o.merging, o.conversion); own != nil && !own.Fixed {
			stop(own, "the overlay cannot be merged.").Advise("%s", own.Fix.Advice)
			continue
		}
		for _, cause := range p.log.Of(s.Autoscaler) {
			if causesRefusal(cause) && !cause.Fixed {
				at := o.placeOf(cause.At.Path())
				stop(cause, "with the overlay, %s", cause.Problem).
					Advise("Correct line %d of %s.", at.Line(), at.Object().File())
				break
			}
		}
	}
}

// causesRefusal reports whether the cluster refuses an autoscaler for a finding, or the HPA that KEDA makes from it.
func causesRefusal(f *finding.Finding) bool {
	if f.Refusal == finding.Certain {
		return true
	}
	// KEDA admits a ScaledObject whose HPA the API server then refuses.
	isInvalidValue := f.Rule == fieldTypes.Name && f.Severity == finding.Error
	return isInvalidValue && goesToHPA(f.At)
}

// placeOf returns the field of an overlay that comes nearest to a path. If none is near, it returns a field of the
// last overlay: its maximum, or else the first field of its spec.
func (o *overlaid) placeOf(path manifest.Path) manifest.Value {
	for ; len(path) > 1; path = path[:len(path)-1] {
		for _, overlay := range slices.Backward(o.overlays) {
			if v := overlay.Object.Get(path...); v.Exists() {
				return v
			}
		}
	}
	last := o.overlays[len(o.overlays)-1].Object
	fields := []manifest.Value{last.Get("spec", "maxReplicas"), last.Get("spec", "maxReplicaCount")}
	fields = slices.Concat(fields, last.Get("spec").Children(), []manifest.Value{last.Root()})
	return fields[slices.IndexFunc(fields, manifest.Value.Exists)]
}

// overlaySetting returns a sentence to append to advice, with the overlay that sets one of the autoscaler's fields.
func (s *subject) overlaySetting(field manifest.Value, value any) finding.Text {
	if s.Outside || s.IsHTTP() {
		return finding.Text{}
	}
	setting := finding.Setting{Autoscaler: s.Autoscaler, Spec: s.SpecWith(field, value)}
	return finding.Textf(" With %s, that is `%s`.", finding.Overlay, setting)
}

// isQuotedForm reports whether an overlay gives a number of the spec in quotes, which field-types would take off again.
func isQuotedForm(wanted, v manifest.Value) bool {
	isNumberOfSpec := v.Kind() == manifest.Number && v.Path()[0] == "spec"
	return isNumberOfSpec && wanted.Str() == v.Text()
}
