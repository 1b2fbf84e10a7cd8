// Package adopt readies a running Helm release for losing its replicas. It is
// the only code in hpafix that reaches a cluster.
//
// Dropping the field would reset a workload to one pod, for two reasons. A
// client-side upgrade deletes what the last stored manifest had, so the field
// is taken out of Helm's records. A server-side upgrade deletes what Helm alone
// owns, so the live field is given a second owner.
package adopt

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/postrender"
)

// A Plan is what is left to do for a release.
type Plan struct {
	Release   string
	Handovers []Handover
	// Revisions has the deployed one last. While that has the field, the next
	// plan takes the work up again, wherever it was interrupted.
	Revisions []Revision

	cluster *Cluster
	records []*record
}

// A Revision is a stored manifest that is to lose some workloads' replicas.
type Revision struct {
	Number    int
	Status    string
	Workloads []postrender.Object

	record   *record
	manifest []byte
}

// Empty reports whether there is nothing to do.
func (p *Plan) Empty() bool { return len(p.Revisions) == 0 }

// workloads is a set.
type workloads map[postrender.Object]bool

// Plan reads the release, and writes nothing. options must be those of
// the coming upgrade, and coming may hold that upgrade's render.
func (c *Cluster) Plan(ctx context.Context, release string, options postrender.Options, coming []postrender.File) (*Plan, error) {
	records, err := c.records(ctx, release)
	if err != nil {
		return nil, err
	}
	base, err := upgradeBase(release, records)
	if err != nil {
		return nil, err
	}
	options.Namespace = base.namespace
	filter, err := postrender.New(options)
	if err != nil {
		return nil, err
	}
	adopted, err := adoptedWorkloads(filter, base, coming)
	if err != nil {
		return nil, err
	}

	p := &Plan{Release: release, cluster: c, records: records}
	for _, r := range records {
		if r == base || len(adopted) == 0 {
			continue
		}
		// A revision without the autoscaler keeps its count, for a rollback to it.
		autoscaled, err := ownedCounts(filter, r.file())
		if err != nil {
			return nil, err
		}
		maps.DeleteFunc(autoscaled, func(w postrender.Object, _ bool) bool { return !adopted[w] })
		if _, err := p.strip(r, autoscaled); err != nil {
			return nil, err
		}
	}
	stripped, err := p.strip(base, adopted)
	if err != nil {
		return nil, err
	}
	for _, w := range stripped {
		handover, needed, err := c.planHandover(ctx, w)
		if err != nil {
			return nil, err
		}
		if needed {
			p.Handovers = append(p.Handovers, handover)
		}
	}
	return p, nil
}

// upgradeBase returns the revision that Helm will compare an upgrade with: the
// deployed one, even if a newer one failed.
func upgradeBase(release string, records []*record) (*record, error) {
	last := records[len(records)-1]
	switch {
	case strings.HasPrefix(last.status, "pending-") || last.status == "uninstalling":
		return nil, fmt.Errorf("release %s has an operation pending: %s is %s; let it finish, or roll it back", release, last.name(), last.status)
	case last.status == "uninstalled":
		return nil, fmt.Errorf("release %s is uninstalled", release)
	}
	for _, r := range slices.Backward(records) {
		if r.status == "deployed" {
			return r, nil
		}
	}
	return last, nil
}

func (r *record) file() postrender.File {
	return postrender.File{Name: r.name(), Content: []byte(r.manifest)}
}

// ownedCounts returns the workloads that come out of the filter autoscaled and
// without replicas.
func ownedCounts(filter *postrender.Renderer, files ...postrender.File) (workloads, error) {
	result, err := filter.Repair(files...)
	if err != nil {
		return nil, err
	}
	return owned(result), nil
}

func owned(result *postrender.Result) workloads {
	set := workloads{}
	for _, a := range result.Autoscalers {
		if a.OwnsCount {
			set[a.Target] = true
		}
	}
	return set
}

// adoptedWorkloads returns those that the next upgrade leaves without replicas.
func adoptedWorkloads(filter *postrender.Renderer, base *record, coming []postrender.File) (workloads, error) {
	set, err := ownedCounts(filter, base.file())
	if err != nil || len(coming) == 0 {
		return set, err
	}
	result, err := filter.Repair(coming...)
	if err != nil {
		return nil, err
	}
	maps.Copy(set, owned(result))
	// Where the upgrade does state a count, a second owner would only conflict with it.
	_, stating, err := statingReplicas(postrender.File{Name: "the coming render", Content: result.Manifests()}, base.namespace)
	for _, w := range stating {
		delete(set, identify(w))
	}
	return set, err
}

func statingReplicas(file postrender.File, namespace string) (*manifest.Stream, []*scaling.Workload, error) {
	stream, err := manifest.Read(file.Name, file.Content, scaling.Matters)
	if err != nil {
		return nil, nil, err
	}
	all := scaling.NewRelease(stream.Objects, nil, namespace).Workloads
	return stream, slices.DeleteFunc(all, func(w *scaling.Workload) bool { return !w.Replicas().Exists() }), nil
}

func identify(w *scaling.Workload) postrender.Object {
	return postrender.Object{Kind: w.Kind, Namespace: w.Namespace, Name: w.Name}
}

// strip plans to take the replicas of some workloads out of a record, and
// returns those that have any.
func (p *Plan) strip(r *record, set workloads) ([]postrender.Object, error) {
	stream, stating, err := statingReplicas(r.file(), r.namespace)
	if err != nil {
		return nil, err
	}
	revision := Revision{Number: r.revision, Status: r.status, record: r}
	for _, w := range stating {
		// Adopted, a parked workload would stay at 0 when the upgrade means to wake it.
		if !set[identify(w)] || w.Parked() {
			continue
		}
		if err := manifest.Apply(w.Replicas().Delete()); err != nil {
			return nil, w.Root().Errorf("%w", err)
		}
		revision.Workloads = append(revision.Workloads, identify(w))
	}
	if len(revision.Workloads) == 0 {
		return nil, nil
	}
	if revision.manifest, err = stream.Bytes(); err != nil {
		return nil, err
	}
	p.Revisions = append(p.Revisions, revision)
	return revision.Workloads, nil
}
