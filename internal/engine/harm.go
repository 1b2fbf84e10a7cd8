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

func fieldAt(v manifest.Value) field { return field{v.Object(), v.Path().String()} }

// A repairKey identifies a repair across attempts, by its rule and its first edit.
type repairKey struct {
	rule string
	field
}

func keyOf(f *finding.Finding) repairKey { return repairKey{f.Rule, fieldOf(f.Fix.Edits[0])} }

// skippedRepairs holds the repairs that an earlier attempt found harmful, each with the reason.
type skippedRepairs map[repairKey]finding.Text

func (s skippedRepairs) reason(f *finding.Finding) (reason finding.Text, skipped bool) {
	if len(s) > 0 { // Most runs skip nothing, and need not build the key.
		reason, skipped = s[keyOf(f)]
	}
	return reason, skipped
}

// harmfulRepairs returns the harmful repairs of only the last rule that has any, since the
// repairs of earlier rules may be harmless without them.
func harmfulRepairs(repairs []*finding.Finding, release *scaling.Release) skippedRepairs {
	harmful := skippedRepairs{}
	repaired := release.Index()
	for _, rule := range slices.Backward(fixes.All()) {
		for _, f := range repairs {
			if f.Rule != rule.Name {
				continue
			}
			if reason := f.Fix.Harm(repaired); !reason.IsZero() {
				harmful[keyOf(f)] = reason
			}
		}
		if len(harmful) > 0 {
			break
		}
	}
	return harmful
}
