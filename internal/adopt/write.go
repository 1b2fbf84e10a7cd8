package adopt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/scaling"
)

// UnusedFileName returns a name for a backup that no file has yet: name itself, or else one with a number, such as
// backup.2.json. An earlier backup must not be overwritten, since it may be the only copy of an original record.
func UnusedFileName(name string) string {
	free := name
	extension := filepath.Ext(name)
	for n := 2; ; n++ {
		if _, err := os.Lstat(free); err != nil {
			return free
		}
		free = fmt.Sprintf("%s.%d%s", strings.TrimSuffix(name, extension), n, extension)
	}
}

// Backup writes the records that the plan edits, as they are, to a new file
// that only the user can read.
func (p *Plan) Backup(name string) error {
	if len(p.Revisions) == 0 {
		return nil
	}
	var records []*cluster.Record
	for _, revision := range p.Revisions {
		records = append(records, revision.Record)
	}
	_ = os.MkdirAll(filepath.Dir(name), 0o700) // If this fails, OpenFile fails too.
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = errors.Join(cluster.WriteRecords(f, records), f.Sync(), f.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot save the original records, so nothing was changed: %w", err)
	}
	return nil
}

// checkUnchanged fails if a record has changed, as it may while the user reads the plan.
func (h *History) checkUnchanged(ctx context.Context) error {
	if h.Base == nil {
		return nil
	}
	current, err := h.Cluster.Records(ctx, h.Name)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(h.records, current, (*cluster.Record).Unchanged) {
		return fmt.Errorf("release %s has changed since the plan was made", h.Name)
	}
	return nil
}

// Apply carries the plan out. If it is interrupted, a new plan finishes the work.
func (p *Plan) Apply(ctx context.Context) error {
	if p.Empty() {
		return nil
	}
	if err := p.checkUnchanged(ctx); err != nil {
		return err
	}
	return p.write(ctx, p.Cluster)
}

// DryRun sends each write of the plan to the API server as a dry run.
func (p *Plan) DryRun(ctx context.Context) error { return p.write(ctx, p.Cluster.DryRun()) }

func (p *Plan) write(ctx context.Context, to *cluster.Cluster) error {
	// The live workloads get Retain first. Once the records have it too, Helm no longer sees it as a change.
	for _, d := range p.Decisions {
		if err := d.writeBeforeRecords(ctx, to); err != nil {
			return err
		}
	}
	for _, id := range p.LastApplied {
		if err := to.RemoveFromLastApplied(ctx, id); err != nil {
			return err
		}
	}
	for _, revision := range p.Revisions {
		if err := to.ReplaceManifest(ctx, revision.Record, revision.newManifest); err != nil {
			return err
		}
	}
	// Field managers are removed last, because they protect the live count until the records state one.
	for _, d := range p.Decisions {
		if d.Edits.Disown == 0 {
			continue
		}
		if err := to.Disown(ctx, d.ID, d.disowns); err != nil {
			return err
		}
	}
	return nil
}

func (d Decision) writeBeforeRecords(ctx context.Context, to *cluster.Cluster) error {
	if d.Edits.Retain {
		if err := to.RetainClaims(ctx, d.ID); err != nil {
			return err
		}
	}
	if d.Edits.HandOver {
		return to.HandOver(ctx, d.ID)
	}
	return nil
}

// Describe says what the plan writes, a line for each step. backup is "" for none.
func (p *Plan) Describe(backup string) []string {
	lines := []string{p.String() + ":"}
	say := func(format string, args ...any) { lines = append(lines, "  "+fmt.Sprintf(format, args...)) }
	if len(p.Revisions) > 0 && backup != "" {
		say("save the original records to %s", backup)
	}
	for _, d := range p.Decisions {
		if d.Edits.Retain {
			say("set whenScaled: Retain on the running %s, since Helm would not see that change", d)
		}
		if d.Edits.HandOver {
			say("keep the current %d replicas of %s, as the field manager %s", d.Snapshot.Live.Replicas, d,
				scaling.HandoverManager)
		}
	}
	for _, id := range p.LastApplied {
		say("remove spec.replicas of %s %s from its last applied manifest", id.Kind, id.Name)
	}
	for _, revision := range p.Revisions {
		for _, step := range revision.Steps {
			say("%s", step)
		}
	}
	for _, d := range p.Decisions {
		for _, manager := range d.disownedManagers() {
			say("remove the field manager %s from spec.replicas of %s", manager, d)
		}
	}
	if p.Flux != nil && len(p.Revisions) > 0 {
		say("Flux then forgets the release's history, so its next upgrade cannot be rolled back")
	}
	for _, err := range p.Skipped {
		say("%v", err)
	}
	return lines
}

func (d Decision) disowns(m metav1.ManagedFieldsEntry) bool { return ownerOf(m)&d.Edits.Disown != 0 }

// disownedManagers names the field managers that the decision takes spec.replicas from.
func (d Decision) disownedManagers() (names []string) {
	if d.Edits.Disown == 0 {
		return nil
	}
	for _, m := range d.live.ReplicasOwners() {
		if d.disowns(m) {
			names = append(names, m.Manager)
		}
	}
	return names
}
