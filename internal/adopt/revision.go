package adopt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/apply"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/manifest"
)

// An EditedRevision is a Helm record, with the manifest that is to replace its own.
type EditedRevision struct {
	*cluster.Record
	// Steps has a line for each change.
	Steps []string

	newManifest []byte
}

// editRecords turns the decisions into new manifests for Helm's records.
func (p *Plan) editRecords(revisions []*revision) error {
	var base []EditedRevision
	for _, stored := range revisions {
		edited, err := p.editRecord(stored)
		switch {
		case err != nil && p.dependsOn(stored.Record):
			return err
		case err != nil:
			p.Skipped = append(p.Skipped, skippedRecordError(stored.Record, err))
		case edited == nil:
			continue
		case stored.Record == p.Base:
			base = append(base, *edited)
		default:
			p.Revisions = append(p.Revisions, *edited)
		}
	}
	p.Revisions = append(p.Revisions, base...)
	return nil
}

// dependsOn reports whether Helm is about to use a record. The plan holds only if the edit of such a record succeeds.
func (p *Plan) dependsOn(record *cluster.Record) bool {
	isRolledBackTo := func(d Decision) bool { return d.Snapshot.RollbackTo == record.Revision }
	return record == p.Base || slices.ContainsFunc(p.Decisions, isRolledBackTo)
}

func skippedRecordError(record *cluster.Record, err error) error {
	return fmt.Errorf("%s is left as it is, so do not roll back to it: %w", record, err)
}

// editRecord makes the edits of all decisions in one revision. It returns nil if no decision changes that revision.
func (p *Plan) editRecord(stored *revision) (*EditedRevision, error) {
	result := &EditedRevision{Record: stored.Record}
	allNotes, _ := cutNotes(stored.Manifest)
	var edits []manifest.Edit
	for _, d := range p.Decisions {
		i := slices.IndexFunc(d.Edits.Revisions, func(r apply.Revision) bool { return r.Number == stored.Revision })
		if i < 0 {
			continue
		}
		before := stored.manifests[d.ID]
		after := d.Edits.Revisions[i].Manifest
		edits = append(edits, fieldEdits(before, after)...)
		allNotes = allNotes.withEditsOf(after, before.Workload)
		result.Steps = append(result.Steps, p.describeEdit(stored.Record, d, before, after)...)
	}
	if len(result.Steps) == 0 {
		return nil, nil
	}
	text, err := stored.inspected.ManifestsWith(edits...)
	if err != nil {
		return nil, err
	}
	_, objects := cutNotes(string(text))
	result.newManifest = []byte(strings.Join(allNotes, "") + objects)
	return result, nil
}

func fieldEdits(before Manifest, after apply.Manifest) (edits []manifest.Edit) {
	field := before.Workload.Replicas()
	switch {
	case after.Replicas == before.Replicas: // The field stays as it is.
	case after.Replicas.IsStated:
		edits = append(edits, field.Set(after.Replicas.Count))
	default:
		edits = append(edits, field.Delete())
	}
	if after.WhenScaled != before.WhenScaled {
		edits = append(edits, before.Workload.WhenScaled().Set(string(after.WhenScaled)))
	}
	return edits
}

// describeEdit says how a workload's manifest changes in a record. It must return at least one line, because
// editRecord drops an edit that has none.
func (p *Plan) describeEdit(
	record *cluster.Record, d Decision, before Manifest, after apply.Manifest,
) (steps []string) {
	say := func(format string, args ...any) { steps = append(steps, fmt.Sprintf(format, args...)) }
	switch {
	case after.Replicas.IsStated:
		say("set replicas: %d on %s in %s (%s)", after.Replicas.Count, d, record, record.Status)
	case !before.Replicas.IsAbsent():
		say("remove spec.replicas of %s from %s (%s)", d, record, record.Status)
		if !after.Autoscaler.Works && after.Removed > max(after.Autoscaler.Min, 1) {
			rollback := p.Cluster.Shell.Hpafix("rollback", p.Name, fmt.Sprint(record.Revision),
				"-n", p.Cluster.Namespace)
			say("  no autoscaler works in that revision; `%s` brings its %d pods back", rollback, after.Removed)
		}
	case after.Removed != before.Removed:
		say("note the chart's replicas of %s in %s (%s)", d, record, record.Status)
	}
	if after.WhenScaled != before.WhenScaled {
		say("set whenScaled: Retain on %s in %s, so that a rollback deletes no volume", d, record)
	}
	return steps
}
