package action

import (
	"context"
	"errors"
	"fmt"
	"strconv"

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
	target := upgrade.Target{Name: args[0], Notice: env.Notice}
	if a.Line, target.Intent, err = a.Line.ReadIntent(h.Major); err != nil {
		return r, err
	}
	if target.Cluster, err = env.connect(a.Connection); err != nil {
		return r, err
	}
	plan, err := upgrade.PrepareRollback(ctx, target, revision)
	if err != nil {
		return r, err
	}
	r.Apply = func(ctx context.Context) error {
		if err := a.Adoption.prepare(ctx, env, &plan.Plan); err != nil {
			return err
		}
		return plan.Apply(ctx, h, a.Line.With("namespace", target.Cluster.Namespace))
	}
	return r, plan.Check(ctx)
}
