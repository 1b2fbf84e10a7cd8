package adopt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/scaling"
)

// FreeName returns name, or if that file exists the first free one like
// name.2.json. An earlier backup may be the only copy of a record as it was.
func FreeName(name string) string {
	free, extension := name, filepath.Ext(name)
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
	_ = os.MkdirAll(filepath.Dir(name), 0o700) // if that fails, so does the next step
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
	if err == nil && !slices.EqualFunc(h.records, current, (*cluster.Record).Unchanged) {
		err = fmt.Errorf("release %s has changed since the plan was made", h.Name)
	}
	return err
}

// Apply carries the plan out. If it is interrupted, a new plan finishes the work.
func (p *Plan) Apply(ctx context.Context) error {
	if err := p.checkUnchanged(ctx); err != nil {
		return err
	}
	return p.write(ctx, p.Cluster)
}

// Try has the cluster check each write of the plan, and make none.
func (p *Plan) Try(ctx context.Context) error { return p.write(ctx, p.Cluster.DryRun()) }

func (p *Plan) write(ctx context.Context, to *cluster.Cluster) error {
	for _, handover := range p.Handovers {
		if err := to.HandOver(ctx, handover.Workload); err != nil {
			return err
		}
	}
	for _, id := range p.LastApplied {
		if err := to.RemoveFromLastApplied(ctx, id); err != nil {
			return err
		}
	}
	for _, revision := range p.Revisions {
		if err := to.ReplaceManifest(ctx, revision.Record, revision.edited); err != nil {
			return err
		}
	}
	for _, id := range p.Handbacks {
		if err := to.HandBack(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

// Describe says what the plan writes, a line for each step. backup is "" for none.
func (p *Plan) Describe(backup string) []string {
	var steps []string
	if len(p.Revisions) > 0 && backup != "" {
		steps = append(steps, "save the original records to "+backup)
	}
	for _, h := range p.Handovers {
		steps = append(steps, fmt.Sprintf("keep the current %d replicas of %s %s, as the field manager %s",
			h.Count, h.Workload.Kind, h.Workload.Name, scaling.HandoverManager))
	}
	for _, id := range p.LastApplied {
		steps = append(steps,
			fmt.Sprintf("remove spec.replicas of %s %s from its last applied manifest", id.Kind, id.Name))
	}
	for _, revision := range p.Revisions {
		steps = append(steps, revision.Steps...)
	}
	for _, id := range p.Handbacks {
		steps = append(steps,
			fmt.Sprintf("remove the field manager %s from %s %s", scaling.HandoverManager, id.Kind, id.Name))
	}
	if p.Flux != nil && len(p.Revisions) > 0 {
		steps = append(steps, "Flux then forgets the release's history, so its next upgrade cannot be rolled back")
	}
	for _, err := range p.Skipped {
		steps = append(steps, err.Error())
	}
	lines := []string{p.String() + ":"}
	for _, step := range steps {
		lines = append(lines, "  "+step)
	}
	return lines
}
