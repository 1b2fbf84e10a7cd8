package engine

import (
	"slices"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
)

// A look says which of a rule's turns made a repair. The second sees the pods
// behind a mended reference, which may change the judgement.
type look int

const (
	firstLook look = iota
	secondLook
)

// A repairKey knows a repair again in the next round.
type repairKey struct {
	rule   string
	look   look
	object *manifest.Object
	path   string // of its first edit
}

func keyOf(f *finding.Finding, l look) repairKey {
	first := f.Remedy.Edits[0]
	return repairKey{f.Rule, l, first.Object, first.Path.String()}
}

// A riskyRepair was made, and is yet to be asked whether it does harm.
type riskyRepair struct {
	*finding.Finding
	look look
}

// heldBack has the reason against each repair that an earlier round found harmful.
type heldBack map[repairKey]finding.Text

// addHarmful reports whether any of the outcome's repairs does harm. It holds back
// those of the latest rule alone, since the others may be harmless without them.
func (h heldBack) addHarmful(o *Outcome) (found bool) {
	repaired, latestRule := o.Release.Survey(), ""
	for _, r := range slices.Backward(o.risky) {
		if found && r.Rule != latestRule {
			break
		}
		if reason := r.Remedy.Harm(repaired); !reason.IsZero() {
			h[keyOf(r.Finding, r.look)], latestRule, found = reason, r.Rule, true
		}
	}
	return found
}

// withhold takes the edits from a finding whose repair is held back.
func (h heldBack) withhold(f *finding.Finding, l look) {
	if len(h) == 0 || len(f.Remedy.Edits) == 0 {
		return
	}
	if reason, held := h[keyOf(f, l)]; held {
		f.Remedy = finding.Remedy{Advice: finding.Textf("%s hpafix holds back: %s", f.Remedy.Advice, reason)}
	}
}
