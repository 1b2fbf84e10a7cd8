package charts

import (
	"context"
	"slices"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/render"
)

// A proposal is some values that may give some fields their repairs.
type proposal struct {
	change
	aims []compare.Field
	// isSure is set if the chart is known to read these keys for those fields.
	isSure bool
}

// A trial is one render of the chart itself, with its schema and a values file.
type trial struct {
	change
	release render.Release
	// objects is nil if the chart does not render.
	objects compare.Revision
	// met has the fields that are as the repairs want them.
	met []compare.Field
	// besides has the other fields that the file changes or adds, and dropped those that it removes.
	besides, dropped []compare.Field
	// harm says what rules the file out, as the end of a sentence about it, or is "".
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
			if r, isHarmful := s.consider(ctx, p); isHarmful {
				rejected = append(rejected, r)
			}
		}
		if s.best == start || len(rejected) == 0 {
			s.rejected = append(s.rejected, rejected...)
			return
		}
		// One key can make another safe, as a higher maximum does a higher minimum.
		proposals = nil
		for _, r := range rejected {
			proposals = append(proposals, r.proposal)
		}
	}
}

func (s *search) consider(ctx context.Context, p proposal) (r rejection, isHarmful bool) {
	if len(without(p.aims, s.best.met)) == 0 {
		return r, false
	}
	t := s.try(ctx, s.best.with(p.change...))
	if restated := s.restate(t); len(restated) > 0 {
		t = s.try(ctx, t.with(restated...))
	}
	if t.objects == nil {
		return rejection{p, t.harm}, p.isSure
	}
	gained := without(t.met, s.best.met)
	if len(gained) == 0 {
		return rejection{p, losesToFlag}, p.isSure && s.isSetByFlag(p.change[0].path)
	}
	if lost := without(s.best.met, t.met); t.harm == "" && len(lost) > 0 {
		t.harm = "would undo " + describe(s.best.objects, lost[0])
	}
	if t.harm != "" {
		p.aims = gained
		return rejection{p, t.harm}, true
	}
	s.best = t
	return r, false
}

// try renders the chart with a file, and sorts what that changes.
func (s *search) try(ctx context.Context, file change) *trial {
	t := &trial{change: file}
	t.release, t.objects = s.objectsOf(ctx, s.path, file.file())
	if t.objects == nil {
		// Helm's message may quote the user's own values.
		t.harm = "would be refused by the chart's schema or its templates"
		return t
	}
	for _, f := range s.changed(ctx, s.before, t.objects) {
		now := t.objects.At(f)
		wanted, isWanted := s.wanted[f]
		switch {
		case isWanted && isSame(now, wanted):
			t.met = append(t.met, f)
		case now.IsSet():
			t.besides = append(t.besides, f)
		default:
			t.dropped = append(t.dropped, f)
		}
	}
	t.harm = s.harmOf(t)
	return t
}

func isSame(a, b manifest.Value) bool { return a.IsSet() == b.IsSet() && a.Text() == b.Text() }

// changed returns the fields in which two renders differ, but for those that differ between any two.
func (s *search) changed(ctx context.Context, a, b compare.Revision) []compare.Field {
	fields := compare.Fields(a, b)
	isNew := func(f compare.Field) bool {
		_, isWanted := s.wanted[f]
		_, isKnown := s.isRandom[f]
		return !isWanted && !isKnown
	}
	// Each new field takes a fresh render, since one that holds the time was the same a moment ago.
	if slices.ContainsFunc(fields, isNew) {
		for _, f := range fields {
			if isNew(f) {
				s.isRandom[f] = false
			}
		}
		if _, again := s.objectsOf(ctx, s.path); again != nil {
			for _, f := range compare.Fields(s.before, again) {
				s.isRandom[f] = true
			}
		}
	}
	return slices.DeleteFunc(fields, func(f compare.Field) bool { return s.isRandom[f] })
}

// restate returns the amounts that a file drops when one of its keys takes the place of a preset.
func (s *search) restate(t *trial) (amounts change) {
	for _, f := range t.dropped {
		if !f.IsAmount() {
			continue
		}
		for _, fed := range sortedFields(s.keys.fed) {
			k := s.keys.fed[fed]
			isReplaced := fed.Container() == f.Container() && t.sets(k.path)
			if isReplaced && k.block != nil {
				amounts = amounts.with(setting{child(k.block, f.Amount()...), s.before.At(f).Text()})
			}
		}
	}
	return amounts
}

// A purpose is what a render loses without one key of the file.
type purpose struct {
	key manifest.Path
	// sets has the repairs that it lacks, and keeps the fields that are no longer as they were.
	sets, keeps []compare.Field
}

// dropNeedlessKeys renders the best file without each of its keys, and returns what the remaining ones are for.
func (s *search) dropNeedlessKeys(ctx context.Context) []purpose {
	for {
		start := s.best
		var purposes []purpose
		for _, key := range start.change {
			rest := slices.DeleteFunc(slices.Clone(s.best.change), func(other setting) bool {
				return slices.Equal(other.path, key.path)
			})
			t := s.try(ctx, rest)
			p := purpose{key: key.path}
			if t.objects != nil {
				p.sets = without(s.best.met, t.met)
				p.keeps = without(slices.Concat(t.dropped, t.besides), slices.Concat(s.best.besides, p.sets))
			}
			if t.harm == "" && len(p.sets)+len(p.keeps) == 0 {
				s.best = t
			}
			purposes = append(purposes, p)
		}
		// A key may have been needed only for one that has gone since.
		if s.best == start {
			return purposes
		}
	}
}

// without returns the fields that are not among some others.
func without(fields, others []compare.Field) []compare.Field {
	return slices.DeleteFunc(slices.Clone(fields), func(f compare.Field) bool { return slices.Contains(others, f) })
}
