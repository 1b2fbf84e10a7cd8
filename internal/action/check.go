package action

import (
	"context"
	"fmt"
	"slices"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/flux/repository"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// Check reports what is wrong, and which of it hpafix repairs.
type Check struct {
	Manifests
	Flux FluxSource
}

// Run implements Action.
func (a Check) Run(ctx context.Context, env Env) (Report, error) {
	if a.Flux.IsSet() {
		return a.checkFlux(ctx, env)
	}
	outcome, err := a.repair(env)
	if err != nil {
		return Report{}, err
	}
	if count := flux.CountReleases(a.Input); count > 0 {
		env.Notice(fmt.Sprintf("warning: HelmReleases are not checked without --render, and the input has %d.", count))
	}
	return a.FailOn.reportCheck(outcome.Report, env)
}

func (a Check) checkFlux(ctx context.Context, env Env) (Report, error) {
	run := &fluxRun{FluxSource: a.Flux, Manifests: a.Manifests, env: env}
	if err := run.read(ctx, repository.Edits{}); err != nil {
		return Report{}, err
	}
	rendered, err := renderEach(ctx, run, (*repository.Rendered).Check)
	if err != nil {
		return Report{}, err
	}
	var reports []engine.Report
	for i, build := range run.builds {
		for _, outcome := range rendered[i] {
			reports = append(reports, outcome.Report)
		}
		outside, err := a.checkOutsideReleases(run, build, rendered[i])
		if err != nil {
			return Report{}, err
		}
		reports = append(reports, outside)
	}
	r, findingsErr := a.FailOn.reportCheck(engine.Merge(reports...), env)
	r.Summary = run.summary()
	if err := run.failure("the report covers the others"); err != nil {
		return r, err
	}
	if len(r.Result.Statuses) == 0 {
		if err := run.requireVisibleRelease(); err != nil {
			return r, err
		}
	}
	return r, findingsErr
}

// checkOutsideReleases checks the objects that a build applies directly. It leaves out each autoscaler that was already
// checked with a release, where its target can be seen.
func (a Check) checkOutsideReleases(
	run *fluxRun, build *repository.Build, releases []*engine.Outcome,
) (engine.Report, error) {
	isChecked := map[manifest.Position]bool{}
	for _, release := range releases {
		for _, status := range release.Statuses {
			isChecked[status.Position()] = true
		}
	}
	outcome, err := Manifests{Options: a.Options, Input: build.Input}.repair(run.env)
	if err != nil {
		return engine.Report{}, err
	}
	result := outcome.WithFindings(slices.DeleteFunc(outcome.Findings, build.IsAboutIgnoredReplicas))
	if len(run.builds) > 1 {
		result = result.WithOrigin(finding.Origin{Cluster: build.Cluster})
	}
	return result.Only(func(autoscaler *scaling.Autoscaler) bool { return !isChecked[autoscaler.Position()] }), nil
}
