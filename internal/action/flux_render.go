package action

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hpafix/hpafix/internal/flux/repository"
)

// useInput is renderEach for a single release that the user has rendered. The input is that release's manifests.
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

// renderEach renders the releases in parallel, and calls use on each. It returns the results by build, in order. A
// release that fails is reported and left out.
func renderEach[T any](ctx context.Context, r *fluxRun, use func(*repository.Rendered) (T, error)) ([][]T, error) {
	_, done := r.env.Progress("checking the HelmReleases")
	defer done()
	if !r.IsSet() { // the user has rendered the only release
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
			r.warnOfHelmVersion(b, charts.Helm.Major)
			results = append(results, renderBuild(ctx, r, renderer, use))
		}
		return results, context.Cause(ctx)
	})
}

// warnOfHelmVersion warns if the local Helm has another major version than Flux's. Helm 3 and 4 treat a null default
// differently.
func (r *fluxRun) warnOfHelmVersion(b *repository.Build, localMajor int) {
	fluxMajor := 4
	if b.HasOldFlux() {
		fluxMajor = 3
	}
	if localMajor != fluxMajor && len(b.Releases) > 0 {
		r.env.Notice(fmt.Sprintf("warning: your helm is Helm %d and Flux renders with Helm %d, so a chart with a "+
			"null default may get other patches. Set HELM_BIN to a Helm %[2]d.", localMajor, fluxMajor))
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
	// A release that may render differently with the CRDs of the others is rendered again.
	isAffected := renderer.AddInstalledAPIVersions(ctx, rendered)
	r.inParallel(ctx, "checking the HelmReleases"+ofCluster, len(releases), func(i int) {
		if isAffected(releases[i]) {
			rendered[i], errs[i] = renderer.Render(ctx, releases[i])
		}
		if errs[i] == nil {
			all[i], errs[i] = use(rendered[i])
		}
		if errs[i] == nil && rendered[i].IsPartial() {
			r.partlyRendered.Add(1)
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
			r.failRelease(fmt.Errorf("%s: %w", release.Origin(), errs[i]))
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
	_ = group.Wait() // No goroutine returns an error.
}

// failRelease reports and counts a release that could not be rendered or repaired.
func (r *fluxRun) failRelease(err error) {
	r.failed++
	r.env.Warn(err.Error())
}
