package adopt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Backup writes the records that the plan edits, as they are, to a new file
// that only the user can read. It is a v1 List for `kubectl replace`.
func (p *Plan) Backup(name string) error {
	var items []any
	for _, revision := range p.Revisions {
		original := revision.record.stored.DeepCopy()
		// With these the replacement would be refused as stale.
		original.SetResourceVersion("")
		original.SetUID("")
		original.SetManagedFields(nil)
		items = append(items, original.Object)
	}
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = errors.Join(writeJSON(f, map[string]any{"apiVersion": "v1", "kind": "List", "items": items}), f.Sync(), f.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot save the original records, so nothing was changed: %w", err)
	}
	return nil
}

// Apply carries the plan out. Each step is harmless alone.
func (p *Plan) Apply(ctx context.Context) error {
	c := p.cluster
	// The user may have taken a while to answer.
	current, err := c.records(ctx, p.Release)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(current, p.records, func(a, b *record) bool { return a.stored.GetResourceVersion() == b.stored.GetResourceVersion() }) {
		return fmt.Errorf("release %s has changed since the plan was made", p.Release)
	}
	for _, h := range p.Handovers {
		if err := c.handOver(ctx, h.Workload); err != nil {
			return err
		}
	}
	for _, revision := range p.Revisions {
		edited, err := revision.record.withManifest(revision.manifest)
		if err != nil {
			return err
		}
		if _, err := c.resource("v1", c.storage, c.Namespace).Update(ctx, edited, metav1.UpdateOptions{}); err != nil {
			return c.explain(fmt.Sprintf("update %s %s", c.storage, edited.GetName()), err)
		}
	}
	return nil
}
