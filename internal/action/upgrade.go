package action

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/upgrade"
)

// Upgrade is Helm's install or upgrade with the repairs. It asks before the release loses pods.
type Upgrade struct {
	HelmCommand
	Connection cluster.Connection
	Adoption   Adoption
}

// Run implements Action.
func (a Upgrade) Run(ctx context.Context, env Env) (Report, error) {
	u, r, err := a.render(ctx, env)
	if err != nil {
		return r, err
	}
	if err := a.FailOn.check(r, env.Host); err != nil {
		return r, err
	}
	plan, err := u.Check(ctx, false)
	if err != nil {
		return r, err
	}
	r.Apply = func(ctx context.Context) error {
		if err := showPlainConfig(u, env); err != nil {
			return err
		}
		if err := a.prepare(ctx, env, u, plan); err != nil {
			return err
		}
		return u.Apply(ctx, plan)
	}
	return r, nil
}

// render renders and repairs the next revision, and reports its findings.
func (a Upgrade) render(ctx context.Context, env Env) (*upgrade.Upgrade, Report, error) {
	chart, err := a.open(ctx, env)
	if err != nil {
		return nil, Report{}, err
	}
	request := upgrade.Request{
		Chart: chart.Chart, PostRenderer: chart.first, Options: a.Options, IsConfirmed: a.Adoption.Yes,
	}
	target := upgrade.Target{Notice: env.Notice, Warn: env.Warn}
	if request.Command, target.Intent, err = chart.Command.ReadIntent(chart.Helm.Major); err != nil {
		return nil, Report{}, err
	}
	if target.Cluster, err = env.connect(a.Connection); err != nil {
		// Let Helm report the failure: it also notices wrong arguments.
		if _, helmErr := request.Render(ctx); helmErr != nil {
			return nil, Report{}, helmErr
		}
		return nil, Report{}, err
	}
	request.Command = request.Command.With("namespace", target.Cluster.Namespace)
	u, err := upgrade.Prepare(ctx, target, request)
	if err != nil {
		return nil, Report{}, err
	}
	news, routine := u.NewFindings()
	result := u.Outcome.WithFindings(slices.Concat(u.Outcome.Findings, u.Losses)).WithNotices(routine...)
	// --quiet hides the log, but the user must still see what the upgrade would lose.
	if env.Quiet {
		for _, line := range logLines(u.Losses, env.Host) {
			env.Warn(line)
		}
	}
	return u, Report{Result: &result, Log: append(news, u.Losses...)}, nil
}

// prepare makes the edits that must precede Helm's upgrade. It asks for consent only if they adopt a workload, or if
// the upgrade removes pods that the user may not mean to lose.
func (a Upgrade) prepare(ctx context.Context, env Env, u *upgrade.Upgrade, plan *adopt.Plan) error {
	a.Adoption.DryRun = u.Intent.DryRun
	p := proposal{plans: []*adopt.Plan{plan}, needsConsent: plan.Adopts() || plan.Asks()}
	if p.needsConsent {
		p.ending = describeEffects(plan, u.Effects(plan))
		return a.Adoption.confirmAndApply(ctx, env, env.Err, p)
	}
	for _, warning := range u.Warnings(plan) {
		env.Warn(warning)
	}
	if plan.Empty() {
		return nil
	}
	to := env.Err
	if env.Quiet {
		to = io.Discard
	}
	p.ending = []string{"Those edits keep rollbacks safe."}
	return a.Adoption.confirmAndApply(ctx, env, to, p)
}

// showPlainConfig prints, in a dry run, the files with which the plain post-renderer gives the same objects. They
// repeat the remembered options, so --hide-secret hides them too.
func showPlainConfig(u *upgrade.Upgrade, env Env) error {
	isHidden := env.Quiet || u.Command.IsOn("hide-secret")
	if !u.Intent.DryRun || isHidden {
		return nil
	}
	config, err := u.PlainConfig()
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
	u, r, err := a.render(ctx, env)
	if err != nil {
		return r, err
	}
	var plan *adopt.Plan
	stop := a.FailOn.check(r, env.Host)
	if stop == nil {
		plan, stop = u.Check(ctx, true)
	}
	// What would stop the upgrade comes after the diff, which may explain it.
	diff, err := u.Diff(plan)
	if err != nil {
		return r, err
	}
	r.Output = [][]byte{diff}
	if stop != nil {
		return r, stop
	}
	switch {
	case a.Adoption.Yes: // The user has already agreed.
	case plan.Asks():
		r.Summary = []string{"hpafix: the upgrade will take pods away, so without a terminal it needs --yes."}
	case plan.Adopts():
		r.Summary = []string{
			"hpafix: the upgrade will adopt the running release, so without a terminal it needs --yes.",
		}
	}
	if a.FailsOnChange && len(diff) > 0 {
		return r, ErrChanges
	}
	return r, nil
}
