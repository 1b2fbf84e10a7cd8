package remembered

import (
	"context"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/hpafix/hpafix/internal/cluster"
)

// Label is on each of Helm's records that install or upgrade has made. Its value is the revision that holds the
// options, or NoOptions. Helm copies it to the next revision, so it outlives an upgrade that deletes the options.
const (
	Label     = "hpafix/options"
	NoOptions = "none"
)

// A State is what has become of a release's options.
type State struct {
	Release, Namespace string
	// Revision is the current one, and ChartVersion is that of its chart.
	Revision     int
	ChartVersion string
	// Options are those of that revision. They are empty beside Damage, which says why they cannot be read.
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

// Current returns the deployed one among a release's revisions, or without one the newest.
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

// InRevision is In for one of Helm's records.
func InRevision(r *cluster.Record) (*Record, error) {
	if r.Damage != nil {
		return nil, r.Damage
	}
	return In(r.String(), []byte(r.Manifest))
}

// States returns the state of each release that is installed in a namespace, or for "" in any.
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

// StateOf loads the current one of a release's revisions, and those that its label leads to.
func StateOf(ctx context.Context, records []*cluster.Record) (State, error) {
	current, err := Current(records).Load(ctx)
	if err != nil {
		return State{}, err
	}
	s := State{
		Release: current.Release(), Namespace: current.StoredIn(),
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
	// Kept requests take the place of earlier ones, but not of options.
	if s.Options.IsEmpty() || earlier.HasOptions() {
		s.LeftBehind = earlier
	}
	return s, nil
}

// HasOptions reports whether the revision can still be read, and has more than kept requests.
func (e *Earlier) HasOptions() bool { return e.Options != nil && e.Options.HasOptions() }

// followLabel returns the options that a revision's label stands for, or nil.
func followLabel(ctx context.Context, records []*cluster.Record, from *cluster.Record) (*Earlier, error) {
	label := from.Label(Label)
	number, err := strconv.Atoi(label)
	if err != nil {
		return nil, nil //nolint:nilerr // the label is missing, or says that there are no options
	}
	// Helm copies the label of a failed upgrade too. The options in force were those of the last success before it.
	if before := successBeforeFailure(records, number); before != nil && number < from.Revision {
		earlier, err := firstWithOptions(ctx, []*cluster.Record{before})
		if err != nil || earlier != nil {
			return earlier, err
		}
		return followLabel(ctx, records, before)
	}
	// The labelled revision comes first. If Helm has pruned it, a rollback may have left a copy with the same label.
	candidates := slices.DeleteFunc(slices.Clone(records), func(r *cluster.Record) bool {
		return r.Revision >= from.Revision || r.Label(Label) != label
	})
	earlier, err := firstWithOptions(ctx, candidates)
	if err != nil || earlier != nil {
		return earlier, err
	}
	return &Earlier{Revision: number}, nil
}

// successBeforeFailure returns the last revision that was deployed before a failed one. It is nil if there is none, or
// if the revision with that number has not failed.
func successBeforeFailure(records []*cluster.Record, number int) (success *cluster.Record) {
	for _, r := range records {
		if r.Revision == number && r.Status == "failed" {
			return success
		}
		if r.Status == "superseded" {
			success = r
		}
	}
	return nil
}

// firstWithOptions returns nil if none of some revisions has options that can be read, and are worth bringing back.
func firstWithOptions(ctx context.Context, records []*cluster.Record) (*Earlier, error) {
	for _, r := range records {
		r, err := r.Load(ctx)
		if err != nil {
			return nil, err
		}
		options, err := InRevision(r)
		if err != nil || options.IsEmpty() {
			continue
		}
		if options.TakesOff() {
			return nil, nil
		}
		return &Earlier{Revision: r.Revision, Options: options}, nil
	}
	return nil, nil
}

// LookBack returns the last options before the current revision, or nil. It is for a release without the label, whose
// records do not tell options that were left behind from those that were forgotten on purpose.
func LookBack(ctx context.Context, records []*cluster.Record) (*Earlier, error) {
	current := Current(records)
	if current.Label(Label) != "" {
		return nil, nil
	}
	earlier := slices.DeleteFunc(slices.Clone(records), func(r *cluster.Record) bool {
		return r.Revision >= current.Revision || r.Status == "failed"
	})
	slices.Reverse(earlier)
	return firstWithOptions(ctx, earlier)
}
