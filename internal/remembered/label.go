package remembered

import (
	"context"
	"slices"
	"strconv"

	"github.com/hpafix/hpafix/internal/cluster"
)

// Helm copies the labels of a record to the next revision, so they outlive an upgrade that deletes the options. It
// copies those of a failed upgrade too. Users have them stored, so none of these may change.
const (
	// Label is on each record that install or upgrade has made. Its value is the revision that was given the options,
	// which may since have failed or been pruned, or NoOptions.
	Label     = "hpafix/options"
	NoOptions = "none"
	// NoOptionsLabel has the revision that last set Label to NoOptions, which tells whether that upgrade failed.
	NoOptionsLabel = "hpafix/no-options-since"
)

// followLabel returns the options that a revision's label stands for, or nil.
func followLabel(ctx context.Context, records []*cluster.Record, from *cluster.Record) (*Earlier, error) {
	label := from.Label(Label)
	setIn := label
	if label == NoOptions {
		setIn = from.Label(NoOptionsLabel)
	}
	number, err := strconv.Atoi(setIn)
	if err != nil {
		return nil, nil //nolint:nilerr // there is no label
	}
	before := successBeforeFailure(records, number)
	if label != NoOptions {
		// The labelled revision comes first. If it has failed or is pruned, a rollback to it may have left a copy.
		candidates := slices.DeleteFunc(slices.Clone(records), func(r *cluster.Record) bool {
			if r.Status == "failed" && before != nil {
				return true
			}
			return r.Revision >= from.Revision || r.Label(Label) != label
		})
		earlier, err := firstWithOptions(ctx, candidates)
		if err != nil || earlier != nil {
			return earlier, err
		}
	}
	// A failed upgrade has left the options of the last success in force.
	if before != nil && before.Revision < from.Revision {
		earlier, err := firstWithOptions(ctx, []*cluster.Record{before})
		if err != nil || earlier != nil {
			return earlier, err
		}
		return followLabel(ctx, records, before)
	}
	if label == NoOptions {
		return nil, nil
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

// firstWithOptions returns the first of some revisions whose options can be read, or nil. It stops at one that took
// the release off hpafix.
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
