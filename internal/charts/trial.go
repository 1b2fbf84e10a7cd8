package charts

import (
	"context"
	"slices"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/render"
)

// A proposal is a change of values that may repair some fields.
type proposal struct {
	change
	targetFields []compare.Field
	// reportIfRefused is set if the chart is known to read these keys for those fields. If the render fails with
	// them, the file's header then says why.
	reportIfRefused bool
}

// A trial is one render of the original chart, schema included, with a candidate values file.
type trial struct {
	change
	release render.Release
	// objects is nil if the chart does not render.
	objects compare.Revision
	// fixed lists the fields that now have their repaired values.
	fixed []compare.Field
	// sideEffects lists the other fields that the file changes or adds.
	sideEffects []compare.Field
	// dropped lists the other fields that the file removes.
	dropped []compare.Field
	// harm says why the file is unsafe, as in "would drop ...". It is "" if the file is safe.
	harm string
}

// A rejection is a proposal that would have made some repairs, and done harm.
type rejection struct {
	proposal
	harm string
}

// propose adds to the best file each proposal that makes more repairs and does no harm.
func (s *search) propose(ctx context.Context, proposals []proposal) {
	for {
		start := s.best
		var rejected []rejection
		for _, p := range proposals {
			if r := s.consider(ctx, p); r != nil {
				rejected = append(rejected, *r)
			}
		}
		if s.best == start || len(rejected) == 0 {
			s.rejected = append(s.rejected, rejected...)
			return
		}
		// One key can make another safe, as when a higher maxReplicas allows a higher minReplicas.
		proposals = nil
		for _, r := range rejected {
			proposals = append(proposals, r.proposal)
		}
	}
}

// consider adds a proposal to the best file if it helps. It returns a rejection if the file's header should say why
// the proposal was left out.
func (s *search) consider(ctx context.Context, p proposal) *rejection {
	if len(without(p.targetFields, s.best.fixed)) == 0 {
		return nil
	}
	t := s.try(ctx, s.best.with(p.change...))
	if presetAmounts := s.droppedPresetAmounts(t); len(presetAmounts) > 0 {
		t = s.try(ctx, t.with(presetAmounts...))
	}
	if t.objects == nil && p.reportIfRefused {
		return &rejection{p, t.harm}
	}
	gained := without(t.fixed, s.best.fixed)
	if len(gained) == 0 {
		return nil
	}
	if lost := without(s.best.fixed, t.fixed); t.harm == "" && len(lost) > 0 {
		t.harm = "would undo " + describe(s.best.objects, lost[0])
	}
	if t.harm != "" {
		p.targetFields = gained
		return &rejection{p, t.harm}
	}
	s.best = t
	return nil
}

// try renders the chart with a values file, and classifies the fields that change.
func (s *search) try(ctx context.Context, file change) *trial {
	t := &trial{change: file}
	var err error
	if t.release, t.objects, err = s.renderObjects(ctx, s.path, file.file()); err != nil {
		// Leave out Helm's message, which may quote the user's own values.
		t.harm = "would make the chart's templates fail"
		if isSchemaError(err) {
			t.harm = "would be refused by the chart's schema"
		}
		return t
	}
	for _, f := range s.changed(ctx, s.before, t.objects) {
		now := t.objects.At(f)
		wanted, isWanted := s.wanted[f]
		switch {
		case isWanted && isSame(now, wanted):
			t.fixed = append(t.fixed, f)
		case now.IsSet():
			t.sideEffects = append(t.sideEffects, f)
		default:
			t.dropped = append(t.dropped, f)
		}
	}
	t.harm = s.harmOf(t)
	return t
}

func isSame(a, b manifest.Value) bool { return a.IsSet() == b.IsSet() && a.Text() == b.Text() }

// changed returns the fields in which two renders differ, except for the random ones that differ in every render.
func (s *search) changed(ctx context.Context, a, b compare.Revision) []compare.Field {
	fields := compare.Fields(a, b)
	isNew := func(f compare.Field) bool {
		_, isWanted := s.wanted[f]
		_, isKnown := s.isRandom[f]
		return !isWanted && !isKnown
	}
	// Render again for each newly changed field: a timestamp may not have differed at the last check.
	if slices.ContainsFunc(fields, isNew) {
		for _, f := range fields {
			if isNew(f) {
				s.isRandom[f] = false
			}
		}
		if _, again, err := s.renderObjects(ctx, s.path); err == nil {
			for _, f := range compare.Fields(s.before, again) {
				s.isRandom[f] = true
			}
		}
	}
	return slices.DeleteFunc(fields, func(f compare.Field) bool { return s.isRandom[f] })
}

// droppedPresetAmounts returns the settings that restore the amounts that a trial has dropped. A chart drops its whole
// preset of resources once one key of the resources block is set.
func (s *search) droppedPresetAmounts(t *trial) (amounts change) {
	for _, f := range t.dropped {
		if !f.IsAmount() {
			continue
		}
		for _, amount := range sortedFields(s.keys.keyOf) {
			k := s.keys.keyOf[amount]
			isReplaced := amount.Container() == f.Container() && t.sets(k.path)
			if isReplaced && k.block != nil {
				amounts = amounts.with(setting{child(k.block, f.Amount()...), s.before.At(f).Text()})
			}
		}
	}
	return amounts
}

// A purpose says why the file needs one of its keys.
type purpose struct {
	key manifest.Path
	// sets lists the repairs that are lost without the key.
	sets []compare.Field
	// keeps lists the other fields that change without the key.
	keeps []compare.Field
	// harm says why the file would be unsafe without the key, or is "".
	harm string
}

// dropNeedlessKeys renders the best file without each of its keys, and removes the keys that make no difference. It
// returns the purposes of the remaining keys.
func (s *search) dropNeedlessKeys(ctx context.Context) []purpose {
	for {
		start := s.best
		var purposes []purpose
		for _, key := range start.change {
			rest := slices.DeleteFunc(slices.Clone(s.best.change), func(other setting) bool {
				return slices.Equal(other.path, key.path)
			})
			t := s.try(ctx, rest)
			p := purpose{key: key.path, harm: t.harm}
			if t.objects != nil {
				p.sets = without(s.best.fixed, t.fixed)
				p.keeps = without(slices.Concat(t.dropped, t.sideEffects), slices.Concat(s.best.sideEffects, p.sets))
			}
			if t.harm == "" && len(p.sets)+len(p.keeps) == 0 {
				s.best = t
			} else {
				purposes = append(purposes, p)
			}
		}
		// A key may have been needed only because of another key that this pass has removed.
		if s.best == start {
			return purposes
		}
	}
}

// without returns the fields that are not among some others.
func without(fields, others []compare.Field) []compare.Field {
	return slices.DeleteFunc(slices.Clone(fields), func(f compare.Field) bool { return slices.Contains(others, f) })
}
