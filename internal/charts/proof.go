package charts

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/report"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Mending is values that the chart itself, with its schema, has been seen to render as they say.
type Mending struct {
	// Outcome is the filter's on that render, so its repairs are those that no value makes.
	*engine.Outcome

	values values
	render []byte
	// mended and besides describe the fields that change, and keys those that lack an amount.
	mended, besides, keys []string
}

// prove returns the most changes that it can show to do no harm, or nil.
func (s *search) prove(ctx context.Context, changes []change) (best *Mending) {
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

// proveAll returns nil if the changes fail, mend nothing, drop a field, or make a pod or an autoscaler invalid.
func (s *search) proveAll(ctx context.Context, changes []change) *Mending {
	m := &Mending{values: values{}}
	for _, setting := range slices.Concat(changes...) {
		m.values.set(setting.path, setting.value)
	}
	dropped, ok := s.compare(ctx, m)
	if ok && len(dropped) > 0 && s.restate(m.values, dropped) {
		dropped, ok = s.compare(ctx, m)
	}
	for objection := range objectionsTo(m.render) {
		ok = ok && s.objections[objection]
	}
	if !ok || len(dropped) > 0 || len(m.mended) == 0 {
		return nil
	}
	// The filter's own sources have been asked already.
	outcome, err := s.repair(m.render, func([]string) ([]byte, error) { return nil, nil })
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

// compare renders with a mending's values, and fills in what they change.
func (s *search) compare(ctx context.Context, m *Mending) (dropped []field, ok bool) {
	render, err := s.try(ctx, s.path, m.values)
	after, unreadable := readFields(render)
	if err != nil || unreadable != nil {
		return nil, false
	}
	m.render, m.mended, m.besides = render, nil, nil
	for _, f := range changed(s.before, after) {
		text, isSet := after.text[f]
		switch wanted, isWanted := s.repaired.text[f]; {
		case text == wanted && isSet == isWanted && isSet:
			m.mended = append(m.mended, after.describe(f))
		case text == wanted && isSet == isWanted: // which the filter removes too
		case !f.isAmount() && s.isRandom(ctx, f):
		case isSet:
			m.besides = append(m.besides, after.describe(f))
		default:
			dropped = append(dropped, f)
		}
	}
	m.besides = slices.Compact(m.besides)
	return dropped, true
}

// isRandom costs a render the first time.
func (s *search) isRandom(ctx context.Context, f field) bool {
	if s.random == nil {
		s.random = map[field]bool{}
		render, err := s.try(ctx, s.path, nil)
		if again, unreadable := readFields(render); err == nil && unreadable == nil {
			for _, other := range changed(s.before, again) {
				s.random[other] = true
			}
		}
	}
	return s.random[f]
}

// restate is for a key that takes the place of a preset or a fallback. It is false if any field is no such amount.
func (s *search) restate(v values, dropped []field) bool {
	for _, f := range dropped {
		var block manifest.Path
		for fed, k := range s.fed {
			if f.isAmount() && fed.beside(f.amount()) == f && v.at(k.path) != nil {
				block = k.block
			}
		}
		if block == nil {
			return false
		}
		v.set(child(block, f.amount()...), s.before.text[f])
	}
	return true
}

// objectionsTo returns the workloads whose pods would be refused, as for a request above its limit.
func objectionsTo(render []byte) map[string]bool {
	objections := map[string]bool{}
	release, err := engine.ReadRelease(engine.File{Content: render}, nil, "")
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

// File returns the values, under comments on what they do and do not do.
func (m *Mending) File(host finding.Host) []byte {
	var left []string
	for _, f := range m.Findings {
		if f.Fixed {
			left = append(left, fmt.Sprintf("[%s] %s", f.Rule, f.Fault(host)))
		}
	}
	var b bytes.Buffer
	for _, section := range []struct {
		heading string
		lines   []string
	}{
		{"Give this file to Helm after your own -f. It was rendered, and sets:", m.mended},
		{"It cannot help changing these too:", m.besides},
		{"No source has an amount for these. Set the key yourself, or pass --requests:", m.keys},
		{"No value was found for these, so they still need hpafix:", left},
	} {
		if len(section.lines) > 0 {
			b.WriteString("# " + section.heading + "\n")
		}
		for _, line := range section.lines {
			b.WriteString("#   " + report.Printable(line) + "\n")
		}
	}
	if b.Len() == 0 {
		b.WriteString("# There is nothing to repair.\n")
	}
	if len(m.values) == 0 {
		return append(b.Bytes(), "{}\n"...)
	}
	return append(b.Bytes(), manifest.Marshal(map[string]any(m.values))...)
}
