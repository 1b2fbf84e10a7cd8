package action

import (
	"cmp"
	"context"
	"errors"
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
	plan, r, err := a.plan(ctx, env, false)
	if err != nil {
		return r, err
	}
	r.Apply = func(ctx context.Context) error {
		if err := showPlainConfig(plan, env); err != nil {
			return err
		}
		if err := a.Adoption.prepare(ctx, env, &plan.Plan); err != nil {
			return err
		}
		return plan.Apply(ctx)
	}
	return r, nil
}

// plan renders and checks. It returns a plan also beside the error that would stop it.
func (a Upgrade) plan(ctx context.Context, env Env, thorough bool) (*upgrade.Upgrade, Report, error) {
	chart, err := a.open(ctx, env)
	if err != nil {
		return nil, Report{}, err
	}
	request := upgrade.Request{Chart: chart.Chart, First: chart.first, Options: a.Options}
	target := upgrade.Target{Notice: env.Notice}
	if request.Command, target.Intent, err = chart.Command.ReadIntent(chart.Helm.Major); err != nil {
		return nil, Report{}, err
	}
	if target.Cluster, err = env.connect(a.Connection); err != nil {
		// Helm has the better word for it, and for arguments that are wrong besides.
		_, helmErr := request.Render(ctx)
		return nil, Report{}, cmp.Or(helmErr, err)
	}
	request.Command = request.Command.With("namespace", target.Cluster.Namespace)
	plan, err := upgrade.Prepare(ctx, target, request)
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
	return plan, r, plan.Check(ctx, thorough)
}

// showPlainConfig follows a dry run, for a user who wants to go on with the plain post-renderer.
func showPlainConfig(plan *upgrade.Upgrade, env Env) error {
	if !plan.Intent.DryRun || env.Quiet {
		return nil
	}
	config, err := plan.PlainConfig()
	if err != nil || config == "" {
		return err
	}
	env.Notice("the plain --post-renderer hpafix needs these files, beside the same options, to give these objects:")
	return PrintLines(env.Err, strings.Split(strings.TrimSpace(config), "\n")...)
}

// DiffUpgrade shows what an Upgrade would change.
type DiffUpgrade struct {
	Upgrade
	// FailsOnChange makes a diff that is not empty end in ErrChanges.
	FailsOnChange bool
}

// ErrChanges means that an upgrade would change something.
var ErrChanges = errors.New("the upgrade would change the release")

// Run implements Action.
func (a DiffUpgrade) Run(ctx context.Context, env Env) (Report, error) {
	plan, r, stop := a.plan(ctx, env, true)
	if plan == nil {
		return r, stop
	}
	// What would stop the upgrade comes after the diff, which may explain it.
	diff, err := plan.Diff()
	r.Output = [][]byte{diff}
	if err = cmp.Or(err, stop); err != nil {
		return r, err
	}
	if plan.Records.Adopts() && !a.Adoption.Yes {
		r.Summary = []string{
			"hpafix: the upgrade will adopt the running release, so without a terminal it needs --yes.",
		}
	}
	if a.FailsOnChange && len(diff) > 0 {
		return r, ErrChanges
	}
	return r, nil
}
