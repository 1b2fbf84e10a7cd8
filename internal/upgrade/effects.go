package upgrade

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/remembered"
	"github.com/hpafix/hpafix/internal/report"
	"github.com/hpafix/hpafix/internal/scaling"
)

func (c Change) key() compare.Key { return compare.ByName(c.Cluster.Namespace) }

func (c Change) revision(outcome *engine.Outcome) compare.Revision {
	return compare.Of(outcome.Objects(), c.key())
}

// News returns the findings to show in full, and a sentence on the repairs that the deployed revision has too.
func (c Change) News() (news []*finding.Finding, routine []string) {
	var rules []string
	deployed := c.revision(c.release.Deployed)
	isNew := func(e manifest.Edit) bool {
		path, before := e.Path, deployed[c.key()(e.Object)]
		// A metric has no name, and a later repair may have moved it.
		if i := slices.Index(path, "metrics"); i >= 0 {
			path = path[:i+1]
		}
		return before == nil || !compare.Same(before.Get(path...), e.Object.Get(path...))
	}
	for _, f := range c.Outcome.Findings {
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
	return news, []string{fmt.Sprintf("made %d %s as in %s: %s.", len(rules), repairs, c.release.Base,
		strings.Join(slices.Compact(slices.Sorted(slices.Values(rules))), ", "))}
}

// Effects says in sentences what the apply does to running pods. plan is nil if the checks did not get that far.
func (c Change) Effects(plan *adopt.Plan) (sentences []string) {
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	deployed := c.release.Deployed.Release
	for _, w := range c.Outcome.Release.Workloads {
		before := deployed.Workload(w.ID())
		switch {
		case before == nil, !w.IsUpgraded(), compare.Same(before.Pod(), w.Pod()):
		case w.Get("spec", "updateStrategy", "type").Str() == "OnDelete":
			say("%s gets a new pod template, and keeps its pods until you delete them.", w)
		default:
			say("%s will roll: its pod template changes, so every pod is replaced.", w)
		}
	}
	if plan != nil {
		for _, d := range plan.Decisions {
			isUnrecorded := d.Coming.Exists && !d.Base.Exists
			if isUnrecorded && d.Snapshot.Live.Exists {
				say("%s is running and in no record, so its pods are replaced if their template differs.", d)
			}
		}
	}
	return append(sentences, c.Warnings(plan)...)
}

// Warnings are the effects that the user is told of even when there is no plan to confirm. plan may be nil.
func (c Change) Warnings(plan *adopt.Plan) (sentences []string) {
	if plan != nil {
		sentences = slices.Concat(plan.Changes(), wakingAutoscalers(plan))
	}
	if c.release.Base == nil {
		return sentences
	}
	for _, w := range c.release.Deployed.Release.Workloads {
		isKept := w.Annotation(cluster.ResourcePolicy).Str() == cluster.Keep
		isGone := w.IsUpgraded() && c.Outcome.Release.Workload(w.ID()) == nil
		if isGone && !isKept {
			sentences = append(sentences, fmt.Sprintf("%s is deleted, with its pods.", w))
		}
	}
	return sentences
}

// wakingAutoscalers warns of each autoscaler that starts to work on a workload which deletes volumes.
func wakingAutoscalers(plan *adopt.Plan) (sentences []string) {
	for _, d := range plan.Decisions {
		startsToWork := d.Coming.Autoscaler.Works && !d.Base.Autoscaler.Works
		deletesVolumes := d.Snapshot.Live.Exists && d.After.DeletesClaims
		if startsToWork && deletesVolumes {
			sentences = append(sentences, fmt.Sprintf("%s starts to work, and when it scales %s down, "+
				"whenScaled: Delete deletes the volumes of the pods that go.", d.Coming.Scaler, d))
		}
	}
	return sentences
}

// Effects adds what only a rollback does, since it brings its revision back unrepaired.
func (r *Rollback) Effects(plan *adopt.Plan) []string {
	sentences := r.Change.Effects(plan)
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	for _, d := range plan.Decisions {
		if !d.Coming.Exists {
			continue
		}
		if !d.Snapshot.Live.Exists {
			say("%s is created, with %s.", d, finding.Pods(d.After.Replicas))
		}
		if d.Snapshot.Live.DeletesClaims && !d.After.DeletesClaims {
			say("%s gets whenScaled: Retain, and keeps the volume claims of pods that go.", d)
		}
		switch {
		case !d.Base.Autoscaler.Works || d.Coming.Autoscaler.Works:
		case d.Coming.Scaler == nil:
			say("%s is deleted, so nothing will scale %s.", d.Base.Scaler, d)
		default:
			say("Autoscaling of %s will stop working: in %s, %s.", d, r.To, d.Coming.Defect)
		}
	}
	return sentences
}

// Diff compares the deployed manifest with the coming one. It is empty if nothing changes. plan may be nil.
func (c Change) Diff(plan *adopt.Plan) ([]byte, error) {
	// Retain in a stored revision is hpafix's edit, and never reached the cluster.
	var undo []manifest.Edit
	for _, coming := range c.Outcome.Release.Workloads {
		w := c.release.Deployed.Release.Workload(coming.ID())
		if w != nil && adopt.HadDelete(c.release.Base, w) {
			undo = append(undo, w.WhenScaled().Set("Delete"))
		}
	}
	stored, err := c.release.Deployed.ManifestsWith(undo...)
	if err != nil {
		return nil, err
	}
	var sides [2]compare.Revision
	for i, text := range [][]byte{stored, c.Outcome.Manifests()} {
		if sides[i], err = compare.Read(text, c.key()); err != nil {
			return nil, err
		}
		maps.DeleteFunc(sides[i], func(_ string, o *manifest.Object) bool {
			return remembered.IsRecord(o) || scaling.IsHook(o)
		})
	}
	diff := report.DiffObjects(sides[0], sides[1])
	for _, sentence := range c.Effects(plan) {
		diff = fmt.Appendf(diff, "# %s\n", report.Printable(sentence))
	}
	return diff, nil
}
