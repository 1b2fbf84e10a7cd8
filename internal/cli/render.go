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

// A rendering is --path or --render, for flux and check.
type rendering struct {
	fromInput                   bool
	paths, sources, apiVersions []string

	job        *job
	repository flux.Repository
	builds     []*flux.Build
	// failed counts the releases that could not be rendered or repaired.
	failed int
}

func declareRendering(j *job, f *pflag.FlagSet) *rendering {
	r := &rendering{job: j}
	f.StringArrayVar(&r.paths, "path", nil,
		"follow a Flux cluster from the `DIR` that it was bootstrapped with; repeat it for more clusters")
	f.BoolVar(&r.fromInput, "render", false, "the input is Flux objects: render each HelmRelease with your helm")
	f.StringArrayVar(&r.sources, "source", nil,
		"with --path or --render: a folder that stands in for a source, as `NAME=DIR`")
	f.StringSliceVar(&r.apiVersions, "api-versions", nil,
		"with --path or --render: more `APIS` that the cluster serves, such as keda.sh/v1alpha1")
	return r
}

func (r *rendering) isOn() bool { return r.fromInput || len(r.paths) > 0 }

func (r *rendering) check() error {
	r.job.readsNoInput = len(r.paths) > 0
	switch {
	case !r.isOn() && len(r.sources)+len(r.apiVersions) > 0:
		return errors.New("--source and --api-versions need --render or --path")
	case len(r.paths) > 0 && (r.fromInput || len(r.job.in.args) > 0):
		return errors.New(
			"--path reads the repository, so it takes neither --render nor files; repeat it for each cluster")
	}
	r.repository.Sources = map[string]string{}
	for _, source := range r.sources {
		name, dir, _ := strings.Cut(source, "=")
		if _, err := os.Stat(dir); err != nil {
			return fmt.Errorf("--source %s: write NAME=DIR, with a folder that exists", source)
		}
		r.repository.Sources[name] = dir
	}
	return nil
}

// build reads the input, or walks the clusters. withoutOwn leaves hpafix's own files out.
func (r *rendering) build(ctx context.Context, withoutOwn bool) (err error) {
	switch o := r.job.merged; {
	case len(o.Add) > 0:
		return errFluxCannotAdd
	case o.Chart != "" || len(o.Values)+len(o.Set) > 0:
		return errors.New("the chart and values come from each HelmRelease; leave out --chart, --values and --set")
	}
	r.repository.Namespace = r.job.merged.Namespace
	if r.fromInput {
		b, err := flux.ReadBuild(r.job.input, r.repository.Namespace)
		if err == nil && len(b.Releases) == 0 {
			err = errors.New("--render: the input holds no HelmRelease")
		}
		if err == nil {
			r.builds = []*flux.Build{b}
		}
		return err
	}
	if r.repository.Root, err = flux.RootOf(r.paths[0]); err != nil {
		return fmt.Errorf("--path: %w", err)
	}
	progress, done := r.job.in.console.progress("building the Kustomizations")
	defer done()
	for i, path := range r.paths {
		progress(float64(i) / float64(len(r.paths)))
		b, err := r.repository.Walk(ctx, path, nil, withoutOwn)
		if err != nil {
			return err
		}
		r.builds = append(r.builds, b)
	}
	return nil
}

var errInterrupted = errors.New("interrupted, so nothing was written")

// interruptibly returns at a signal even while kustomize, which cannot be told to stop, is at work.
func interruptibly(work func(context.Context) error) error {
	ctx, stop := untilInterrupted()
	defer stop()
	result := make(chan error, 1)
	go func() { result <- work(ctx) }()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return errInterrupted
	}
}

// renderEach builds, renders several releases at once, and returns what use made of them for each
// build, in order. It names those that fail, and goes on.
func renderEach[T any](r *rendering, withoutOwn bool, use func(*flux.Rendered) (T, error)) (results [][]T, err error) {
	charts := &flux.Charts{}
	if charts.Scratch, err = os.MkdirTemp("", "hpafix-charts-"); err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, os.RemoveAll(charts.Scratch)) }()
	var all [][]T
	err = interruptibly(func(ctx context.Context) (err error) {
		if err := r.build(ctx, withoutOwn); err != nil {
			return err
		}
		if charts.Helm, err = helm.Find(ctx); err != nil {
			return err
		}
		for _, b := range r.builds {
			renderer := &flux.Renderer{
				Build: b, Charts: charts, Options: r.job.merged, Sources: r.repository.Sources,
				APIVersions: r.apiVersions,
			}
			all = append(all, renderBuild(ctx, r, renderer, use))
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

func renderBuild[T any](
	ctx context.Context, r *rendering, renderer *flux.Renderer, use func(*flux.Rendered) (T, error),
) (results []T) {
	releases := renderer.Build.Releases
	all, errs, finished := make([]T, len(releases)), make([]error, len(releases)), make(chan int)
	// Half of the time goes to waiting for repositories.
	slots := make(chan struct{}, min(2*runtime.NumCPU(), 8))
	for i, release := range releases {
		go func() {
			slots <- struct{}{}
			rendered, err := renderer.Render(ctx, release)
			if err == nil {
				all[i], err = use(rendered)
			}
			errs[i] = err
			<-slots
			finished <- i
		}()
	}
	progress, done := r.job.in.console.progress("rendering the HelmReleases")
	for count := range releases {
		progress(float64(count) / float64(len(releases)))
		<-finished
	}
	done()
	for _, err := range renderer.Build.Failures {
		say(os.Stderr, err.Error())
	}
	for i, release := range releases {
		if errs[i] == nil {
			results = append(results, all[i])
		} else if ctx.Err() == nil {
			r.refuse(fmt.Errorf("%s: %w", release, errs[i]))
		}
	}
	return results
}

func (r *rendering) refuse(err error) {
	r.failed++
	say(os.Stderr, err.Error())
}

// summarise names what could not be seen. It is told even under --quiet, so that a pass never stands for more
// than was judged.
func (r *rendering) summarise() {
	lines, counts := flux.DescribeUnseen(r.builds...)
	for _, line := range lines {
		r.job.in.console.notice(line)
	}
	total := 0
	for _, b := range r.builds {
		total += len(b.Releases)
	}
	summary := fmt.Sprintf("judged %d of %d HelmReleases.", total-r.failed, total)
	if len(counts) > 0 {
		say(os.Stderr, summary+" Not seen: "+strings.Join(counts, ", ")+".")
	} else if r.isOn() {
		r.job.in.console.notice(summary)
	}
}

// failure ends a run in which some releases or folders failed.
func (r *rendering) failure(consequence string) error {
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
