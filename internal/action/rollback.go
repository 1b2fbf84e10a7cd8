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
	args := append(a.Line.Positional(), "0")
	if len(args) < 2 || len(args) > 3 {
		return r, errors.New("rollback needs the release's name: helm hpafix rollback RELEASE [REVISION]")
	}
	revision, err := strconv.Atoi(args[1])
	if err != nil {
		return r, fmt.Errorf("%q is not the number of a revision", args[1])
	}
	if err := a.Connection.CheckDriver(); err != nil {
		return r, err
	}
	h, err := env.helm(ctx)
	if err != nil {
		return r, err
	}
	target := upgrade.Target{Name: args[0], Notice: env.Notice, Warn: env.Warn}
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

// prepare shows the plan, and writes what must be written before Helm runs. A rollback is often urgent, so without
// a terminal it goes on to fewer pods, unless their claims would go too.
func (a Rollback) prepare(ctx context.Context, env Env, rollback *upgrade.Rollback, plan *adopt.Plan) error {
	asksAboutPods := plan.AsksAboutClaims()
	if env.CanAsk {
		asksAboutPods = plan.Asks()
	}
	p := proposal{
		plans: []*adopt.Plan{plan}, ending: endingFor(plan, rollback.Effects(plan)),
		needsConsent: plan.Adopts() || asksAboutPods,
	}
	to := env.Err
	isRoutine := !p.needsConsent && !plan.LowersPods()
	if env.Quiet && isRoutine && !rollback.Intent.DryRun {
		to = io.Discard
	}
	a.Adoption.DryRun = rollback.Intent.DryRun
	return a.Adoption.carryOut(ctx, env, to, p)
}
