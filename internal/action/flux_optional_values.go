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
// no count is newly dropped until the cluster, or --with, has shown what it holds.

var errDropsWithheld = FindingsError{
	Message: "some HelmReleases keep their replicas until their optional values are known",
}

func (r *fluxRun) lacksOptionalValues() bool {
	lacks := func(release repository.Release) bool { return len(release.MissingOptionalValues()) > 0 }
	return slices.ContainsFunc(r.builds, func(b *repository.Build) bool {
		return slices.ContainsFunc(b.ToCheck(), lacks)
	})
}

// readOptionalValues takes such values from the clusters that have a context.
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
		r.Build.Supply(source, live)
		if live != nil {
			env.Notice(fmt.Sprintf("%s takes values from %s, which only the cluster has. A run without "+
				"--kube-context, as in CI, needs a copy of it in --with FILE.", r, source))
		}
	}
	return nil
}

// missingOptionalValues returns those that a release was rendered without.
func (r *fluxRun) missingOptionalValues(change *store.Change) []repository.ValuesSource {
	if r.inputIsRender { // the user has chosen its values
		return nil
	}
	return change.Release.MissingOptionalValues()
}

// warnOfDoubtfulDrops names each release whose replicas would go or come back, though such values may say otherwise.
func (r *fluxRun) warnOfDoubtfulDrops(changes []*store.Change) {
	for _, change := range changes {
		origin := change.Release.Origin()
		for _, source := range r.missingOptionalValues(change) {
			if change.RestoresReplicas {
				r.env.Warn(fmt.Sprintf("%s: new patches bring its replicas back. If the optional %s turns autoscaling "+
					"on, that costs pods: do not commit them, and pass a copy of it in --with FILE.", origin, source))
			}
			if len(change.NewDrops) > 0 {
				r.env.Warn(fmt.Sprintf("%s: replicas is not dropped, because the optional %s is not in the "+
					"repository, and may turn autoscaling off. Pass a copy of it in --with FILE. If the cluster has "+
					"none, put these lines in that file:", origin, source))
				// They are not wrapped, so that they can be pasted.
				_ = PrintLines(r.env.Err, "---", source.Empty()) // there is nowhere to report a failure
			}
		}
	}
}

// withholdDrops takes the new drops out of the patches of such releases, and keeps the other repairs.
func (r *fluxRun) withholdDrops(changes []*store.Change) (isAnyWithheld bool, _ error) {
	r.warnOfDoubtfulDrops(changes)
	doubtful := slices.DeleteFunc(slices.Clone(changes), func(change *store.Change) bool {
		return len(change.NewDrops) == 0 || len(r.missingOptionalValues(change)) == 0
	})
	for _, change := range changes {
		if !slices.ContainsFunc(doubtful, change.SharesPatchesWith) {
			continue
		}
		if err := change.WithholdNewDrops(); err != nil {
			return false, err
		}
	}
	return len(doubtful) > 0, nil
}
