package engine

import (
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
)

// A repairKey knows a repair again in the next round.
type repairKey struct {
	rule   string
	object *manifest.Object
	path   string // of its first edit
	// revisited is set once the pods behind a mended reference can be seen, which may change the judgement.
	revisited bool
}

func keyOf(f *finding.Finding, revisited bool) repairKey {
	first := f.Remedy.Edits[0]
	return repairKey{f.Rule, first.Object, first.Path.String(), revisited}
}

// heldBack has the reason against each repair that an earlier round found harmful.
type heldBack map[repairKey]finding.Text

// addHarmful reports whether any of the outcome's repairs does harm.
func (h heldBack) addHarmful(o *Outcome) (found bool) {
	repaired := o.Release.Survey()
	for i, f := range o.Findings {
		if f.Fixed && f.Remedy.Harm != nil {
			if reason := f.Remedy.Harm(repaired); !reason.IsZero() {
				h[keyOf(f, o.revisitedFrom > 0 && i >= o.revisitedFrom)], found = reason, true
			}
		}
	}
	return found
}

// withhold takes the edits from a finding whose repair is held back.
func (h heldBack) withhold(f *finding.Finding, revisited bool) {
	if len(h) == 0 || len(f.Remedy.Edits) == 0 {
		return
	}
	if reason, held := h[keyOf(f, revisited)]; held {
		f.Remedy = finding.Remedy{Advice: finding.Textf("%s hpafix holds back: %s", f.Remedy.Advice, reason)}
	}
}
