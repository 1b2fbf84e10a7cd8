package action

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/flux/repository"
	"github.com/hpafix/hpafix/internal/manifest"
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
	repository repository.Repository
	builds     []*repository.Build
	// inputIsRender is set if there is one release, which the user has rendered.
	inputIsRender bool
	// failed counts the releases that could not be rendered or repaired.
	failed int
	// partly counts those that were rendered without some of their values.
	partly atomic.Int64
}

// ErrFluxCannotAdd refuses the option add.
var ErrFluxCannotAdd = errors.New(
	"--add: Flux cannot add objects to a release; put them beside the HelmRelease, and pass them with --with")

// read builds the input, or walks the clusters with some edits.
func (r *fluxRun) read(ctx context.Context, edits repository.Edits) error {
	// A fault in the options is reported once, and not for each release.
	if _, err := engine.New(r.Options.Options, r.env.Host); err != nil {
		return err
	}
	switch o := r.Options; {
	case len(o.Add) > 0:
		return ErrFluxCannotAdd
	case o.Chart != "" || len(o.Values)+len(o.Set) > 0:
		return errors.New("the chart and values come from each HelmRelease; leave out --chart, --values and --set")
	}
	r.repository.Namespace, r.repository.Sources = r.Options.Namespace, r.Sources
	for _, file := range r.Options.With {
		stream, err := (&manifest.Reader{Files: r.Options.Files}).Open(file, manifest.AnyKind)
		if err != nil {
			return err
		}
		r.repository.StandIns = append(r.repository.StandIns, stream.Objects...)
	}
	if !r.FromInput {
		var err error
		r.builds, err = interruptibly(ctx, func() ([]*repository.Build, error) { return r.walk(ctx, edits) })
		return err
	}
	b, err := r.repository.ReadBuild(r.Input)
	if err != nil {
		return err
	}
	if len(b.Releases) == 0 {
		return errors.New("--render: the input holds no HelmRelease")
	}
	r.builds = []*repository.Build{b}
	return nil
}

func (r *fluxRun) walk(ctx context.Context, edits repository.Edits) (all []*repository.Build, err error) {
	if r.repository.Root, err = repository.RootOf(r.Paths[0]); err != nil {
		return nil, fmt.Errorf("--path: %w", err)
	}
	progress, done := r.env.Progress("building the Kustomizations")
	defer done()
	for i, path := range r.Paths {
		progress(float64(i) / float64(len(r.Paths)))
		builds, err := r.repository.Walk(ctx, path, edits)
		if err != nil {
			return nil, err
		}
		all = append(all, builds...)
	}
	return all, nil
}

// takeRelease makes one HelmRelease the run's only release, and the input its render.
func (r *fluxRun) takeRelease(helmRelease *manifest.Object) error {
	r.repository.Namespace = r.Options.Namespace
	r.builds = []*repository.Build{r.repository.BuildOf(helmRelease)}
	r.inputIsRender = true
	_, err := engine.New(r.Options.Options, r.env.Host)
	return err
}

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
	if r.inputIsRender {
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
	r.inParallel(ctx, "rendering the HelmReleases", len(releases), func(i int) {
		rendered[i], errs[i] = renderer.Render(ctx, releases[i])
	})
	isAffected := renderer.Learn(ctx, rendered)
	r.inParallel(ctx, "checking the HelmReleases", len(releases), func(i int) {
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
	var group errgroup.Group
	group.SetLimit(min(2*runtime.NumCPU(), 8)) // half of the time goes to waiting for repositories
	for i := 0; i < count && ctx.Err() == nil; i++ {
		progress(float64(i) / float64(count))
		group.Go(func() error {
			do(i)
			return nil
		})
	}
	_ = group.Wait() // which has no error to give
}

func (r *fluxRun) refuse(err error) {
	r.failed++
	r.env.Warn(err.Error())
}

// summary names what could not be seen. Its last line is told even under --quiet, so that a pass never
// stands for more than was checked.
func (r *fluxRun) summary() (lines []string) {
	details, counts := repository.DescribeUnseen(r.builds...)
	var total, tried int
	for _, b := range r.builds {
		total += len(b.Releases)
		tried += len(b.ToCheck())
	}
	last := fmt.Sprintf("hpafix: checked %d of %d HelmReleases.", tried-r.failed, total)
	if partly := r.partly.Load(); partly > 0 {
		last = fmt.Sprintf("%s, %d of them only in part.", strings.TrimSuffix(last, "."), partly)
	}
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

// checkSawSomething fails if the whole cluster may lie in what could not be seen.
func (r *fluxRun) checkSawSomething() error {
	if _, unseen := repository.DescribeUnseen(r.builds...); len(unseen) == 0 ||
		slices.ContainsFunc(r.builds, func(b *repository.Build) bool { return len(b.Releases) > 0 }) {
		return nil
	}
	return errors.New("nothing was checked, and part of the cluster could not be seen")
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
