package action

import (
	"context"
	"fmt"
	"slices"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/flux/repository"
	"github.com/hpafix/hpafix/internal/flux/store"
)

// An optional valuesFrom that is not in the repository may exist in the cluster, and turn autoscaling off there. So
// no new patch drops replicas until those values have been read from the cluster or from --with.

var errLacksOptionalValues = FindingsError{
	Message: "the patches for replicas of some HelmReleases wait for their optional values",
}

func (r *fluxRun) lacksOptionalValues() bool {
	lacks := func(release repository.Release) bool { return len(release.MissingOptionalValues()) > 0 }
	return slices.ContainsFunc(r.builds, func(b *repository.Build) bool {
		return slices.ContainsFunc(b.ToCheck(), lacks)
	})
}

// readOptionalValues reads the missing optional values from each cluster that has a --kube-context.
func (r *fluxRun) readOptionalValues(ctx context.Context) error {
	for _, b := range r.builds {
		connection, isConnected := r.connections[b.Cluster]
		if !isConnected {
			continue
		}
		c, err := r.env.connect(connection)
		if err != nil {
			return err
		}
		for _, release := range b.ToCheck() {
			if err := supplyFromCluster(ctx, r.env, c, release); err != nil {
				return err
			}
		}
	}
	return nil
}

func supplyFromCluster(ctx context.Context, env Env, c *cluster.Cluster, r repository.Release) error {
	ctx, done := env.clusterProgress(ctx, "reading the optional values of "+r.String())
	defer done()
	for _, source := range r.MissingOptionalValues() {
		if flux.HasPlaceholder(source.String()) {
			continue
		}
		live, err := c.Object(ctx, "v1", source.Kind, source.Namespace, source.Name)
		if cluster.IsForbidden(err) {
			env.Notice(err.Error())
			continue
		}
		if err != nil {
			return err
		}
		r.Build.AddClusterValues(source, live)
		if live != nil {
			env.Notice(fmt.Sprintf("%s takes values from %s, which only the cluster has. A run without "+
				"--kube-context, as in CI, needs a copy of it in --with FILE.", r, source))
		}
	}
	return nil
}

// awaitingOptionalValues returns the changes that would drop replicas, or bring it back, while some optional values of
// their release are unknown.
func awaitingOptionalValues(changes []*store.Change) (waiting []*store.Change) {
	for _, change := range changes {
		changesReplicas := len(change.NewDrops) > 0 || change.RemovesOutsideDrop
		if changesReplicas && len(change.Release.MissingOptionalValues()) > 0 {
			waiting = append(waiting, change)
		}
	}
	return waiting
}

func warnOfOptionalValues(env Env, waiting []*store.Change) {
	for _, change := range waiting {
		what := "replicas is not dropped"
		if change.RemovesOutsideDrop {
			what = "it keeps the patches that it has"
		}
		for _, source := range change.Release.MissingOptionalValues() {
			env.Warn(fmt.Sprintf("%s: %s, because the optional %s is not in the repository, and may turn autoscaling "+
				"on or off. Pass a copy of it in --with FILE. If the cluster has none, put these lines in that file:",
				change.Release.Origin(), what, source))
			// These lines are not wrapped, so that they can be pasted.
			_ = PrintLines(env.Err, "---", source.EmptyManifest()) // there is nowhere to report a failure
		}
	}
}

// deferReplicasChanges holds back the changes to replicas that wait for optional values. A release that would newly
// drop replicas gets only its other repairs. A release that would get replicas back keeps all of its old patches.
func deferReplicasChanges(env Env, changes []*store.Change) (isAnyWaiting bool, _ error) {
	waiting := awaitingOptionalValues(changes)
	warnOfOptionalValues(env, waiting)
	for _, change := range changes {
		if !slices.ContainsFunc(waiting, change.SharesPatchesWith) {
			continue
		}
		if change.RemovesOutsideDrop {
			change.KeepStoredPatches()
		} else if err := change.WithholdNewDrops(); err != nil {
			return false, err
		}
	}
	return len(waiting) > 0, nil
}
