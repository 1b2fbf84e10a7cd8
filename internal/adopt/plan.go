package adopt

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/apply"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/manifest"
)

// A Request describes the command that Release.Plan is to plan for.
type Request struct {
	// Command needs no Base or LastSuccess, because Plan fills them in.
	apply.Command
	Rights apply.Rights
	// Coming has the workloads to decide on.
	Coming Manifests
	// IsWholeRevision is set if Coming is a whole revision, so that the workloads which it lacks leave the release.
	IsWholeRevision bool
	// Remembered is Coming under the options that the release remembers, or nil.
	Remembered Manifests
	// Guessed has the workloads whose coming manifest is a guess: no render has them, and the user has not named them.
	Guessed map[resid.ResId]bool
}

// A Plan is what one command does about each workload of a release. It has written nothing yet.
type Plan struct {
	*Release
	Decisions []Decision
	// Revisions are the records to edit. The base is written last, so that after an interruption it still shows that
	// there is work to do.
	Revisions []EditedRevision
	// Skipped has an error for each old revision that cannot be read or edited.
	Skipped []error
	// LastApplied are the workloads that are to lose spec.replicas from their last-applied-configuration annotation,
	// which kubectl and Argo CD write.
	LastApplied []resid.ResId
	// Flux is nil unless the plan treats the release as managed by Flux.
	Flux *cluster.FluxOwner
	// Warnings are sentences that say how pods can still be lost once the plan is carried out.
	Warnings []string
}

// A Decision is the plan for one workload, with the inputs that it was made from.
type Decision struct {
	ID       resid.ResId
	Snapshot apply.Snapshot
	apply.Plan
	// Base and Coming are the workload in those two revisions.
	Base, Coming Manifest

	// live is nil if the workload does not run.
	live *cluster.Workload
	// isInOtherNamespace is set if the workload is not in the release's namespace.
	isInOtherNamespace bool
}

// String names the workload for a message.
func (d Decision) String() string {
	if d.isInOtherNamespace {
		return fmt.Sprintf("%s %s/%s", d.ID.Kind, d.ID.Namespace, d.ID.Name)
	}
	return d.ID.Kind + " " + d.ID.Name
}

// Plan reads the running workloads and the stored revisions, and has package apply decide on each workload.
func (r *Release) Plan(ctx context.Context, request Request) (*Plan, error) {
	revisions, skipped, err := r.readRevisions()
	if err != nil {
		return nil, err
	}
	request.LastSuccess = r.lastSuccess()
	var base Manifests
	toDecide := maps.Clone(request.Coming)
	for _, stored := range revisions {
		if stored.Record == r.Base {
			base = stored.manifests
			request.Base = stored.Revision
		}
		// A rollback's base is the newest revision, which need not be the deployed one.
		isCurrent := stored.Record == r.Base || stored.Status == "deployed"
		if isCurrent && request.IsWholeRevision {
			maps.Copy(toDecide, stored.manifests)
		}
	}
	ids := toDecide.sortedIDs()
	running, err := r.readWorkloads(ctx, ids)
	if err != nil {
		return nil, err
	}

	p := &Plan{Release: r}
	if len(ids) > 0 {
		p.Skipped = skipped
	}
	for i, id := range ids {
		s := apply.Snapshot{
			Command:           request.Command,
			Live:              objectOf(id, running[i]),
			History:           historyOf(id, revisions),
			Coming:            request.Coming[id].Manifest,
			Remembered:        request.Remembered[id].Autoscaler,
			MayHaveAutoscaler: r.unlistedKind != "",
			IsGuess:           request.Guessed[id],
		}
		p.Decisions = append(p.Decisions, Decision{
			ID:                 id,
			Snapshot:           s,
			Plan:               apply.Decide(s, request.Rights),
			Base:               base[id],
			Coming:             request.Coming[id],
			live:               running[i],
			isInOtherNamespace: id.Namespace != r.Rules.Info.Namespace,
		})
	}
	if request.Rights.Records {
		err = p.editRecords(revisions)
	}
	return p, err
}

// readWorkloads returns the live workloads in the order of ids, with nil for each that does not exist.
func (h *History) readWorkloads(ctx context.Context, ids []resid.ResId) ([]*cluster.Workload, error) {
	running := make([]*cluster.Workload, len(ids))
	reading, ctx := errgroup.WithContext(ctx)
	reading.SetLimit(readsAtOnce)
	for i, id := range ids {
		reading.Go(func() (err error) {
			running[i], err = h.Cluster.Workload(ctx, id)
			return err
		})
	}
	return running, reading.Wait()
}

func (all Manifests) sortedIDs() []resid.ResId {
	return slices.SortedFunc(maps.Keys(all), func(a, b resid.ResId) int {
		return strings.Compare(a.String(), b.String())
	})
}

// StartingCounts returns the edits that give each new workload of the coming render its first pods.
func (p *Plan) StartingCounts() (edits []manifest.Edit) {
	for _, d := range p.Decisions {
		if d.StartWith > 0 {
			edits = append(edits, d.Coming.Workload.Replicas().Set(d.StartWith))
		}
	}
	return edits
}

// Empty reports whether there is nothing to write.
func (p *Plan) Empty() bool {
	writesWorkload := slices.ContainsFunc(p.Decisions, func(d Decision) bool { return d.Edits.WritesWorkload() })
	writesManifest := len(p.Revisions) > 0 || len(p.LastApplied) > 0
	return !writesWorkload && !writesManifest
}

// Adopts reports whether the plan takes the chart's replicas away from Helm, which the user must confirm. Its other
// edits only make rollbacks safe, or undo such edits.
func (p *Plan) Adopts() bool {
	return slices.ContainsFunc(p.Decisions, func(d Decision) bool { return d.Adopts })
}

// Asks reports whether the user must agree to fewer pods.
func (p *Plan) Asks() bool {
	return slices.ContainsFunc(p.Decisions, func(d Decision) bool { return d.Question != apply.NoQuestion })
}

// AsksAboutClaims reports whether the user must agree to a loss of pods that also deletes volume claims.
func (p *Plan) AsksAboutClaims() bool {
	return slices.ContainsFunc(p.Decisions, func(d Decision) bool {
		return d.Question != apply.NoQuestion && d.LostClaims > 0
	})
}

// LowersPods reports whether any workload is deleted or has fewer pods, if only for a moment.
func (p *Plan) LowersPods() bool {
	return slices.ContainsFunc(p.Decisions, func(d Decision) bool { return d.Fewest < d.Snapshot.Live.Replicas })
}
