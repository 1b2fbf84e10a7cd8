// Package adopt readies a running Helm release for losing its replicas.
//
// Dropping the field would reset a workload to one pod, for two reasons. A
// client-side upgrade deletes what the last stored manifest had, so the field
// is taken out of Helm's records. A server-side upgrade deletes what Helm alone
// owns, so the live field is given a second owner.
package adopt

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/cluster"
)

// A History is a Helm release's records, as they were when it was opened.
type History struct {
	Name string
	// Base is the revision that Helm will compare an upgrade with: the deployed
	// one, even if a newer one failed.
	Base *cluster.Record

	cluster *cluster.Cluster
	records []*cluster.Record
}

// Unrecorded stands for workloads that run with no revision that Helm would compare them with. Its Base is nil.
func Unrecorded(c *cluster.Cluster) *History { return &History{cluster: c} }

// EndsAs reports whether two readings of a release have the same newest revision.
func (h *History) EndsAs(other *History) bool { return h.newest() == other.newest() }

func (h *History) newest() int {
	if len(h.records) == 0 {
		return 0
	}
	return h.records[len(h.records)-1].Revision
}

// Open reads a release's records. It refuses one that Helm is working on.
func Open(ctx context.Context, c *cluster.Cluster, name string) (*History, error) {
	records, err := c.Records(ctx, name)
	if err != nil {
		return nil, err
	}
	last := records[len(records)-1]
	switch {
	case strings.HasPrefix(last.Status, "pending-") || last.Status == "uninstalling":
		return nil, fmt.Errorf("release %s has an operation pending: %s is %s; let it finish, or roll it back", name,
			last, last.Status)
	case last.Status == "uninstalled":
		return nil, fmt.Errorf("release %s is uninstalled, so its workloads are %w", name, cluster.ErrNotFound)
	}
	h := &History{Name: name, Base: last, cluster: c, records: records}
	for _, record := range slices.Backward(records) {
		if record.Status == "deployed" {
			h.Base = record
			break
		}
	}
	// An old record that is damaged only cannot be rolled back to.
	return h, cmp.Or(h.Base.Damage, last.Damage)
}
