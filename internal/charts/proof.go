package charts

import (
	"context"
	"slices"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/render"
	"github.com/hpafix/hpafix/internal/scaling"
)

// Values are those that the chart itself, with its schema, has been seen to render as they say.
type Values struct {
	// Outcome is the post-renderer's on that render, so its repairs are those that no value makes.
	*engine.Outcome

	values values
	render render.Release
	// fixed and besides describe the fields that change, and keys those that lack an amount.
	fixed, besides, keys []string
	// count is not set by the file, since plain Helm would reset a running workload to one pod.
	count countChange
	// adopt has the arguments of the command that prevents that.
	adopt []string
}

// prove returns the most changes that it can show to do no harm, or nil.
func (s *search) prove(ctx context.Context, changes []change) (best *Values) {
	if len(changes) == 0 {
		return nil
	}
	best = s.proveAll(ctx, changes)
	if best != nil || len(changes) == 1 {
		return best
	}
	var sound []change
	for _, c := range changes {
		if m := s.proveAll(ctx, append(slices.Clone(sound), c)); m != nil {
			best, sound = m, append(sound, c)
		}
	}
	return best
}

// proveAll returns nil if the changes fail, fix nothing, drop a field, or make a pod or an autoscaler invalid.
func (s *search) proveAll(ctx context.Context, changes []change) *Values {
	m := &Values{values: slices.Concat(changes...).values()}
	dropped, ok := s.verify(ctx, m)
	if ok && len(dropped) > 0 && s.restate(m.values, dropped) {
		dropped, ok = s.verify(ctx, m)
	}
	for objection := range objectionsTo(m.render.File) {
		ok = ok && s.objections[objection]
	}
	if !ok || len(dropped) > 0 || len(m.fixed) == 0 {
		return nil
	}
	outcome, err := m.render.Repair(s.engine, s.info)
	// Helm 3 may keep a subchart's default that a null is to remove, and so render half of a repair.
	if err != nil || refusals(outcome) > s.refusals {
		return nil
	}
	m.Outcome = outcome
	return m
}

func refusals(outcome *engine.Outcome) (count int) {
	for _, f := range outcome.Findings {
		if f.Refusal != finding.Accepted {
			count++
		}
	}
	return count
}

// verify renders with some values, and fills in what they change.
func (s *search) verify(ctx context.Context, m *Values) (dropped []compare.Field, ok bool) {
	release, after := s.try(ctx, s.path, m.values)
	if after == nil {
		return nil, false
	}
	m.render, m.fixed, m.besides = release, nil, nil
	for _, f := range compare.Fields(s.before, after) {
		now, wanted := after.At(f), s.repaired.At(f)
		switch isSet, isWanted := now.IsSet(), now.Text() == wanted.Text() && now.IsSet() == wanted.IsSet(); {
		case isWanted && isSet:
			m.fixed = append(m.fixed, describe(after, f))
		case isWanted: // which the post-renderer removes too
		case !f.IsAmount() && s.isRandom(ctx, f):
		case isSet:
			m.besides = append(m.besides, describe(after, f))
		default:
			dropped = append(dropped, f)
		}
	}
	m.besides = slices.Compact(m.besides)
	return dropped, true
}

// isRandom costs a render the first time.
func (s *search) isRandom(ctx context.Context, f compare.Field) bool {
	if s.random == nil {
		s.random = map[compare.Field]bool{}
		if _, again := s.try(ctx, s.path, nil); again != nil {
			for _, other := range compare.Fields(s.before, again) {
				s.random[other] = true
			}
		}
	}
	return s.random[f]
}

// restate adds the amounts that a key drops when it replaces a preset. It is false if any other field is dropped.
func (s *search) restate(v values, dropped []compare.Field) bool {
	for _, f := range dropped {
		var block manifest.Path
		for fed, k := range s.fed {
			if f.IsAmount() && fed.Container() == f.Container() && v.at(k.path) != nil {
				block = k.block
			}
		}
		if block == nil {
			return false
		}
		v.set(child(block, f.Amount()...), s.before.At(f).Text())
	}
	return true
}

// objectionsTo returns the workloads whose pods would be refused, as for a request above its limit.
func objectionsTo(file engine.File) map[string]bool {
	objections := map[string]bool{}
	release, err := engine.ReadRelease(file, "")
	if err != nil {
		return objections
	}
	for _, w := range release.Workloads {
		for _, name := range []string{scaling.CPU, scaling.Memory} {
			if w.Template != nil && w.Resources(name).Objection() != "" {
				objections[w.Source()+" "+name] = true
			}
		}
	}
	return objections
}
