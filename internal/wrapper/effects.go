package wrapper

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/remembered"
	"github.com/hpafix/hpafix/internal/report"
	"github.com/hpafix/hpafix/internal/scaling"
)

// twin returns a release's own object with the ID of another, or nil.
func twin(release *scaling.Release, o *scaling.Object) *scaling.Object {
	if release == nil || o == nil {
		return nil
	}
	if found := release.Find(o.Kind, o.Namespace, o.Name); found != nil && !found.Outside {
		return found
	}
	return nil
}

// holds reports whether a release has every field that a finding's repair has set in another.
func holds(release, repaired *scaling.Release, f *finding.Finding) bool {
	return !slices.ContainsFunc(f.Remedy.Edits, func(e manifest.Edit) bool {
		path, other := e.Path, twin(release, repaired.Object(e.Object))
		// A metric has no name, and a later repair may have moved it.
		if i := slices.Index(path, "metrics"); i >= 0 {
			path = path[:i+1]
		}
		return other == nil || !reflect.DeepEqual(other.Get(path...).Any(), e.Object.Get(path...).Any())
	})
}

// News returns the findings to show in full, and a sentence on the repairs that the deployed revision has too, or "".
func (c *Change) News() (news []*finding.Finding, routine string) {
	var rules []string
	for _, f := range c.Outcome.Findings {
		if f.Fixed && holds(c.deployed, c.Outcome.Release, f) {
			rules = append(rules, f.Rule)
		} else {
			news = append(news, f)
		}
	}
	if len(rules) == 0 {
		return news, ""
	}
	repairs := "repairs"
	if len(rules) == 1 {
		repairs = "repair"
	}
	return news, fmt.Sprintf("made %d %s as in %s: %s.", len(rules), repairs, c.history.Base,
		strings.Join(slices.Compact(slices.Sorted(slices.Values(rules))), ", "))
}

// Effects says in sentences what the apply does to running pods. It follows Plan.
func (c *Change) Effects() (sentences []string) {
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	for _, w := range c.Outcome.Release.Workloads {
		before := c.deployed.Workload(w.ID())
		if before == nil || w.Outside || w.IsHook() || !w.LongRunning() ||
			reflect.DeepEqual(before.Pod().Any(), w.Pod().Any()) {
			continue
		}
		if w.Get("spec", "updateStrategy", "type").Str() == "OnDelete" {
			say("%s gets a new pod template, and keeps its pods until you delete them.", w)
		} else {
			say("%s will roll: its pod template changes, so every pod is replaced.", w)
		}
	}
	for _, r := range c.planned {
		if r.live == nil {
			continue
		}
		if c.deployed.Workload(r.workload.ID()) == nil {
			say("%s is running and in no record, so its pods are replaced if their template differs.", r.workload)
		}
		if stated, ok := r.workload.Replicas().Int(); ok && stated != r.live.Count {
			say("%s goes from %d to %d pods.", r.workload, r.live.Count, stated)
		}
	}
	if c.deployed == nil {
		return sentences
	}
	for _, w := range c.deployed.Workloads {
		isKept := w.Annotation("helm.sh/resource-policy").Str() == "keep"
		if !w.Outside && w.LongRunning() && !isKept && c.Outcome.Release.Workload(w.ID()) == nil {
			say("%s is deleted, with its pods.", w)
		}
	}
	return sentences
}

// Diff compares the deployed manifest with the coming one. It is empty if nothing changes.
func (c *Change) Diff() ([]byte, error) {
	var sides [2][]*manifest.Object
	var stored []byte
	if c.history.Base != nil {
		stored = []byte(c.history.Base.Manifest)
	}
	for i, text := range [][]byte{stored, c.Outcome.Manifests()} {
		stream, err := manifest.Read([]string{"the deployed revision", "the render"}[i], text, manifest.AnyKind)
		if err != nil {
			return nil, err
		}
		sides[i] = slices.DeleteFunc(stream.Objects, func(o *manifest.Object) bool {
			return remembered.IsRecord(o) || o.Get("metadata", "annotations", "helm.sh/hook").IsSet()
		})
	}
	diff := report.DiffObjects(sides[0], sides[1], c.cluster.Namespace)
	for _, sentence := range c.Effects() {
		diff = fmt.Appendf(diff, "# %s\n", report.Printable(sentence))
	}
	return diff, nil
}
