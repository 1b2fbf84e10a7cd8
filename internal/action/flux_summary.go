package action

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/flux/repository"
)

// summary names what could not be seen. Its last line is told even under --quiet, so that a pass never
// stands for more than was checked.
func (r *fluxRun) summary() (lines []string) {
	details, counts := repository.DescribeUnseen(r.builds...)
	var total, tried int
	for _, b := range r.builds {
		total += len(b.Releases)
		tried += len(b.ToCheck())
	}
	last := fmt.Sprintf("hpafix: checked %d of %d HelmReleases.", tried-r.failed, total)
	if partly := r.partly.Load(); partly > 0 {
		last = fmt.Sprintf("%s, %d of them only in part.", strings.TrimSuffix(last, "."), partly)
	}
	if len(counts) > 0 {
		last += " Not seen: " + strings.Join(counts, ", ") + "."
	}
	if r.env.Quiet {
		return []string{last}[:min(len(counts), 1)]
	}
	for _, detail := range details {
		lines = append(lines, "hpafix: "+detail)
	}
	return append(lines, last)
}

// checkSawSomething fails if the whole cluster may lie in what could not be seen.
func (r *fluxRun) checkSawSomething() error {
	if _, unseen := repository.DescribeUnseen(r.builds...); len(unseen) == 0 ||
		slices.ContainsFunc(r.builds, func(b *repository.Build) bool { return len(b.Releases) > 0 }) {
		return nil
	}
	return errors.New("nothing was checked, and part of the cluster could not be seen")
}

// failure ends a run in which some releases or folders failed.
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
