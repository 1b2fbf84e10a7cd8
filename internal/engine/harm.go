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

func keyOf(f *finding.Finding) repairKey { return repairKey{f.Rule, fieldOf(f.Fix.Edits[0])} }

// skippedRepairs has the reason against each repair that an earlier attempt found harmful.
type skippedRepairs map[repairKey]finding.Text

func (h skippedRepairs) reason(f *finding.Finding) (reason finding.Text, skipped bool) {
	if len(h) > 0 {
		reason, skipped = h[keyOf(f)]
	}
	return reason, skipped
}

// harmfulRepairs returns those of the latest rule that has any, since the
// repairs of earlier rules may be harmless without them.
func harmfulRepairs(repairs []*finding.Finding, release *scaling.Release) skippedRepairs {
	harmful, repaired := skippedRepairs{}, release.Index()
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
