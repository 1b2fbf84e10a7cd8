// Package adopt readies a running Helm release for losing its replicas.
//
// Dropping the field would reset a workload to one pod, for two reasons. A
// client-side upgrade deletes what the last stored manifest had, so the field
// is taken out of Helm's records. A server-side upgrade deletes what Helm alone
// owns, so the live field is given a second owner. Before the field comes back,
// both edits are undone, or a rollback would delete it.
//
// Package apply decides on those edits. This one reads a release for it, puts
// its decisions into words, and writes them.
package adopt

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/remembered"
)

// A History is a Helm release's records, as they were when it was opened.
type History struct {
	Name string
	// Base is the revision that Helm will compare with. For an upgrade that is the deployed
	// one, even if a newer one failed.
	Base *cluster.Record

	Cluster *cluster.Cluster
	records []*cluster.Record
}

// EmptyHistory returns a history without records, for workloads that have no revision that Helm would compare them
// with. Its Base is nil.
func EmptyHistory(c *cluster.Cluster, name string) *History { return &History{Name: name, Cluster: c} }

func (h *History) String() string {
	if h.Name == "" {
		return fmt.Sprintf("Namespace %s at %s", h.Cluster.Namespace, h.Cluster.Server)
	}
	return fmt.Sprintf("Release %s in namespace %s at %s", h.Name, h.Cluster.Namespace, h.Cluster.Server)
}

// Records returns the revisions, oldest first.
func (h *History) Records() []*cluster.Record { return h.records }

// Newest returns the last revision, or nil.
func (h *History) Newest() *cluster.Record {
	if len(h.records) == 0 {
		return nil
	}
	return h.records[len(h.records)-1]
}

// OnlyBaseAndLastSuccess returns the history with only the revisions that an upgrade uses: the base, and the one that
// Helm would roll back to. It is for a caller that edits no record.
func (h *History) OnlyBaseAndLastSuccess() *History {
	short := *h
	lastSuccess := h.lastSuccess()
	short.records = slices.DeleteFunc(slices.Clone(h.records), func(r *cluster.Record) bool {
		return r != h.Base && r.Revision != lastSuccess
	})
	return &short
}

// lastSuccess returns the number of the revision that Helm rolls back to after a failure, or 0.
func (h *History) lastSuccess() int {
	for _, record := range slices.Backward(h.records) {
		if record.Status == "deployed" || record.Status == "superseded" {
			return record.Revision
		}
	}
	return 0
}

// Revision returns the record with the given revision number, or nil.
func (h *History) Revision(number int) *cluster.Record {
	if i := slices.IndexFunc(h.records, func(r *cluster.Record) bool { return r.Revision == number }); i >= 0 {
		return h.records[i]
	}
	return nil
}

// HasSameNewestRevision reports whether two readings of a release have the same newest revision.
func (h *History) HasSameNewestRevision(other *History) bool {
	return h.newestNumber() == other.newestNumber()
}

// newestNumber returns the number of the last revision, or 0.
func (h *History) newestNumber() int {
	if newest := h.Newest(); newest != nil {
		return newest.Revision
	}
	return 0
}

// OpenForRollback reads a release's records, in whatever state. A rollback is compared with the newest one.
func OpenForRollback(ctx context.Context, c *cluster.Cluster, name string) (*History, error) {
	records, err := c.Records(ctx, name)
	if err != nil {
		return nil, err
	}
	h := &History{Name: name, Base: records[len(records)-1], Cluster: c, records: records}
	// Only a damaged base is an error. Damage to an older record merely rules out a rollback to that revision.
	return h, h.Base.Damage
}

// Open reads a release's records for an upgrade. It fails if Helm is working on the release, or has uninstalled it.
func Open(ctx context.Context, c *cluster.Cluster, name string) (*History, error) {
	h, err := OpenForRollback(ctx, c, name)
	if err != nil {
		return nil, err
	}
	last := h.Newest()
	switch {
	case strings.HasPrefix(last.Status, "pending-") || last.Status == "uninstalling":
		return nil, fmt.Errorf("release %s has an operation pending: %s is %s; let it finish, or roll it back", name,
			last, last.Status)
	case last.Status == "uninstalled":
		return nil, fmt.Errorf("release %s is uninstalled, so its workloads are %w", name, cluster.ErrNotFound)
	}
	h.Base = remembered.Current(h.records)
	return h, h.Base.Damage
}
