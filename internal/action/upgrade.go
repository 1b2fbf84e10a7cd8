package action

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/upgrade"
)

// Upgrade is Helm's install or upgrade with the repairs. It loses no pod.
type Upgrade struct {
	HelmCommand
	Connection cluster.Connection
	Adoption   Adoption
}

// Run implements Action.
func (a Upgrade) Run(ctx context.Context, env Env) (Report, error) {
	plan, r, err := a.plan(ctx, env)
	if err != nil {
		return r, err
	}
	r.Apply = func(ctx context.Context) error {
		if err := showPlainConfig(plan, env); err != nil {
			return err
		}
		if plan.Adoption != nil {
			a.Adoption.DryRun = plan.Intent.DryRun
			if err := a.Adoption.carryOut(ctx, env, env.Err, plan.Adoption, whatFollows(plan)); err != nil {
				return err
			}
		}
		return plan.Apply(ctx)
	}
	return r, nil
}

// plan renders and checks. It returns a plan also beside the error that would stop it.
func (a Upgrade) plan(ctx context.Context, env Env) (*upgrade.Plan, Report, error) {
	chart, err := a.open(ctx, env)
	if err != nil {
		return nil, Report{}, err
	}
	request := upgrade.Request{Chart: chart.Chart, First: chart.first, Options: a.Options, Notice: env.Notice}
	if request.Command, request.Intent, err = chart.Command.ReadIntent(chart.Helm.Major); err != nil {
		return nil, Report{}, err
	}
	if request.Cluster, err = env.connect(a.Connection); err != nil {
		// Helm has the better word for it, and for arguments that are wrong besides.
		_, helmErr := request.Render(ctx)
		return nil, Report{}, cmp.Or(helmErr, err)
	}
	request.Command = request.Command.With("namespace", request.Cluster.Namespace)
	plan, err := upgrade.Prepare(ctx, request)
	if err != nil {
		return nil, Report{}, err
	}
	news, routine := plan.News()
	result := plan.Outcome.WithFindings(slices.Concat(plan.Outcome.Findings, plan.Losses)).WithNotices(routine...)
	r := Report{Result: &result, Log: append(news, plan.Losses...)}
	if env.Quiet { // what an upgrade would lose is told even then
		for _, line := range lines(plan.Losses, env.Host) {
			env.Warn(line)
		}
	}
	if err := a.FailOn.check(r, env.Host); err != nil {
		return plan, r, err
	}
	return plan, r, plan.Check(ctx)
}

// whatFollows ends an adoption's plan.
func whatFollows(plan *upgrade.Plan) []string {
	effects := plan.Effects()
	if len(effects) == 0 {
		return []string{"No pod is touched, by this or by the apply that follows."}
	}
	lines := []string{"That touches no pod. In the apply that follows:"}
	for _, effect := range effects {
		lines = append(lines, "  "+effect)
	}
	return lines
}

func showPlainConfig(plan *upgrade.Plan, env Env) error {
	config, err := plan.PlainConfig()
	switch {
	case err != nil || config == "" || env.Quiet:
		return err
	case plan.Intent.DryRun:
		env.Notice(
			"the plain --post-renderer hpafix needs these files, beside the same options, to give these objects:")
		return PrintLines(env.Err, strings.Split(strings.TrimSpace(config), "\n")...)
	}
	env.Notice(
		"the plain --post-renderer hpafix would give other objects; add --dry-run to see the config that it needs.")
	return nil
}

// DiffUpgrade shows what an Upgrade would change.
type DiffUpgrade struct{ Upgrade }

// Run implements Action.
func (a DiffUpgrade) Run(ctx context.Context, env Env) (Report, error) {
	plan, r, stop := a.plan(ctx, env)
	if plan == nil {
		return r, stop
	}
	// What would stop the upgrade comes after the diff, which may explain it.
	diff, err := plan.Diff()
	r.Output = [][]byte{diff}
	return r, cmp.Or(err, stop)
}
