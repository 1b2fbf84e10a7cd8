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

// A FluxSource says where the flux and check commands find the HelmReleases to render.
type FluxSource struct {
	// Paths are the folders that clusters were bootstrapped with. FromInput takes the input's objects instead.
	Paths     []string
	FromInput bool
	// Sources holds the folders that take the place of sources, by name.
	Sources     map[string]string
	APIVersions []string
}

// IsSet reports whether there is anything to render.
func (s FluxSource) IsSet() bool { return s.FromInput || len(s.Paths) > 0 }

// A fluxRun holds the state of one command that renders HelmReleases.
type fluxRun struct {
	FluxSource
	Manifests
	env        Env
	repository repository.Repository
	builds     []*repository.Build
	// connections holds the connection of each cluster, by its top folder. It is empty without --kube-context.
	connections map[string]cluster.Connection
	// failed counts the releases that could not be rendered or repaired.
	failed int
	// partlyRendered counts the releases that were rendered without some of their values.
	partlyRendered atomic.Int64
}

var errFluxCannotAdd = errors.New(
	"--add: Flux cannot add objects to a release; put them beside the HelmRelease, and pass them with --with")

// read fills in the builds: one from the input, or those of the clusters' folders with the edits applied.
func (r *fluxRun) read(ctx context.Context, edits repository.Edits) error {
	// A fault in the options is reported once, and not for each release.
	if _, err := engine.New(r.Options.Options, r.env.Host); err != nil {
		return err
	}
	if len(r.Options.Add) > 0 {
		return errFluxCannotAdd
	}
	hasValues := len(r.Options.Values) > 0 || len(r.Options.Set) > 0
	if r.Options.Chart != "" || hasValues {
		return errors.New("the chart and values come from each HelmRelease; leave out --chart, --values and --set")
	}
	r.repository.Namespace = r.Options.Namespace
	r.repository.Sources = r.Sources
	r.repository.Progress = r.env.Progress
	_, done := r.env.Progress("reading the HelmReleases")
	defer done()
	if err := r.readWithFiles(); err != nil {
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

// readWithFiles reads the objects of --with, which stand in for those that the repository lacks.
func (r *fluxRun) readWithFiles() error {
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

// useHelmRelease makes one HelmRelease the run's only release. The input is then its rendered manifests.
func (r *fluxRun) useHelmRelease(helmRelease *manifest.Object) error {
	if _, err := engine.New(r.Options.Options, r.env.Host); err != nil {
		return err
	}
	if err := r.readWithFiles(); err != nil {
		return err
	}
	// Here -n is the namespace of the rendered manifests. That is also the HelmRelease's namespace, unless it sets
	// targetNamespace.
	if !helmRelease.Get("spec", "targetNamespace").IsSet() {
		r.repository.Namespace = r.Options.Namespace
	}
	r.builds = []*repository.Build{r.repository.BuildOf(helmRelease)}
	return nil
}

// confirmClusters pairs each --path with its connection. It fails if that cluster does not apply the path.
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
		if !slices.ContainsFunc(folders, func(f cluster.FluxFolder) bool { return b.HasTopFolder(f.URL, f.Path) }) {
			return fmt.Errorf("no Kustomization in the context %s applies %s of this repository, so it is another "+
				"cluster; give one --kube-context for each --path, in order", connection.Context, b.Cluster)
		}
		r.connections[b.Cluster] = connection
	}
	return nil
}
