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

// NewFindings returns the findings to show in full. It leaves out the repairs that the deployed revision already has,
// and counts them in one sentence.
func (c Change) NewFindings() (news []*finding.Finding, routine []string) {
	var rules []string
	deployed := c.revision(c.release.Deployed)
	isNew := func(e manifest.Edit) bool {
		before := deployed[c.key()(e.Object)]
		path := e.Path
		// Compare the whole list of metrics, because a later repair may have moved this one to another index.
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
	count := len(rules)
	slices.Sort(rules)
	names := strings.Join(slices.Compact(rules), ", ")
	return news, []string{fmt.Sprintf("made %d %s as in %s: %s.", count, repairs, c.release.Base, names)}
}

// Effects says in sentences what the apply does to running pods. plan is nil if the checks did not get that far.
func (c Change) Effects(plan *adopt.Plan) (sentences []string) {
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	deployed := c.release.Deployed.Release
	for _, w := range c.Outcome.Release.Workloads {
		before := deployed.Workload(w.ID())
		if before == nil || !w.IsUpgraded() {
			continue
		}
		switch {
		case compare.Same(before.Pod(), w.Pod()):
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

// Warnings returns the effects that are printed even when there is no plan to confirm. plan may be nil.
func (c Change) Warnings(plan *adopt.Plan) (sentences []string) {
	if plan != nil {
		sentences = slices.Concat(plan.Changes(), volumeWarnings(plan))
	}
	if c.release.Base == nil {
		return sentences
	}
	for _, w := range c.release.Deployed.Release.Workloads {
		isKept := w.Annotation(cluster.ResourcePolicy).Str() == cluster.ResourcePolicyKeep
		isGone := w.IsUpgraded() && c.Outcome.Release.Workload(w.ID()) == nil
		if isGone && !isKept {
			sentences = append(sentences, fmt.Sprintf("%s is deleted, with its pods.", w))
		}
	}
	return sentences
}

// volumeWarnings warns of each autoscaler that starts to work on a workload with whenScaled: Delete.
func volumeWarnings(plan *adopt.Plan) (sentences []string) {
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

// Effects adds the effects that only a rollback has, because it restores a revision without repairing it.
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
		stopsAutoscaling := d.Base.Autoscaler.Works && !d.Coming.Autoscaler.Works
		switch {
		case !stopsAutoscaling:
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
	// Where hpafix has edited the stored revision to whenScaled: Retain, the cluster still has Delete.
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
	deployed, err := c.readForDiff(stored)
	if err != nil {
		return nil, err
	}
	coming, err := c.readForDiff(c.Outcome.Manifests())
	if err != nil {
		return nil, err
	}
	diff := report.DiffObjects(deployed, coming)
	for _, sentence := range c.Effects(plan) {
		diff = fmt.Appendf(diff, "# %s\n", report.Printable(sentence))
	}
	return diff, nil
}

// readForDiff parses one side of the diff, without its hooks and the Secret of remembered options.
func (c Change) readForDiff(manifests []byte) (compare.Revision, error) {
	revision, err := compare.Read(manifests, c.key())
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(revision, func(_ string, o *manifest.Object) bool {
		return remembered.IsRecord(o) || scaling.IsHook(o)
	})
	return revision, nil
}
