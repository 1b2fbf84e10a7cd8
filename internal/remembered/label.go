package remembered

import (
	"context"
	"slices"
	"strconv"

	"github.com/hpafix/hpafix/internal/cluster"
)

// Helm copies a revision's labels to the next revision, even from a failed upgrade. So these labels outlive an upgrade
// without hpafix, which deletes the options. They are stored in users' clusters, so they must not change.
const (
	// Label is on each revision that hpafix's install or upgrade has made. Its value is NoOptions, or the number of the
	// revision that was given the options. That revision may since have failed or been pruned.
	Label     = "hpafix/options"
	NoOptions = "none"
	// NoOptionsLabel is the number of the revision that last set Label to NoOptions. It is needed to find out whether
	// that upgrade failed.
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
	// lastSuccess is nil unless the upgrade that set the label has failed.
	lastSuccess := successBeforeFailure(records, number)
	if label != NoOptions {
		// The revision that set the label is tried first. If it has failed or is pruned, a rollback to it may have left
		// a copy with the same label.
		candidates := slices.DeleteFunc(slices.Clone(records), func(r *cluster.Record) bool {
			if r.Status == "failed" && lastSuccess != nil {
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
	if lastSuccess != nil && lastSuccess.Revision < from.Revision {
		earlier, err := firstWithOptions(ctx, []*cluster.Record{lastSuccess})
		if err != nil || earlier != nil {
			return earlier, err
		}
		return followLabel(ctx, records, lastSuccess)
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

// firstWithOptions returns the options of the first revision that has readable ones, or nil. It also returns nil if
// those options took the release off hpafix.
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
		if options.DisablesHpafix() {
			return nil, nil
		}
		return &Earlier{Revision: r.Revision, Options: options}, nil
	}
	return nil, nil
}

// LastOptionsWithoutLabel returns the last options before the current revision, or nil. It serves only a release
// without Label. There it is not known whether the options were left behind by accident or forgotten on purpose.
func LastOptionsWithoutLabel(ctx context.Context, records []*cluster.Record) (*Earlier, error) {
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
