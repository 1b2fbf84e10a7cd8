// Package upgrade runs Helm's install and upgrade with the repairs, and sees to it that no pod is lost.
// All is checked and planned on a dry run. Only then does Helm run as the user asked.
package upgrade

import (
	"context"
	"errors"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/remembered"
	"github.com/hpafix/hpafix/internal/render"
)

// A Request is an install or upgrade, as the user gave it.
type Request struct {
	render.Chart
	Intent  helm.Intent
	Cluster *cluster.Cluster
	// First is the user's own post-renderer, or nil.
	First   helm.Filter
	Options config.Chosen
	// Notice tells the user one thing.
	Notice func(string)
}

// A Plan is a request that has been rendered and repaired, and has written nothing yet.
type Plan struct {
	Request
	// Outcome is that of the dry run.
	Outcome *engine.Outcome
	// Losses are the findings on what the deployed revision has and the outcome lacks.
	Losses []*finding.Finding
	// Adoption must be carried out before Apply. It is nil if there is none.
	Adoption *adopt.Plan

	rules adopt.Rules
	// charts is the dry run's render, and rendered is what First makes of it.
	charts, rendered render.Release
	preview          *helm.Preview
	// neighbours are the objects of the cluster that bear on the release.
	neighbours *manifest.Stream
	// unseenAutoscalers names a kind of autoscaler that the user may not list, or is "".
	unseenAutoscalers string
	history           *adopt.History
	// deployed is the revision that Helm compares with. Without one, its Release is nil.
	deployed *engine.Outcome
	recalled adopt.Recalled
	// record is what the coming revision will remember.
	record *remembered.Record
	// planned is the guard's word on the dry run.
	planned []decision
}

// Prepare renders the release and repairs it.
func Prepare(ctx context.Context, r Request) (p *Plan, err error) {
	p = &Plan{Request: r}
	if p.charts, err = r.Render(ctx); err != nil {
		return nil, err
	}
	p.preview = p.charts.Preview
	p.Command = p.Command.Named(p.Name())
	if p.rendered, err = p.charts.Through(r.First); err != nil {
		return nil, err
	}
	if p.history, err = p.openHistory(ctx); err != nil {
		return nil, err
	}
	if p.recalled, err = p.history.Recall(r.Options, r.Notice); err != nil {
		return nil, err
	}
	p.rules.Engine = p.recalled.Engine
	p.rules.Info = engine.ClusterInfo{Namespace: r.Cluster.Namespace, KeepsPods: true, Adopts: true}
	if p.record, err = remembered.Of(p.recalled.Options); err != nil {
		return nil, err
	}
	if err := p.readClusterInfo(ctx); err != nil {
		return nil, err
	}
	if err := p.readDeployed(); err != nil {
		return nil, err
	}
	if p.Outcome, err = p.rendered.Repair(p.rules.Engine, p.rules.Info); err != nil {
		return nil, err
	}
	p.rememberOverridden()
	return p, p.findLosses()
}

// Name returns the release's name.
func (p *Plan) Name() string { return p.preview.Name }

// openHistory returns one without records unless Helm will compare with a stored revision.
func (p *Plan) openHistory(ctx context.Context) (*adopt.History, error) {
	if p.Intent.Upgrade && p.Cluster.Storage != "" {
		if history, err := adopt.Open(ctx, p.Cluster, p.Name()); !errors.Is(err, cluster.ErrNotFound) {
			return history, err
		}
	}
	return adopt.Unrecorded(p.Cluster, p.Name()), nil
}

func (p *Plan) inspect(history *adopt.History) (*engine.Outcome, error) {
	if history.Base == nil {
		return &engine.Outcome{}, nil
	}
	return p.rules.Inspect(history.Base)
}

// Check asks the guard about the dry run, and plans the adoption that it calls for.
func (p *Plan) Check(ctx context.Context) (err error) {
	if err := p.checkUnknownFields(ctx); err != nil {
		return err
	}
	if p.planned, err = p.guard(ctx, p.Outcome, p.deployed.Release); err != nil {
		return err
	}
	// An autoscaled workload is adopted even if this apply spares it, for the upgrades and rollbacks that follow.
	adopted := adopt.IDs{}
	for _, d := range p.planned {
		if d.live != nil && (d.need == adoption || d.autoscaler != nil) {
			adopted[d.workload.ID()] = true
		}
	}
	plan, err := p.history.PlanFor(ctx, p.rules, adopted)
	if err == nil && !plan.Empty() {
		p.Adoption = plan
	}
	return err
}
