package charts

import (
	"context"
	"slices"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A gap is a request that an autoscaler needs, and that a container lacks or states as 0.
type gap struct {
	container scaling.Container
	resource  string
}

func gapsIn(release *scaling.Release) (gaps []gap) {
	for _, a := range release.Autoscalers {
		w := a.Target().Workload
		if w == nil || w.Template == nil {
			continue
		}
		for _, m := range a.Metrics() {
			for _, c := range containersLacking(w, m) {
				gaps = append(gaps, gap{c, m.Name})
			}
		}
	}
	return gaps
}

func containersLacking(w *scaling.Workload, m scaling.Metric) []scaling.Container {
	if !m.NeedsRequest() {
		return nil
	}
	resources := w.Resources(m.Name)
	if total, _ := resources.Total(scaling.Requests, m.Container); total.IsZero() {
		return w.Counted(m.Container)
	}
	if w.LacksRequest(m) {
		return resources.Gaps(m.Container)
	}
	return nil
}

// fieldIn returns the request's field in another render of the same chart.
func (g gap) fieldIn(r compare.Revision) compare.Field {
	f := compare.Field{Object: keyIn(r, g.container.Object())}
	list := g.container.Parent().Path()
	return f.Child(child(list, g.container.Name, "resources", string(scaling.Requests), g.resource)...)
}

// fillZeroRequests returns the repaired objects, with an amount for each request of 0 that stops an autoscaler. The
// post-renderer keeps an explicit 0, but a values file may replace it.
func (s *search) fillZeroRequests(outcome *engine.Outcome) (compare.Revision, error) {
	zeros := map[compare.Field]manifest.Value{}
	var removals []manifest.Edit
	for _, g := range gapsIn(outcome.Release) {
		if request := g.container.Stated(scaling.Requests, g.resource); request.IsSet() {
			zeros[g.fieldIn(s.before)] = request
			removals = append(removals, request.Parent().Parent().Set(map[string]any{}))
		}
	}
	if len(zeros) == 0 {
		return compare.Read(outcome.Manifests(), compare.ByTemplate)
	}
	withGaps, err := outcome.ManifestsWith(removals...)
	if err != nil {
		return nil, err
	}
	rendered := engine.File{Name: "the render", Content: withGaps}
	filled, err := s.engine.WithoutAutoscalerOverlays().Repair(s.info, rendered)
	if err != nil {
		return nil, err
	}
	amounts, err := compare.Read(filled.Manifests(), compare.ByTemplate)
	if err != nil {
		return nil, err
	}
	var edits []manifest.Edit
	for f, zero := range zeros {
		if amount := amounts.At(f); amount.IsSet() {
			edits = append(edits, zero.Set(amount.Any()))
		}
	}
	repaired, err := outcome.ManifestsWith(edits...)
	if err != nil {
		return nil, err
	}
	return compare.Read(repaired, compare.ByTemplate)
}

// addRequestsForKeptMetrics adds the requests for the metrics that an overlay removes but no value can remove. Plain
// Helm still renders those metrics.
func (s *search) addRequestsForKeptMetrics(ctx context.Context) error {
	outcome, err := s.best.release.Repair(s.engine.WithoutAutoscalerOverlays(), s.info)
	if err != nil {
		return err
	}
	repaired, err := s.fillZeroRequests(outcome)
	if err != nil {
		return err
	}
	count := len(s.wanted)
	for _, f := range compare.Fields(s.best.objects, repaired) {
		if _, isWanted := s.wanted[f]; f.IsAmount() && !isWanted {
			s.wanted[f] = repaired.At(f)
		}
	}
	if len(s.wanted) > count {
		s.proposeAmounts(ctx)
	}
	return nil
}

// proposeAmounts tries all keys at once, which nearly always works, and then each key alone.
func (s *search) proposeAmounts(ctx context.Context) {
	sought := slices.DeleteFunc(sortedFields(s.wanted), func(f compare.Field) bool {
		return !f.IsAmount() || !s.wanted[f].IsSet()
	})
	s.keys.find(ctx, sought)
	var alone, withOthers []proposal
	for _, f := range sought {
		k, hasKey := s.keys.keyOf[f]
		if !hasKey {
			continue
		}
		p := proposal{
			change:          change{{k.path, s.wanted[f].Text()}},
			targetFields:    []compare.Field{f},
			reportIfRefused: true,
		}
		for _, path := range k.switches(s.merged) {
			p.change = p.with(setting{path, true})
		}
		alone = append(alone, p)
		withOthers = append(withOthers, s.withOtherRequests(p, k))
	}
	s.consider(ctx, joinProposals(alone))
	s.propose(ctx, distinctProposals(alone))
	for _, p := range withOthers {
		s.consider(ctx, p)
	}
}

// withOtherRequests adds the rest of --requests to a proposal, since a schema may require memory along with cpu.
func (s *search) withOtherRequests(p proposal, k amountKey) proposal {
	for _, resource := range []string{scaling.CPU, scaling.Memory} {
		path := child(k.block, string(scaling.Requests), resource)
		amount := s.engine.LastResortRequest(resource)
		isFree := !p.sets(path) && s.merged.at(path) == nil
		isGiven := k.block != nil && amount != ""
		if isFree && isGiven {
			p.change = p.with(setting{path, amount})
		}
	}
	return p
}

func joinProposals(proposals []proposal) (all proposal) {
	for _, p := range proposals {
		all.change = all.with(p.change...)
		all.targetFields = append(all.targetFields, p.targetFields...)
	}
	return all
}
