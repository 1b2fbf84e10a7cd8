package engine

import (
	"slices"

	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A field is a place in an object.
type field struct {
	object *manifest.Object
	path   string
}

func fieldOf(e manifest.Edit) field { return field{e.Object, e.Path.String()} }

// A repairKey identifies a repair across attempts, by its rule and its first edit.
type repairKey struct {
	rule string
	field
}

func keyOf(f *finding.Finding) repairKey { return repairKey{f.Rule, fieldOf(f.Remedy.Edits[0])} }

// heldBack has the reason against each repair that an earlier attempt found harmful.
type heldBack map[repairKey]finding.Text

func (h heldBack) reason(f *finding.Finding) (reason finding.Text, held bool) {
	if len(h) > 0 {
		reason, held = h[keyOf(f)]
	}
	return reason, held
}

// harmfulRepairs returns those of the latest rule that has any, since the
// repairs of earlier rules may be harmless without them.
func harmfulRepairs(repairs []*finding.Finding, release *scaling.Release) heldBack {
	harmful, repaired := heldBack{}, release.Survey()
	for _, rule := range slices.Backward(fixes.All()) {
		for _, f := range repairs {
			if f.Rule != rule.Name {
				continue
			}
			if reason := f.Remedy.Harm(repaired); !reason.IsZero() {
				harmful[keyOf(f)] = reason
			}
		}
		if len(harmful) > 0 {
			break
		}
	}
	return harmful
}
