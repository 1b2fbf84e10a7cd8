package charts

import (
	"cmp"
	"context"
	"slices"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

func (s *search) usesIn(sources ...string) (uses []guarded[use]) {
	for _, r := range s.readings {
		if slices.Contains(sources, r.source) {
			uses = append(uses, r.uses...)
		}
	}
	return uses
}

// withoutZeros returns the repaired manifests with an amount for each request of 0 that stops an autoscaler, and
// the fields for which no source has one. The post-renderer leaves a stated 0, which in the values is the user's to
// mend.
func (s *search) withoutZeros(outcome *engine.Outcome) (repaired []byte, lacking []compare.Field, err error) {
	zeros, gaps := map[compare.Field]manifest.Value{}, []manifest.Edit{}
	for _, a := range outcome.Release.Autoscalers {
		for _, m := range a.Metrics() {
			w := a.Target().Workload
			if _, isPercent := m.Percent(); w == nil || w.Template == nil || !m.Measured() || !isPercent {
				continue
			}
			total, _ := w.Resources(m.Name).Total(scaling.Requests, m.Container)
			for _, c := range w.Counted(m.Container) {
				if request := c.Stated(scaling.Requests, m.Name); request.IsSet() && total.IsZero() {
					zeros[s.requestField(w, c, m.Name)], gaps = request,
						append(gaps, request.Parent().Parent().Set(map[string]any{}))
				}
			}
		}
	}
	if len(zeros) == 0 {
		return outcome.Manifests(), nil, nil
	}
	withGaps, err := outcome.ManifestsWith(gaps...)
	if err != nil {
		return nil, nil, err
	}
	filled, err := s.engine.Repair(s.info, engine.File{Name: "the render", Content: withGaps})
	if err != nil {
		return nil, nil, err
	}
	amounts, err := compare.Read(filled.Manifests(), compare.ByTemplate)
	if err != nil {
		return nil, nil, err
	}
	var edits []manifest.Edit
	for f, zero := range zeros {
		if amount := amounts.At(f); amount.IsSet() {
			edits = append(edits, zero.Set(amount.Any()))
		} else {
			lacking = append(lacking, f)
		}
	}
	repaired, err = outcome.ManifestsWith(edits...)
	return repaired, lacking, err
}

// settingChanges finds the values for an autoscaler's other fields, by the key after which its template writes them.
func (s *search) settingChanges() (changes []change) {
	var all change
	for _, f := range s.wanted {
		o := s.before[f.Object]
		if o == nil || !scalerKind().MatchString(o.Kind()) {
			continue
		}
		if own, ok := s.settingFor(f, s.usesIn(o.Source())); ok && !all.sets(own.path) {
			all, changes = append(all, own), append(changes, change{own})
		}
	}
	return changes
}

// settingFor takes the innermost part of a field that one value gives whole.
func (s *search) settingFor(f compare.Field, uses []guarded[use]) (setting, bool) {
	for ; len(f.Steps()) > 1; f = f.Parent() {
		before := s.before.At(f)
		for _, u := range uses {
			now := s.merged.at(u.it.path)
			isSource := !before.IsSet() && !isTrue(now) || manifest.Inline(now) == manifest.Inline(before.Any())
			if u.it.key == f.Name() && isSource {
				return setting{u.it.path, s.repaired.At(f).Any()}, true
			}
		}
	}
	return setting{}, false
}

// A countChange has the values that remove replicas from some workloads, and change nothing else.
type countChange struct {
	values    values
	workloads []string
}

// withoutReplicas tries each value that a template's replicas comes from, or that its conditions rest on.
func (s *search) withoutReplicas(ctx context.Context, m *Values) (found countChange) {
	base, err := compare.Read(m.render.Content, compare.ByTemplate)
	found.values = values{}
	for _, f := range s.wanted {
		if err != nil || f.Steps().String() != "spec.replicas" || base[f.Object] == nil || s.repaired.At(f).IsSet() {
			continue
		}
		for _, candidate := range s.countCandidates(base[f.Object].Source()) {
			_, after := s.try(ctx, s.path, sizing.MergeValues(candidate.values(), m.values))
			isOther := func(other compare.Field) bool { return other != f && !s.isRandom(ctx, other) }
			if after != nil && !after.At(f).Exists() && !slices.ContainsFunc(compare.Fields(base, after), isOther) {
				found.values = sizing.MergeValues(found.values, candidate.values())
				found.workloads = append(found.workloads, nameOf(base[f.Object]))
				break
			}
		}
	}
	return found
}

func (s *search) countCandidates(source string) (candidates []change) {
	for _, u := range s.usesIn(source) {
		if u.it.key != "replicas" {
			continue
		}
		if len(u.skips) > 0 {
			candidates = append(candidates, u.skips[len(u.skips)-1])
		}
		candidates = append(candidates, change{{u.it.path, nil}})
	}
	return candidates
}

func (s *search) adoptArguments() []string {
	release := "RELEASE"
	if names := s.Command.Positional(); len(names) > 1 {
		release = names[0]
	}
	return []string{"adopt", release, "-n", cmp.Or(s.info.Namespace, "NAMESPACE")}
}

func (c change) values() values {
	v := values{}
	for _, s := range c {
		v.set(s.path, s.value)
	}
	return v
}
