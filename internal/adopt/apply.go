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

// checkUnchanged is for a user who took a while to answer.
func (h *History) checkUnchanged(ctx context.Context) error {
	if h.Base == nil {
		return nil
	}
	current, err := h.cluster.Records(ctx, h.Name)
	if err == nil && !slices.EqualFunc(h.records, current, (*cluster.Record).Unchanged) {
		err = fmt.Errorf("release %s has changed since the plan was made", h.Name)
	}
	return err
}

// Apply carries the plan out. Each step is harmless alone.
func (p *Plan) Apply(ctx context.Context) error {
	h := p.history
	if err := h.checkUnchanged(ctx); err != nil {
		return err
	}
	for _, handover := range p.Handovers {
		if err := h.cluster.HandOver(ctx, handover.Workload); err != nil {
			return err
		}
	}
	for _, revision := range p.Revisions {
		if err := h.cluster.ReplaceManifest(ctx, revision.Record, revision.stripped); err != nil {
			return err
		}
	}
	return nil
}
