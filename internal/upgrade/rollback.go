package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/helm"
)

// A Rollback is the plan of a rollback. Its outcome is the stored revision, with no repair but that of replicas.
type Rollback struct {
	Plan
	to *cluster.Record
}

// PrepareRollback reads the revision with a number, or for 0 the one before the newest.
func PrepareRollback(ctx context.Context, t Target, revision int) (r *Rollback, err error) {
	r = &Rollback{Plan: Plan{Target: t}}
	if r.history, err = adopt.OpenForRollback(ctx, t.Cluster, t.Name); err != nil {
		return nil, err
	}
	revision = cmp.Or(revision, r.history.Base.Revision-1)
	if r.to = r.history.Revision(revision); r.to == nil || r.to.Damage != nil {
		return nil, fmt.Errorf("release %s has no revision %d that can be read", t.Name, revision)
	}
	r.serverSide = t.Intent.IsServerSide(r.to.IsServerSide)
	// The autoscaler comes back as it was stored, so replicas may go only if it works without any other repair.
	recalled, err := adopt.Recall(r.to, config.Chosen{}, func(string) {})
	if err != nil {
		return nil, err
	}
	options := config.Options{Only: []string{"replicas"}, DropReplicas: "safe", Skip: recalled.Skip,
		Autoscalers: recalled.Autoscalers}
	if r.rules.Engine, err = engine.New(options, finding.Shell); err != nil {
		return nil, err
	}
	file := engine.File{Name: r.to.String(), Content: []byte(r.to.Manifest)}
	if err := r.readCluster(ctx, file); err != nil {
		return nil, err
	}
	r.rules.Info.Owned = nil // which would drop replicas where that revision's autoscaler does not work
	r.Outcome, err = r.rules.Repair(r.to)
	return r, err
}

// Check returns an error if the rollback would lose pods.
func (r *Rollback) Check(ctx context.Context) error { return r.check(ctx) }

// Apply runs Helm, once Records is carried out. Where no autoscaler works, it then brings back the number of pods
// that adoption took out of the revision.
func (r *Rollback) Apply(ctx context.Context, h *helm.Helm, command helm.CommandLine) error {
	// The number is stated, so that another revision that lands meanwhile cannot change its meaning.
	command = command.WithPositional(r.Name, strconv.Itoa(r.to.Revision))
	if err := r.finish(ctx, r.planned, h.Run(ctx, command.Call(), nil)); err != nil || r.Intent.DryRun {
		return err
	}
	var err error
	for _, d := range r.planned {
		count, unknown := strconv.ParseInt(adopt.Original(r.to, d.workload, d.workload.Replicas()), 10, 32)
		if unknown == nil && !d.workload.Replicas().Exists() {
			err = errors.Join(err, r.restore(ctx, r.Outcome.Release, d.workload, count))
		}
	}
	return err
}
