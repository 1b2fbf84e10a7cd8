package action

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hpafix/hpafix/internal/flux/repository"
)

// useInput is renderEach for the release whose render is the input.
func useInput[T any](r *fluxRun, use func(*repository.Rendered) (T, error)) ([][]T, error) {
	releases := r.builds[0].ToCheck()
	if len(releases) == 0 {
		return nil, nil
	}
	rendered, err := releases[0].WithRender(r.Input.Joined(), r.Options.Options)
	if err != nil {
		return nil, err
	}
	result, err := use(rendered)
	return [][]T{{result}}, err
}

// renderEach renders several releases at once, and returns what use made of them for each build, in order. It names
// those that fail, and goes on.
func renderEach[T any](ctx context.Context, r *fluxRun, use func(*repository.Rendered) (T, error)) ([][]T, error) {
	_, done := r.env.Progress("checking the HelmReleases")
	defer done()
	if !r.IsOn() { // the user has rendered the only release
		return useInput(r, use)
	}
	return interruptibly(ctx, func() (results [][]T, err error) {
		charts := &repository.Charts{}
		if charts.Helm, err = r.env.helm(ctx); err != nil {
			return nil, err
		}
		if charts.Scratch, err = r.env.Scratch(); err != nil {
			return nil, err
		}
		for _, b := range r.builds {
			renderer := &repository.Renderer{
				Build: b, Charts: charts, Options: r.Options.Options, APIVersions: r.APIVersions,
			}
			r.compareHelm(b, charts.Helm.Major)
			results = append(results, renderBuild(ctx, r, renderer, use))
		}
		return results, context.Cause(ctx)
	})
}

// compareHelm warns of another major version than Flux's, since the two treat a null default differently.
func (r *fluxRun) compareHelm(b *repository.Build, local int) {
	own := 4
	if b.HasOldFlux() {
		own = 3
	}
	if local != own && len(b.Releases) > 0 {
		r.env.Notice(fmt.Sprintf("warning: your helm is Helm %d and Flux renders with Helm %d, so a chart with a "+
			"null default may get other patches. Set HELM_BIN to a Helm %[2]d.", local, own))
	}
}

func renderBuild[T any](
	ctx context.Context, r *fluxRun, renderer *repository.Renderer, use func(*repository.Rendered) (T, error),
) (results []T) {
	releases := renderer.Build.ToCheck()
	rendered := make([]*repository.Rendered, len(releases))
	all := make([]T, len(releases))
	errs := make([]error, len(releases))
	ofCluster := ""
	if len(r.builds) > 1 {
		ofCluster = " of " + renderer.Build.Cluster
	}
	r.inParallel(ctx, "fetching and rendering the charts"+ofCluster, len(releases), func(i int) {
		rendered[i], errs[i] = renderer.Render(ctx, releases[i])
	})
	isAffected := renderer.Learn(ctx, rendered)
	r.inParallel(ctx, "checking the HelmReleases"+ofCluster, len(releases), func(i int) {
		if isAffected(releases[i]) {
			rendered[i], errs[i] = renderer.Render(ctx, releases[i])
		}
		if errs[i] == nil {
			all[i], errs[i] = use(rendered[i])
		}
		if errs[i] == nil && rendered[i].IsPartial() {
			r.partly.Add(1)
		}
	})
	if ctx.Err() != nil {
		return nil
	}
	for _, err := range renderer.Build.Failures {
		r.env.Warn(fmt.Sprintf("%s: %s", renderer.Build.Cluster, err))
	}
	for i, release := range releases {
		if errs[i] == nil {
			results = append(results, all[i])
		} else {
			r.refuse(fmt.Errorf("%s: %w", release.Origin(), errs[i]))
		}
	}
	return results
}

func (r *fluxRun) inParallel(ctx context.Context, doing string, count int, do func(i int)) {
	progress, done := r.env.Progress(doing)
	defer done()
	var finished atomic.Int64
	var group errgroup.Group
	group.SetLimit(min(2*runtime.NumCPU(), 8)) // half of the time goes to waiting for repositories
	for i := 0; i < count && ctx.Err() == nil; i++ {
		group.Go(func() error {
			do(i)
			progress(float64(finished.Add(1)) / float64(count))
			return nil
		})
	}
	_ = group.Wait() // which has no error to give
}

func (r *fluxRun) refuse(err error) {
	r.failed++
	r.env.Warn(err.Error())
}
