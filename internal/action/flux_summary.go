package action

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/flux/repository"
)

// summary says how many releases were checked, and what could not be seen. If something could not be seen, its last
// line is shown even under --quiet, so that a pass never stands for more than was checked.
func (r *fluxRun) summary() (lines []string) {
	details, counts := repository.DescribeUnseen(r.builds...)
	var total, tried int
	for _, b := range r.builds {
		total += len(b.Releases)
		tried += len(b.ToCheck())
	}
	last := fmt.Sprintf("hpafix: checked %d of %d HelmReleases.", tried-r.failed, total)
	if partly := r.partlyRendered.Load(); partly > 0 {
		last = fmt.Sprintf("%s, %d of them only in part.", strings.TrimSuffix(last, "."), partly)
	}
	if len(counts) > 0 {
		last += " Not seen: " + strings.Join(counts, ", ") + "."
	}
	if r.env.Quiet {
		if len(counts) == 0 {
			return nil
		}
		return []string{last}
	}
	for _, detail := range details {
		lines = append(lines, "hpafix: "+detail)
	}
	return append(lines, last)
}

// requireVisibleRelease fails if no HelmRelease was found and part of the cluster could not be seen, because all
// releases may be in that part.
func (r *fluxRun) requireVisibleRelease() error {
	_, unseen := repository.DescribeUnseen(r.builds...)
	hasReleases := slices.ContainsFunc(r.builds, func(b *repository.Build) bool { return len(b.Releases) > 0 })
	if len(unseen) == 0 || hasReleases {
		return nil
	}
	return errors.New("nothing was checked, and part of the cluster could not be seen")
}

// failure returns an error that counts the HelmReleases and Kustomizations that failed, or nil if none did.
func (r *fluxRun) failure(consequence string) error {
	var parts []string
	if r.failed > 0 {
		parts = append(parts, fmt.Sprintf("%d of the HelmReleases", r.failed))
	}
	folders := 0
	for _, b := range r.builds {
		folders += len(b.Failures)
	}
	if folders > 0 {
		parts = append(parts, fmt.Sprintf("%d of the Kustomizations", folders))
	}
	if parts == nil {
		return nil
	}
	return fmt.Errorf("%s failed; %s", strings.Join(parts, " and "), consequence)
}
