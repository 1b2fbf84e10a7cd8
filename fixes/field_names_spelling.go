package fixes

import (
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/schema"
)

// spell returns the field that an unknown key is nearest to. A field of another API version counts only if the
// key is certainly a slip for it, since api-version converts it once it is renamed.
func (m mover) spell(v manifest.Value, parent place) (meant string, certain bool) {
	var all, valid []string
	for _, field := range parent.field.Fields {
		all = append(all, field.Name)
		if m.isValid(field) {
			valid = append(valid, field.Name)
		}
	}
	if meant, certain = manifest.LikelyMeant(v.Key(), all); certain {
		return meant, true
	}
	meant, _ = manifest.LikelyMeant(v.Key(), valid)
	return meant, false
}

// isValid reports whether advice may name a field: it is one of autoscaling/v2, or of the autoscaler's own v1.
func (m mover) isValid(field *schema.Field) bool {
	if field == nil || !field.Legacy {
		return true
	}
	return m.APIVersion() == scaling.V1 && field.Name == m.CPUPercentage().Key()
}

// isOnlyInV2 reports whether a path lies in a part of the spec that the HPA's own version lacks or shapes otherwise.
func (m mover) isOnlyInV2(path manifest.Path) bool {
	if m.APIVersion() != scaling.V1 && m.APIVersion() != scaling.V2beta1 {
		return false
	}
	return path.Within(manifest.Path{"spec", "behavior"}) || path.Within(manifest.Path{"spec", "metrics"})
}

// validName returns a field's name, or for a field of another API version the one that has taken its place.
func (m mover) validName(parent place, name string) string {
	if m.isValid(parent.field.Get(name)) {
		return name
	}
	for _, targetType := range scaling.TargetTypes {
		if name != targetType.LegacyField() && name != targetType.Field() {
			continue
		}
		if parent.Key() == "target" {
			return targetType.Field()
		}
		return "target." + targetType.Field()
	}
	switch {
	case parent.Key() == "target":
		return "describedObject." + name
	case name == "metricName":
		return "metric.name"
	}
	return "metric.selector"
}

// joinedPlace finds the field whose path a key spells as one word, as targetType does target.type.
func joinedPlace(v manifest.Value, parent place) (to manifest.Value, found bool) {
	for _, outer := range parent.field.Fields {
		if outer.Legacy {
			continue
		}
		for _, inner := range outer.Fields {
			if !inner.Legacy && strings.EqualFold(v.Key(), outer.Name+inner.Name) {
				return parent.Get(outer.Name, inner.Name), true
			}
		}
	}
	return to, false
}

func adviseOnJoined(f *finding.Finding, v, to manifest.Value) {
	switch {
	case !v.IsSet():
		f.Advise("Remove the empty field.").By(v.Delete())
	case !to.IsSet():
		f.Advise("The field is %s.", to.Path())
	case agree(v, to):
		f.Advise("Remove it: %s says the same.", to.Path()).By(v.Delete())
	default:
		f.Advise("The field is %s, which is stated too: keep one.", to.Path())
	}
}
