package action

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/upgrade"
)

// Rollback is Helm's rollback, with the checks and the adoption of an Upgrade.
type Rollback struct {
	Line       helm.CommandLine
	Connection cluster.Connection
	Adoption   Adoption
}

// Run implements Action.
func (a Rollback) Run(ctx context.Context, env Env) (r Report, err error) {
	name, revision, err := a.arguments()
	if err != nil {
		return r, err
	}
	if err := a.Connection.CheckDriver(); err != nil {
		return r, err
	}
	h, err := env.helm(ctx)
	if err != nil {
		return r, err
	}
	target := upgrade.Target{Name: name, Notice: env.Notice, Warn: env.Warn}
	if a.Line, target.Intent, err = a.Line.ReadIntent(h.Major); err != nil {
		return r, err
	}
	if target.Cluster, err = env.connect(a.Connection); err != nil {
		return r, err
	}
	rollback, err := upgrade.PrepareRollback(ctx, target, revision)
	if err != nil {
		return r, err
	}
	plan, err := rollback.Check(ctx)
	if err != nil {
		return r, err
	}
	r.Apply = func(ctx context.Context) error {
		if err := a.prepare(ctx, env, rollback, plan); err != nil {
			return err
		}
		return rollback.Apply(ctx, plan, h, a.Line.With("namespace", target.Cluster.Namespace))
	}
	return r, nil
}

// arguments returns the release's name and the revision. As in Helm, 0 stands for the previous revision.
func (a Rollback) arguments() (name string, revision int, err error) {
	args := a.Line.Positional()
	if len(args) == 0 || len(args) > 2 {
		return "", 0, errors.New("rollback needs the release's name: helm hpafix rollback RELEASE [REVISION]")
	}
	if len(args) == 1 {
		return args[0], 0, nil
	}
	if revision, err = strconv.Atoi(args[1]); err != nil {
		return "", 0, fmt.Errorf("%q is not the number of a revision", args[1])
	}
	return args[0], revision, nil
}

// prepare shows the plan, and makes the edits that must precede Helm's rollback. A rollback is often urgent, so without
// a terminal it needs no consent to remove pods, unless their volume claims would be deleted too.
func (a Rollback) prepare(ctx context.Context, env Env, rollback *upgrade.Rollback, plan *adopt.Plan) error {
	asksAboutPods := plan.AsksAboutClaims()
	if env.CanAsk {
		asksAboutPods = plan.Asks()
	}
	p := proposal{
		plans:        []*adopt.Plan{plan},
		ending:       describeEffects(plan, rollback.Effects(plan)),
		needsConsent: plan.Adopts() || asksAboutPods,
	}
	to := env.Err
	isRoutine := !p.needsConsent && !plan.LowersPods()
	mayHidePlan := env.Quiet && !rollback.Intent.DryRun
	if isRoutine && mayHidePlan {
		to = io.Discard
	}
	a.Adoption.DryRun = rollback.Intent.DryRun
	return a.Adoption.confirmAndApply(ctx, env, to, p)
}
