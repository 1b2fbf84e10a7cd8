package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/helm"
)

// A rendering is --render, for flux and check.
type rendering struct {
	on                   bool
	sources, apiVersions []string
	// failed counts the releases that could not be rendered or repaired.
	failed int
}

func declareRendering(f *pflag.FlagSet) *rendering {
	r := &rendering{}
	f.BoolVar(&r.on, "render", false, "the input is Flux objects: render each HelmRelease with your helm")
	f.StringArrayVar(&r.sources, "source", nil, "with --render: a folder that stands in for a source, as `NAME=DIR`")
	f.StringSliceVar(&r.apiVersions, "api-versions", nil,
		"with --render: more `APIS` that the cluster serves, such as keda.sh/v1alpha1")
	return r
}

func (r *rendering) check() error {
	if !r.on && len(r.sources)+len(r.apiVersions) > 0 {
		return errors.New("--source and --api-versions need --render")
	}
	return nil
}

func (r *rendering) renderer(ctx context.Context, j *job) (renderer *flux.Renderer, err error) {
	renderer = &flux.Renderer{Options: j.merged, APIVersions: r.apiVersions, Sources: map[string]string{}}
	switch o := j.merged; {
	case len(o.Add) > 0:
		return nil, errFluxCannotAdd
	case o.Chart != "" || len(o.Values)+len(o.Set) > 0:
		return nil,
			errors.New(
				"--render takes the chart and values from each HelmRelease; leave out --chart, --values and --set")
	}
	for _, source := range r.sources {
		name, dir, _ := strings.Cut(source, "=")
		if _, err := os.Stat(dir); err != nil {
			return nil, fmt.Errorf("--source %s: write NAME=DIR, with a folder that exists", source)
		}
		renderer.Sources[name] = dir
	}
	if renderer.Build, err = flux.ReadBuild(j.input, j.merged.Namespace); err != nil {
		return nil, err
	}
	if len(renderer.Build.Releases) == 0 {
		return nil, errors.New("--render: the input holds no HelmRelease")
	}
	if renderer.Helm, err = helm.Find(ctx); err != nil {
		return nil, err
	}
	renderer.Scratch, err = os.MkdirTemp("", "hpafix-charts-")
	return renderer, err
}

// renderEach renders several releases at once, and returns what use made of
// them, in the input's order. It names those that fail, and goes on.
func renderEach[T any](
	r *rendering, j *job, use func(*flux.Rendered) (T, error),
) (releases []flux.HelmRelease, results []T, err error) {
	ctx, stop := untilInterrupted()
	defer stop()
	renderer, err := r.renderer(ctx, j)
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = cmp.Or(err, os.RemoveAll(renderer.Scratch)) }()
	releases = renderer.Build.Releases
	all, errs, finished := make([]T, len(releases)), make([]error, len(releases)), make(chan int)
	// Half of the time goes to waiting for repositories.
	slots := make(chan struct{}, min(2*runtime.NumCPU(), 8))
	for i, release := range releases {
		go func() {
			slots <- struct{}{}
			var rendered *flux.Rendered
			rendered, errs[i] = renderer.Render(ctx, release)
			if errs[i] == nil {
				all[i], errs[i] = use(rendered)
			}
			<-slots
			finished <- i
		}()
	}
	progress, done := j.in.console.progress("rendering the HelmReleases")
	for count := range releases {
		progress(float64(count) / float64(len(releases)))
		<-finished
	}
	done()
	if ctx.Err() != nil {
		return nil, nil, errors.New("interrupted, so nothing was written")
	}
	for i, release := range releases {
		if errs[i] != nil {
			r.failed++
			say(os.Stderr, fmt.Sprintf("%s: %v", release, errs[i]))
		} else {
			results = append(results, all[i])
		}
	}
	return releases, results, nil
}

// failure ends a run in which some releases failed.
func (r *rendering) failure(consequence string) error {
	if r.failed == 0 {
		return nil
	}
	return fmt.Errorf("%d of the HelmReleases failed; %s", r.failed, consequence)
}
