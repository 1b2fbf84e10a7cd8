package action

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
)

// Doctor says why running autoscalers do not work.
type Doctor struct {
	Scope
	Options config.Options
	FailOn  FailOn
	// ReadsRecords also checks Helm's records, for what the next upgrade would undo.
	ReadsRecords bool
}

// Run implements Action.
func (a Doctor) Run(ctx context.Context, env Env) (Report, error) {
	// The other options say how to change a release, and metric-order is about its manifests.
	e, err := engine.New(config.Options{
		Skip: append(a.Options.Skip, "metric-order"), Only: a.Options.Only, Autoscalers: a.Options.Autoscalers,
	}, finding.Shell)
	if err != nil {
		return Report{}, err
	}
	c, snapshot, err := a.open(ctx, env)
	if err != nil {
		return Report{}, err
	}
	info := engine.ClusterInfo{
		Running: true, Version: snapshot.Version, MetricsAPIs: c.MetricsAPIs(ctx),
		Unseen: slices.Collect(maps.Keys(snapshot.Unseen)),
	}
	outcome, err := e.Run(info, &engine.Input{Streams: []*manifest.Stream{snapshot.Stream}})
	if err != nil {
		return Report{}, err
	}
	if err := a.checkNames(outcome.Release); err != nil {
		return Report{}, err
	}
	result := outcome.Report
	if a.ReadsRecords {
		manifests, notices, err := a.readRecords(ctx, c, outcome)
		if err != nil {
			return Report{}, fmt.Errorf("--helm-records: %w", err)
		}
		result = e.WithStored(outcome, manifests).WithNotices(notices...)
	}
	return a.FailOn.checked(result.Only(a.selects), env)
}

// readRecords reads only the records of releases that have an autoscaler.
func (a Doctor) readRecords(
	ctx context.Context, c *cluster.Cluster, outcome *engine.Outcome,
) (manifests []engine.StoredManifest, notices []string, err error) {
	if c.Storage == "" {
		return nil, nil, errors.New("HELM_DRIVER keeps the records outside the cluster")
	}
	const mark = "meta.helm.sh/release-name"
	wanted, found := map[string]bool{}, map[string]bool{"": true}
	for _, a := range outcome.Release.Autoscalers {
		wanted[a.Annotation(mark).Text()] = true
	}
	err = c.DeployedRecords(ctx, a.namespace(c), wanted, func(release string, r *cluster.Record) {
		found[release] = true
		if r.Damage != nil {
			notices = append(notices, r.Damage.Error())
			return
		}
		file := engine.File{Name: fmt.Sprintf("%s of release %s", r, release), Content: []byte(r.Manifest)}
		manifests = append(manifests, engine.StoredManifest{Namespace: r.Namespace, File: file})
	})
	for _, release := range slices.Sorted(maps.Keys(wanted)) {
		if !found[release] {
			notices = append(notices,
				"release "+release+" has no deployed record here; -A also finds those that Flux keeps elsewhere.")
		}
	}
	return manifests, notices, err
}
