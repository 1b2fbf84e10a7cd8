package action

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/hpafix/hpafix/internal/cluster"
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
	// connections reach the clusters, by their top folder. There are none without --kube-context.
	connections map[string]cluster.Connection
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
	r.repository.Namespace = r.Options.Namespace
	r.repository.Sources = r.Sources
	r.repository.Progress = r.env.Progress
	_, done := r.env.Progress("reading the HelmReleases")
	defer done()
	if err := r.readStandIns(); err != nil {
		return err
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

func (r *fluxRun) readStandIns() error {
	for _, file := range r.Options.With {
		stream, err := (&manifest.Reader{Files: r.Options.Files}).Open(file, manifest.AnyKind)
		if err != nil {
			return err
		}
		r.repository.StandIns = append(r.repository.StandIns, stream.Objects...)
	}
	return nil
}

func (r *fluxRun) walk(ctx context.Context, edits repository.Edits) (all []*repository.Build, err error) {
	if r.repository.Root, err = repository.RootOf(r.Paths[0]); err != nil {
		return nil, fmt.Errorf("--path: %w", err)
	}
	for _, path := range r.Paths {
		_, done := r.env.Progress("building the Kustomizations of " + path)
		builds, err := r.repository.Walk(ctx, path, edits)
		done()
		if err != nil {
			return nil, err
		}
		all = append(all, builds...)
	}
	return all, nil
}

// takeRelease makes one HelmRelease the run's only release, and the input its render.
func (r *fluxRun) takeRelease(helmRelease *manifest.Object) error {
	if _, err := engine.New(r.Options.Options, r.env.Host); err != nil {
		return err
	}
	if err := r.readStandIns(); err != nil {
		return err
	}
	// Here -n is the render's namespace. Beside a targetNamespace, it says nothing of the HelmRelease's own.
	if !helmRelease.Get("spec", "targetNamespace").IsSet() {
		r.repository.Namespace = r.Options.Namespace
	}
	r.builds = []*repository.Build{r.repository.BuildOf(helmRelease)}
	return nil
}

// confirmClusters gives each path its connection. It fails unless that cluster applies the path.
func (r *fluxRun) confirmClusters(ctx context.Context, connections []cluster.Connection) error {
	r.connections = map[string]cluster.Connection{}
	builds := slices.DeleteFunc(slices.Clone(r.builds), func(b *repository.Build) bool { return b.IsRemote })
	for i, connection := range connections {
		if err := connection.CheckDriver(); err != nil {
			return err
		}
		c, err := r.env.connect(connection)
		if err != nil {
			return err
		}
		reading, done := r.env.clusterProgress(ctx, "reading the cluster "+connection.Context)
		folders, err := c.FluxFolders(reading)
		done()
		if err != nil {
			return err
		}
		b := builds[i]
		if !slices.ContainsFunc(folders, func(f cluster.FluxFolder) bool { return b.IsAt(f.URL, f.Path) }) {
			return fmt.Errorf("no Kustomization in the context %s applies %s of this repository, so it is another "+
				"cluster; give one --kube-context for each --path, in order", connection.Context, b.Cluster)
		}
		r.connections[b.Cluster] = connection
	}
	return nil
}
