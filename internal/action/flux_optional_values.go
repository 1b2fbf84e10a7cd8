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

// readOptionalValues takes such values from the clusters that have a context.
func (a Flux) readOptionalValues(ctx context.Context, run *fluxRun) error {
	var wanting []repository.Release
	for _, b := range run.builds {
		for _, r := range b.ToCheck() {
			if !b.IsRemote && len(r.MissingOptionalValues()) > 0 {
				wanting = append(wanting, r)
			}
		}
	}
	if len(wanting) == 0 || len(a.Clusters) == 0 {
		return nil
	}
	connections, err := a.confirmClusters(ctx, run)
	if err != nil {
		return err
	}
	for _, r := range wanting {
		c, err := run.env.connect(connections[r.Build.Cluster])
		if err != nil {
			return err
		}
		if err := supplyFromCluster(ctx, run.env, c, r); err != nil {
			return err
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

// warnOfOptionalValues names each release whose new drop rests on such values, and returns their changes.
func (r *fluxRun) warnOfOptionalValues(changes []*store.Change) (doubtful []*store.Change) {
	if r.inputIsRender { // the user has chosen its values
		return nil
	}
	for _, change := range changes {
		missing := change.Release.MissingOptionalValues()
		if len(change.NewDrops) == 0 || len(missing) == 0 {
			continue
		}
		doubtful = append(doubtful, change)
		for _, source := range missing {
			r.env.Warn(fmt.Sprintf("%s: replicas is not dropped, because the optional %s is not in the repository, "+
				"and may turn autoscaling off. Pass a copy of it in --with FILE. If the cluster has none, put these "+
				"lines in that file:", change.Release.Origin(), source))
			// It is not wrapped, so that it can be pasted.
			_ = PrintLines(r.env.Err, "---", source.Empty()) // there is nowhere to report a failure
		}
	}
	return doubtful
}

// withholdDrops leaves those releases their replicas, and their other repairs.
func (r *fluxRun) withholdDrops(changes []*store.Change) (isAnyWithheld bool, _ error) {
	doubtful := r.warnOfOptionalValues(changes)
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
