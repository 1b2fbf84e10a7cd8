package action

import (
	"cmp"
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
	if a.Flux.IsOn() {
		return a.checkFlux(ctx, env)
	}
	outcome, err := a.repair(env)
	if err != nil {
		return Report{}, err
	}
	if count := flux.CountReleases(a.Input); count > 0 {
		env.Notice(fmt.Sprintf("warning: HelmReleases are not checked without --render, and the input has %d.", count))
	}
	return a.FailOn.checked(outcome.Report, env)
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
		isChecked := map[manifest.Position]bool{}
		for _, outcome := range rendered[i] {
			reports = append(reports, outcome.Report)
			for _, s := range outcome.Statuses {
				isChecked[s.Position()] = true
			}
		}
		beside, err := Manifests{Options: a.Options, Input: build.Input}.repair(env)
		if err != nil {
			return Report{}, err
		}
		own := beside.WithFindings(slices.DeleteFunc(beside.Findings, build.Excuses))
		if len(run.builds) > 1 {
			own = own.From(finding.Origin{Cluster: build.Cluster})
		}
		// An autoscaler beside a release was checked with it, where its target can be seen.
		reports = append(reports, own.Only(func(a *scaling.Autoscaler) bool { return !isChecked[a.Position()] }))
	}
	r, err := a.FailOn.checked(engine.Merge(reports...), env)
	if r.Summary = run.summary(); len(r.Result.Statuses) == 0 {
		err = cmp.Or(run.checkSawSomething(), err)
	}
	return r, cmp.Or(run.failure("the report covers the others"), err)
}
