package upgrade

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/remembered"
	"github.com/hpafix/hpafix/internal/report"
	"github.com/hpafix/hpafix/internal/scaling"
)

func (p *Plan) key() compare.Key { return compare.ByName(p.Cluster.Namespace) }

func (p *Plan) revision(outcome *engine.Outcome) compare.Revision {
	return compare.Of(outcome.Objects(), p.key())
}

// News returns the findings to show in full, and a sentence on the repairs that the deployed revision has too.
func (p *Plan) News() (news []*finding.Finding, routine []string) {
	var rules []string
	deployed := p.revision(p.deployed)
	isNew := func(e manifest.Edit) bool {
		path, before := e.Path, deployed[p.key()(e.Object)]
		// A metric has no name, and a later repair may have moved it.
		if i := slices.Index(path, "metrics"); i >= 0 {
			path = path[:i+1]
		}
		return before == nil || !compare.Same(before.Get(path...), e.Object.Get(path...))
	}
	for _, f := range p.Outcome.Findings {
		if f.Fixed && !slices.ContainsFunc(f.Fix.Edits, isNew) {
			rules = append(rules, f.Rule)
		} else {
			news = append(news, f)
		}
	}
	if len(rules) == 0 {
		return news, nil
	}
	repairs := "repairs"
	if len(rules) == 1 {
		repairs = "repair"
	}
	return news, []string{fmt.Sprintf("made %d %s as in %s: %s.", len(rules), repairs, p.history.Base,
		strings.Join(slices.Compact(slices.Sorted(slices.Values(rules))), ", "))}
}

// Effects says in sentences what the apply does to running pods. It follows Check.
func (p *Plan) Effects() (sentences []string) {
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	for _, w := range p.Outcome.Release.Workloads {
		before := p.deployed.Release.Workload(w.ID())
		if before == nil || !w.IsUpgraded() || compare.Same(before.Pod(), w.Pod()) {
			continue
		}
		if w.Get("spec", "updateStrategy", "type").Str() == "OnDelete" {
			say("%s gets a new pod template, and keeps its pods until you delete them.", w)
		} else {
			say("%s will roll: its pod template changes, so every pod is replaced.", w)
		}
	}
	for _, r := range p.planned {
		if r.live == nil {
			continue
		}
		if p.deployed.Release.Workload(r.workload.ID()) == nil {
			say("%s is running and in no record, so its pods are replaced if their template differs.", r.workload)
		}
		if stated, ok := r.workload.Replicas().Int(); ok && stated != r.live.Count {
			say("%s goes from %d to %d pods.", r.workload, r.live.Count, stated)
		}
	}
	sentences = append(sentences, p.Surprises()...)
	if p.deployed.Release == nil {
		return sentences
	}
	for _, w := range p.deployed.Release.Workloads {
		isKept := w.Annotation("helm.sh/resource-policy").Str() == "keep"
		if w.IsUpgraded() && !isKept && p.Outcome.Release.Workload(w.ID()) == nil {
			say("%s is deleted, with its pods.", w)
		}
	}
	return sentences
}

// Surprises are the effects that the user is told of even when there is no plan to confirm.
func (p *Plan) Surprises() (sentences []string) {
	if p.deployed.Release == nil {
		return nil
	}
	deployed, coming := p.deployed.Release.Index(), p.Outcome.Release.Index()
	for _, d := range p.planned {
		w, before := d.workload, p.deployed.Release.Workload(d.workload.ID())
		if d.live == nil || before == nil {
			continue
		}
		if d.autoscaler != nil && d.live.Count > 0 && !haveSameBounds(deployed.Autoscalers(before), d.autoscaler) {
			if bounded := d.autoscaler.Controller().Bound(d.live.Count); bounded != d.live.Count {
				sentences = append(sentences,
					fmt.Sprintf("%s goes from %d to %d pods, because of the new bounds of %s.", w,
						d.live.Count, bounded, d.autoscaler))
			}
		}
		if wakes := coming.CanScale(w) && !deployed.CanScale(before); wakes && w.DeletesVolumes() {
			sentences = append(sentences,
				fmt.Sprintf("%s starts to work, and when it scales %s down, whenScaled: Delete "+
					"deletes the volumes of the pods that go.", coming.Autoscalers(w)[0], w))
		}
	}
	return sentences
}

func haveSameBounds(before []*scaling.Autoscaler, now *scaling.Autoscaler) bool {
	return len(before) > 0 && before[0].Controller().Min == now.Controller().Min &&
		before[0].Controller().Max == now.Controller().Max
}

// Diff compares the deployed manifest with the coming one. It is empty if nothing changes.
func (p *Plan) Diff() ([]byte, error) {
	// Retain in a stored revision is hpafix's edit, and never reached the cluster.
	var undo []manifest.Edit
	for _, coming := range p.Outcome.Release.Workloads {
		w := p.deployed.Release.Workload(coming.ID())
		if w != nil && adopt.Original(p.history.Base, w, w.WhenScaled()) != "" {
			undo = append(undo, w.WhenScaled().Set("Delete"))
		}
	}
	stored, err := p.deployed.ManifestsWith(undo...)
	if err != nil {
		return nil, err
	}
	var sides [2]compare.Revision
	for i, text := range [][]byte{stored, p.Outcome.Manifests()} {
		if sides[i], err = compare.Read(text, p.key()); err != nil {
			return nil, err
		}
		maps.DeleteFunc(sides[i], func(_ string, o *manifest.Object) bool {
			return remembered.IsRecord(o) || scaling.IsHook(o)
		})
	}
	diff := report.DiffObjects(sides[0], sides[1])
	for _, sentence := range p.Effects() {
		diff = fmt.Appendf(diff, "# %s\n", report.Printable(sentence))
	}
	return diff, nil
}
