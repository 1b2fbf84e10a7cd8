package adopt

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/report"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Revision is a stored one, with the manifest that it is to get.
type Revision struct {
	*cluster.Record
	// Steps says what changes, a line each.
	Steps []string

	dropped []resid.ResId
	edited  []byte
}

// edit plans the edits of one record, and returns the workloads that lose replicas in it.
func (p *Plan) edit(rules Rules, record *cluster.Record, next Next) ([]resid.ResId, error) {
	stored, err := rules.Inspect(record)
	if err != nil {
		return nil, err
	}
	r, index := Revision{Record: record}, stored.Release.Index()
	step := func(format string, args ...any) { r.Steps = append(r.Steps, fmt.Sprintf(format, args...)) }
	// The autoscaler may find its workload only once it is repaired.
	repaired := sync.OnceValues(func() (*engine.Outcome, error) { return rules.Repair(record) })
	var edits []manifest.Edit
	var notes []byte
	for _, w := range stored.Release.Workloads {
		count, isSet := next.Sets[w.ID()]
		if w.Outside || !isSet && !next.Drops[w.ID()] {
			continue
		}
		switch field := w.Replicas(); {
		case !field.Exists() && isSet:
			count = max(count, index.AutoscalersMinimum(w))
			if own, err := strconv.ParseInt(Original(record, w, field), 10, 32); err == nil && !index.CanScale(w) {
				count = max(count, own)
			}
			edits = append(edits, field.Set(count))
			step("set replicas: %d on %s in %s (%s)", count, w, record, record.Status)
		case !field.Exists():
		// Without the field, a parked workload would stay at 0 when the upgrade means to start it.
		case isSet || w.Parked():
			continue
		default:
			outcome, err := repaired()
			if err != nil {
				return nil, err
			}
			if record != p.Base && !isAutoscaled(outcome, w.ID()) { // a rollback to it needs the number
				continue
			}
			edits, r.dropped = append(edits, field.Delete()), append(r.dropped, w.ID())
			notes = addNote(notes, record, w, field)
			step("remove spec.replicas of %s from %s (%s)", w, record, record.Status)
			if stated, _ := field.Int(); !index.CanScale(w) && stated > index.AutoscalersMinimum(w) {
				step("  no autoscaler works in that revision; `%s` brings its %d pods back", p.Cluster.Shell.Hpafix(
					"rollback", p.Name, fmt.Sprint(record.Revision), "-n", p.Cluster.Namespace),
					stated)
			}
		}
		// A rollback to a revision without replicas may pass through one pod, which would delete the others' volumes.
		if w.DeletesVolumes() && p.Flux == nil {
			edits, notes = append(edits, w.WhenScaled().Set("Retain")), addNote(notes, record, w, w.WhenScaled())
			step("set whenScaled: Retain on %s in %s, so that a rollback deletes no volume", w, record)
		}
	}
	if len(edits) == 0 {
		return nil, nil
	}
	text, err := stored.ManifestsWith(edits...)
	if err != nil {
		return nil, err
	}
	r.edited = slices.Concat(notes, text)
	p.Revisions = append(p.Revisions, r)
	return r.dropped, nil
}

func isAutoscaled(outcome *engine.Outcome, id resid.ResId) bool {
	return slices.ContainsFunc(outcome.Release.Autoscalers, func(a *scaling.Autoscaler) bool {
		return a.Lasts() && a.TargetID() == id
	})
}

// A note is a comment at the top of a stored manifest, with what a field was before hpafix edited it. Users have
// notes stored, so their form must not change.
func noteOn(w *scaling.Workload, field manifest.Value) string {
	return report.Printable(fmt.Sprintf("# hpafix: %s %s/%s had %s: ", w.Kind, w.Namespace, w.Name, field.Key()))
}

// addNote leaves an earlier note on the field, which has the chart's own value.
func addNote(notes []byte, record *cluster.Record, w *scaling.Workload, field manifest.Value) []byte {
	if Original(record, w, field) != "" || !field.IsSet() {
		return notes
	}
	return append(notes, noteOn(w, field)+report.Printable(field.Text())+"\n"...)
}

// Original returns what a workload's field was before hpafix edited it in a record, or "".
func Original(record *cluster.Record, w *scaling.Workload, field manifest.Value) string {
	for line := range strings.Lines(record.Manifest) {
		if value, isNote := strings.CutPrefix(line, noteOn(w, field)); isNote {
			return strings.TrimSpace(value)
		}
		if !strings.HasPrefix(line, "# hpafix: ") {
			break
		}
	}
	return ""
}
