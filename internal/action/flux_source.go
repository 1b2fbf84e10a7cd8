package action

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/flux"
)

// A FluxSource says where the HelmReleases are that flux and check render.
type FluxSource struct {
	// Paths are the folders that clusters were bootstrapped with. FromInput takes the input's objects instead.
	Paths     []string
	FromInput bool
	// Sources holds the folders that take the place of sources, by name.
	Sources     map[string]string
	APIVersions []string
}

// IsOn reports whether there is anything to render.
func (s FluxSource) IsOn() bool { return s.FromInput || len(s.Paths) > 0 }

// A fluxRun is the rendering of those releases.
type fluxRun struct {
	FluxSource
	Manifests
	env        Env
	repository flux.Repository
	builds     []*flux.Build
	// failed counts the releases that could not be rendered or repaired.
	failed int
}

// ErrFluxCannotAdd refuses the option add.
var ErrFluxCannotAdd = errors.New(
	"--add: Flux cannot add objects to a release; put them beside the HelmRelease, and pass them with --with")

// build reads the input, or walks the clusters. withoutOwn leaves hpafix's own files out.
func (r *fluxRun) build(ctx context.Context, withoutOwn bool) (err error) {
	switch o := r.Options; {
	case len(o.Add) > 0:
		return ErrFluxCannotAdd
	case o.Chart != "" || len(o.Values)+len(o.Set) > 0:
		return errors.New("the chart and values come from each HelmRelease; leave out --chart, --values and --set")
	}
	r.repository = flux.Repository{Namespace: r.Options.Namespace, Sources: r.Sources}
	if r.FromInput {
		b, err := flux.ReadBuild(r.Input, r.repository.Namespace)
		if err == nil && len(b.Releases) == 0 {
			err = errors.New("--render: the input holds no HelmRelease")
		}
		if err == nil {
			r.builds = []*flux.Build{b}
		}
		return err
	}
	if r.repository.Root, err = flux.RootOf(r.Paths[0]); err != nil {
		return fmt.Errorf("--path: %w", err)
	}
	progress, done := r.env.Progress("building the Kustomizations")
	defer done()
	for i, path := range r.Paths {
		progress(float64(i) / float64(len(r.Paths)))
		b, err := r.repository.Walk(ctx, path, nil, withoutOwn)
		if err != nil {
			return err
		}
		r.builds = append(r.builds, b)
	}
	return nil
}

// renderEach builds, renders several releases at once, and returns what use made of them for each
// build, in order. It names those that fail, and goes on.
func renderEach[T any](
	ctx context.Context, r *fluxRun, withoutOwn bool, use func(*flux.Rendered) (T, error),
) ([][]T, error) {
	if _, err := engine.New(r.Options.Options, r.env.Host); err != nil {
		return nil, err
	}
	return interruptibly(ctx, func() (results [][]T, err error) {
		if err := r.build(ctx, withoutOwn); err != nil {
			return nil, err
		}
		charts := &flux.Charts{}
		if charts.Helm, err = r.env.helm(ctx); err != nil {
			return nil, err
		}
		if charts.Scratch, err = r.env.Scratch(); err != nil {
			return nil, err
		}
		for _, b := range r.builds {
			renderer := &flux.Renderer{
				Build: b, Charts: charts, Options: r.Options.Options, Sources: r.Sources, APIVersions: r.APIVersions,
			}
			results = append(results, renderBuild(ctx, r, renderer, use))
		}
		return results, context.Cause(ctx)
	})
}

func renderBuild[T any](
	ctx context.Context, r *fluxRun, renderer *flux.Renderer, use func(*flux.Rendered) (T, error),
) (results []T) {
	releases := renderer.Build.Releases
	all, errs := make([]T, len(releases)), make([]error, len(releases))
	progress, done := r.env.Progress("rendering the HelmReleases")
	var group errgroup.Group
	group.SetLimit(min(2*runtime.NumCPU(), 8)) // half of the time goes to waiting for repositories
	for i, release := range releases {
		progress(float64(i) / float64(len(releases)))
		group.Go(func() error {
			var rendered *flux.Rendered
			if rendered, errs[i] = renderer.Render(ctx, release); errs[i] == nil {
				all[i], errs[i] = use(rendered)
			}
			return ctx.Err()
		})
	}
	interrupted := group.Wait()
	done()
	for _, err := range renderer.Build.Failures {
		r.env.Warn(err.Error())
	}
	for i, release := range releases {
		if errs[i] == nil {
			results = append(results, all[i])
		} else if interrupted == nil {
			r.refuse(fmt.Errorf("%s: %w", release, errs[i]))
		}
	}
	return results
}

func (r *fluxRun) refuse(err error) {
	r.failed++
	r.env.Warn(err.Error())
}

// summary names what could not be seen. Its last line is told even under --quiet, so that a pass never
// stands for more than was checked.
func (r *fluxRun) summary() (lines []string) {
	details, counts := flux.DescribeUnseen(r.builds...)
	total := 0
	for _, b := range r.builds {
		total += len(b.Releases)
	}
	last := fmt.Sprintf("hpafix: judged %d of %d HelmReleases.", total-r.failed, total)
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
