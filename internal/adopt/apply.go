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

// Apply carries the plan out. Each step is harmless alone.
func (p *Plan) Apply(ctx context.Context) error {
	h := p.History
	if err := h.checkUnchanged(ctx); err != nil {
		return err
	}
	for _, handover := range p.Handovers {
		if err := h.Cluster.HandOver(ctx, handover.Workload); err != nil {
			return err
		}
	}
	for _, revision := range p.Revisions {
		if err := h.Cluster.ReplaceManifest(ctx, revision.Record, revision.stripped); err != nil {
			return err
		}
	}
	return nil
}

// Describe says what the plan writes, a line for each step. backup is "" for none.
func (p *Plan) Describe(backup string) []string {
	lines := []string{p.String() + ":"}
	if len(p.Revisions) > 0 && backup != "" {
		lines = append(lines, "  save the original records to "+backup)
	}
	for _, h := range p.Handovers {
		lines = append(lines, fmt.Sprintf("  hand spec.replicas of %s %s (now %d) to the field manager %s",
			h.Workload.Kind, h.Workload.Name, h.Replicas, scaling.HandoverManager))
	}
	for _, revision := range p.Revisions {
		for _, w := range revision.Workloads {
			lines = append(lines, fmt.Sprintf("  remove spec.replicas of %s %s from %s (%s)", w.Kind, w.Name,
				revision.Record, revision.Status))
		}
		for _, count := range revision.Stranded {
			w := count.Workload
			scale := p.Cluster.Shell.Line("kubectl", "scale",
				strings.ToLower(strings.TrimSuffix(w.Kind+"."+w.Group, "."))+"/"+w.Name,
				"-n", w.Namespace, fmt.Sprint("--replicas=", count.Replicas))
			lines = append(lines,
				fmt.Sprintf("    no autoscaler works in that revision, so after a rollback to it run `%s`", scale))
		}
	}
	if p.Flux != nil && len(p.Revisions) > 0 {
		lines = append(lines, "  Flux then forgets the release's history, so its next upgrade cannot be rolled back")
	}
	for _, err := range p.Skipped {
		lines = append(lines, "  "+err.Error())
	}
	return lines
}
