package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
)

// Adopt prepares a running release, so that it loses no pod when replicas is dropped or set again.
type Adopt struct {
	Adoption
	// Release is "" for workloads that Helm does not deploy.
	Release    string
	Options    config.Chosen
	Connection cluster.Connection
	// Workloads, if there are any, take the place of those that the rules would choose.
	Workloads []adopt.NamedWorkload
	// Coming is the render of the next upgrade, or nil.
	Coming *engine.Input
	// IfExists makes the command succeed if the release is not installed.
	IfExists bool
}

// Run implements Action.
func (a Adopt) Run(ctx context.Context, env Env) (r Report, _ error) {
	out := env.Out
	isUnattended := a.Yes && !a.DryRun
	hidesPlan := env.Quiet && isUnattended
	if hidesPlan {
		out = io.Discard
	}
	plan, err := a.plan(ctx, env)
	if a.IfExists && errors.Is(err, cluster.ErrNotFound) {
		return r, PrintLines(out, "Release "+a.Release+" is not installed: nothing to do.")
	}
	if err != nil {
		return r, a.explain(err, env)
	}
	for _, unread := range plan.ReadErrors {
		env.Notice(adopt.ReadErrorNotice(unread))
	}
	if hidesPlan {
		warnWithoutPlan(env, plan)
	}
	if err := PrintLines(out, plan.PreparedNotices()...); err != nil {
		return r, err
	}
	if plan.Empty() && !plan.Asks() {
		return r, PrintLines(out, append(a.nothingToDo(plan, env), plan.Warnings...)...)
	}
	p := proposal{plans: []*adopt.Plan{plan}, ending: []string{"That touches no pod."}, needsConsent: true}
	if plan.Asks() {
		p.ending = describeEffects(plan, plan.Questions())
		out = env.Out
	}
	p.ending = append(p.ending, plan.Warnings...)
	r.Apply = func(ctx context.Context) error {
		if err := a.confirmAndApply(ctx, env, out, p); err != nil {
			return err
		}
		if a.DryRun {
			return nil
		}
		return PrintLines(out, "Done. "+strings.Join(plan.NextSteps(), " "))
	}
	// The API server's dry run needs permission to write, which --dry-run must not require.
	if a.DryRun {
		return r, nil
	}
	return r, plan.DryRun(ctx)
}

// warnWithoutPlan prints the plan's warnings when --quiet hides the plan itself.
func warnWithoutPlan(env Env, plan *adopt.Plan) {
	for _, warning := range plan.Warnings {
		env.Warn(warning)
	}
	if plan.Flux != nil && !plan.Empty() {
		env.Warn(strings.Join(plan.NextSteps(), " "))
	}
}

// explain turns the error of an unsafe adoption under Flux into a FindingsError. Other errors pass unchanged.
func (a Adopt) explain(err error, env Env) error {
	stop := fmt.Sprintf("release %s is not adopted: %s", a.Release, err)
	switch {
	case errors.Is(err, adopt.ErrServerSideRefused):
		return FindingsError{Message: stop}
	case errors.Is(err, adopt.ErrClientSide):
		kubeContext := cmp.Or(a.Connection.Context, "CONTEXT")
		takeOver := env.Host.Hpafix("flux", "--path", "CLUSTER", "--kube-context", kubeContext)
		return FindingsError{Message: fmt.Sprintf("%s. Set spec.upgrade.serverSideApply: enabled on its HelmRelease, "+
			"run `%s`, and commit the field and the patches together. If you cannot use --path, commit the field "+
			"first, and run this again once the cluster has it", stop, takeOver)}
	}
	return err
}

func (a Adopt) nothingToDo(plan *adopt.Plan, env Env) []string {
	hasWorkloads := len(plan.Decisions) > 0
	if plan.Flux != nil {
		// If Flux can apply server-side, the adoption covers any commit, even one that turns autoscaling on.
		if hasWorkloads || plan.Flux.CanApplyServerSide {
			return slices.Insert(plan.NextSteps(), 0,
				plan.String()+": nothing to do in the cluster. If the patches are not yet committed:")
		}
	}
	if hasWorkloads || a.Coming != nil {
		return []string{plan.String() + ": nothing to do."}
	}
	namespace := plan.Cluster.Namespace
	render := finding.Quote("helm", "template", a.Release, "CHART", "-n", namespace, "-f", "VALUES")
	return []string{
		plan.String() + ": nothing to do, since no workload in it would lose its replicas.",
		"If the next upgrade turns autoscaling on, pass the coming render:",
		"  " + render + " | " + env.Host.Hpafix("adopt", a.Release, "-", "-n", namespace, "--yes"),
	}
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
		return adopt.EmptyHistory(c, "").PlanForWorkloads(ctx, a.Workloads)
	}
	history, err := a.openHistory(ctx, c)
	if err != nil {
		return nil, err
	}
	options, err := adopt.Recall(history.Base, a.Options, env.Notice)
	if err != nil {
		return nil, err
	}
	rules := adopt.Rules{Engine: options.Engine, Info: engine.ClusterInfo{Namespace: c.Namespace, Adopts: true}}
	if history.Base != nil {
		rules.Info.Namespace = history.Base.Namespace
	}
	var coming *engine.Outcome
	if a.Coming != nil {
		if coming, err = rules.Engine.Run(rules.Info, a.Coming); err != nil {
			return nil, err
		}
	}
	return history.PlanAdoption(ctx, rules, adopt.NextUpgrade{Named: a.Workloads, Coming: coming})
}

// openHistory reads the release's revisions. Workloads that the user names may run without any, so then a missing
// release gives an empty history, except under --if-exists.
func (a Adopt) openHistory(ctx context.Context, c *cluster.Cluster) (*adopt.History, error) {
	history, err := adopt.Open(ctx, c, a.Release)
	mayLackRecords := len(a.Workloads) > 0 && !a.IfExists
	if mayLackRecords && errors.Is(err, cluster.ErrNotFound) {
		return adopt.EmptyHistory(c, a.Release), nil
	}
	return history, err
}
