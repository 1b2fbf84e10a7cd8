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
	"github.com/hpafix/hpafix/internal/remembered"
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
	// Doctor changes nothing, so it takes only the options that choose what to check. It skips metric-order, which
	// is about a release's manifests.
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
	ctx, done := env.clusterProgress(ctx, "checking the autoscalers")
	defer done()
	info := engine.ClusterInfo{
		Running: true, Version: snapshot.Version, MetricsAPIs: c.MetricsAPIs(ctx),
		UnlistedKinds: slices.Collect(maps.Keys(snapshot.Unseen)),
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
		warnings, err := a.findLeftBehind(ctx, c, outcome)
		if err != nil {
			return Report{}, fmt.Errorf("--helm-records: %w", err)
		}
		result = result.WithFindings(slices.Concat(result.Findings, warnings))
	}
	result.ChosenByName = len(a.Names) > 0
	return a.FailOn.reportCheck(result.Only(a.selects), env)
}

// releaseNameAnnotation is the annotation by which Helm marks a release's objects.
const releaseNameAnnotation = "meta.helm.sh/release-name"

// findLeftBehind warns of each release whose remembered options were left behind in an earlier revision. It includes
// releases without an autoscaler, because those options may have added the autoscaler.
func (a Doctor) findLeftBehind(
	ctx context.Context, c *cluster.Cluster, outcome *engine.Outcome,
) (warnings []*finding.Finding, _ error) {
	if len(a.Options.Only) > 0 && !slices.Contains(a.Options.Only, "all") {
		return nil, nil
	}
	states, err := remembered.States(ctx, c, a.namespace(c))
	if err != nil {
		return nil, err
	}
	isNamed := map[string]bool{}
	for _, autoscaler := range outcome.Release.Autoscalers {
		if a.selects(autoscaler) {
			isNamed[autoscaler.Annotation(releaseNameAnnotation).Text()] = true
		}
	}
	for _, s := range states {
		isSelected := len(a.Names) == 0 || isNamed[s.Release]
		if isSelected && s.LeftBehind != nil {
			warnings = append(warnings, s.Warning(c.Shell))
		}
	}
	return warnings, nil
}

// readRecords reads only the records of releases that have an autoscaler.
func (a Doctor) readRecords(
	ctx context.Context, c *cluster.Cluster, outcome *engine.Outcome,
) (manifests []engine.StoredManifest, notices []string, err error) {
	if c.Storage == "" {
		return nil, nil, errors.New("HELM_DRIVER keeps the records outside the cluster")
	}
	wanted := map[string]bool{}
	found := map[string]bool{"": true} // An autoscaler outside any release needs no record.
	for _, a := range outcome.Release.Autoscalers {
		wanted[a.Annotation(releaseNameAnnotation).Text()] = true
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
