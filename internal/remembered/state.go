package remembered

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hpafix/hpafix/internal/cluster"
)

// A State describes the options of a release: those in force, and those that an upgrade without hpafix left behind.
type State struct {
	Release, Namespace string
	// Revision and ChartVersion describe the current revision.
	Revision     int
	ChartVersion string
	// Options are the current revision's options. If they cannot be read, they are empty and Damage says why.
	Options *Record
	Damage  error
	// LeftBehind is nil unless an upgrade without hpafix has left options in an earlier revision.
	LeftBehind *Earlier
}

// Earlier are the options of an earlier revision.
type Earlier struct {
	Revision int
	// Options is nil if Helm has pruned that revision, or it is damaged.
	Options *Record
}

// Current returns a release's deployed revision, or the newest if none is deployed.
func Current(records []*cluster.Record) *cluster.Record {
	for _, r := range slices.Backward(records) {
		if r.Status == "deployed" {
			return r
		}
	}
	return records[len(records)-1]
}

// IsUninstalled reports whether a release's revisions are only the history that an uninstall has kept.
func IsUninstalled(records []*cluster.Record) bool {
	return records[len(records)-1].Status == "uninstalled"
}

// InRevision returns the options that a revision remembers.
func InRevision(r *cluster.Record) (*Record, error) {
	if r.Damage != nil {
		return nil, r.Damage
	}
	return In(r.String(), []byte(r.Manifest))
}

// States returns the state of each release that is installed in a namespace. The empty namespace means all of them.
func States(ctx context.Context, c *cluster.Cluster, namespace string) ([]State, error) {
	const readsAtOnce = 8
	releases, err := c.Releases(ctx, namespace)
	if err != nil {
		return nil, err
	}
	releases = slices.DeleteFunc(releases, IsUninstalled)
	states := make([]State, len(releases))
	reading, ctx := errgroup.WithContext(ctx)
	reading.SetLimit(readsAtOnce)
	for i, records := range releases {
		reading.Go(func() (err error) {
			states[i], err = StateOf(ctx, records)
			return err
		})
	}
	if err := reading.Wait(); err != nil {
		return nil, err
	}
	return states, nil
}

// StateOf returns the state of one release. It loads only the current revision, and those that its label leads to.
func StateOf(ctx context.Context, records []*cluster.Record) (State, error) {
	current, err := Current(records).Load(ctx)
	if err != nil {
		return State{}, err
	}
	s := State{
		Release: current.Release(), Namespace: current.StorageNamespace(),
		Revision: current.Revision, ChartVersion: current.ChartVersion,
	}
	s.Options, s.Damage = InRevision(current)
	if s.Damage != nil {
		s.Options = &Record{}
		return s, nil //nolint:nilerr // one release's damage must not hide the other releases
	}
	if s.Options.HasOptions() {
		return s, nil
	}
	earlier, err := followLabel(ctx, records, current)
	if err != nil || earlier == nil {
		return s, err
	}
	// If this revision has only kept requests, report earlier options, but not earlier kept requests.
	if s.Options.IsEmpty() || earlier.HasOptions() {
		s.LeftBehind = earlier
	}
	return s, nil
}

// HasOptions reports whether the revision can still be read, and has more than kept requests.
func (e *Earlier) HasOptions() bool { return e.Options != nil && e.Options.HasOptions() }
