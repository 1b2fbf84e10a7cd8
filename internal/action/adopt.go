package action

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
)

// Adopt readies a running release, so that dropping replicas costs no pod.
type Adopt struct {
	Adoption
	// Release is "" for workloads that Helm does not deploy.
	Release    string
	Options    config.Chosen
	Connection cluster.Connection
	// Workloads, if there are any, are adopted in the place of those that the rules would choose.
	Workloads []resid.ResId
	// Coming is the render of the next upgrade, or nil.
	Coming *engine.Input
	// IfExists makes a release that is not installed no failure.
	IfExists bool
}

// Run implements Action.
func (a Adopt) Run(ctx context.Context, env Env) (r Report, _ error) {
	out := env.Out
	if env.Quiet && a.Yes && !a.DryRun { // and so has no plan to read
		out = io.Discard
	}
	plan, err := a.plan(ctx, env)
	switch {
	case a.IfExists && errors.Is(err, cluster.ErrNotFound):
		return r, PrintLines(out, "Release "+a.Release+" is not installed: nothing to do.")
	case err != nil:
		return r, err
	case !plan.Autoscaled && a.Coming == nil:
		return r, PrintLines(out, plan.String()+": nothing to do, since no workload in it would lose its replicas.",
			"If the next upgrade turns autoscaling on, pass the coming render:",
			"  "+finding.Quote("helm", "template", a.Release, "CHART", "-n", plan.Cluster.Namespace, "-f",
				"VALUES")+" | "+
				env.Host.Hpafix("adopt", a.Release, "-", "-n", plan.Cluster.Namespace, "--yes"))
	case plan.Empty() && plan.Flux != nil:
		return r, PrintLines(out, slices.Insert(plan.NextSteps(), 0,
			plan.String()+": nothing to do in the cluster. If the patches are not yet committed:")...)
	case plan.Empty():
		return r, PrintLines(out, plan.String()+": nothing to do.")
	}
	r.Apply = func(ctx context.Context) error {
		if err := a.carryOut(ctx, env, out, []string{"That touches no pod."}, plan); err != nil || a.DryRun {
			return err
		}
		return PrintLines(out, "Done. "+strings.Join(plan.NextSteps(), " "))
	}
	if a.DryRun { // which needs no right to write
		return r, nil
	}
	return r, plan.Try(ctx)
}

func (a Adopt) plan(ctx context.Context, env Env) (*adopt.Plan, error) {
	if err := a.Connection.CheckDriver(); err != nil {
		return nil, err
	}
	c, err := env.connect(a.Connection)
	if err != nil {
		return nil, err
	}
	if a.Release == "" {
		return adopt.Unrecorded(c, "").PlanForWorkloads(ctx, a.Workloads)
	}
	h, err := adopt.Open(ctx, c, a.Release)
	if errors.Is(err, cluster.ErrNotFound) && len(a.Workloads) > 0 && !a.IfExists { // they may run without a record
		h, err = adopt.Unrecorded(c, a.Release), nil
	}
	if err != nil {
		return nil, err
	}
	options, err := adopt.Recall(h.Base, a.Options, env.Notice)
	if err != nil {
		return nil, err
	}
	rules := adopt.Rules{Engine: options.Engine, Info: engine.ClusterInfo{Namespace: c.Namespace, Adopts: true}}
	if h.Base != nil {
		rules.Info.Namespace = h.Base.Namespace
	}
	var coming *engine.Outcome
	if a.Coming != nil {
		if coming, err = rules.Engine.Run(rules.Info, a.Coming); err != nil {
			return nil, err
		}
	}
	return h.Plan(ctx, rules, coming, a.Workloads)
}
