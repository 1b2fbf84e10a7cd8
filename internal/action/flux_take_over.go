package action

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/flux/repository"
	"github.com/hpafix/hpafix/internal/flux/store"
)

// TakeOver says how `hpafix flux` may know that a new drop of replicas costs no pod.
type TakeOver struct {
	// Clusters has a connection for each path, or none.
	Clusters []cluster.Connection
	Adoption Adoption
	// Adopted is the user's word that the releases are new or adopted.
	Adopted bool
	// Command is the one that runs, for the user to repeat with more flags.
	Command string
}

// A takeOverPlan is what the running releases need before any file is written.
type takeOverPlan struct {
	Adoption
	// plans are those that write to a cluster.
	plans []*adopt.Plan
	// warnings name what can still cost pods afterwards.
	warnings []string
	// failure is set if some releases do not get all of their patches.
	failure error
}

func (p *takeOverPlan) apply(ctx context.Context, env Env) error {
	if len(p.plans) == 0 {
		return PrintLines(env.Err, p.warnings...)
	}
	ending := append([]string{"That touches no pod. Commit the patches afterwards."}, p.warnings...)
	return p.carryOut(ctx, env, env.Err, proposal{plans: p.plans, ending: ending, needsConsent: true})
}

func (p *takeOverPlan) add(r repository.Release, plan *adopt.Plan) {
	if !plan.Empty() {
		p.plans = append(p.plans, plan)
	}
	for _, warning := range plan.Warnings {
		p.warnings = append(p.warnings, r.String()+": "+warning)
	}
}

var (
	errNotKnown        = errors.New("hpafix does not know whether it is running")
	errMayBeClientSide = errors.New("it may be applied client-side, where dropping replicas resets the count")
)

// planTakeOver makes each change that would newly drop a count keep its patches, unless the drop is known to be safe.
func (a Flux) planTakeOver(ctx context.Context, run *fluxRun, changes []*store.Change) (*takeOverPlan, error) {
	plans := map[*store.Change]*adopt.Plan{}
	var held []*store.Change
	var unknown []repository.Release
	for _, change := range changes {
		if len(change.NewDrops) == 0 {
			continue
		}
		plan, err := a.planRelease(ctx, run, change)
		plans[change] = plan
		if errors.Is(err, errNotKnown) {
			unknown = append(unknown, change.Release)
		}
		if errors.Is(err, adopt.ErrClientSide) || errors.Is(err, errMayBeClientSide) {
			err = fmt.Errorf("%w; set spec.upgrade.serverSideApply: enabled, and run this again", err)
		}
		if err != nil {
			held = append(held, change)
			run.env.Warn(fmt.Sprintf("%s: its patches would drop replicas, but %s.", change.Release.Origin(), err))
		}
	}
	for _, change := range changes {
		if slices.ContainsFunc(held, change.SharesPatchesWith) {
			change.Keep()
		}
	}
	isAnyInDoubt, err := leaveReplicasAlone(run.env, changes)
	if err != nil {
		return nil, err
	}

	p := &takeOverPlan{Adoption: a.Adoption}
	for _, change := range changes {
		if len(change.NewDrops) > 0 && plans[change] != nil {
			p.add(change.Release, plans[change])
		}
	}
	switch {
	case len(held) > 0:
		message := fmt.Sprintf("%d of the HelmReleases keep the patches that they have", len(held))
		p.failure = FindingsError{Message: message + a.adviceFor(unknown, run.env.Host)}
	case isAnyInDoubt:
		p.failure = errLacksOptionalValues
	}
	return p, nil
}

// planRelease returns why a release must keep its count, or else its adoption, which is nil if it needs none.
func (a Flux) planRelease(ctx context.Context, run *fluxRun, change *store.Change) (*adopt.Plan, error) {
	r := change.Release
	if r.Kustomization != nil {
		if err := run.repository.CheckNoOtherClusterApplies(ctx, run.builds, r.Kustomization); err != nil {
			return nil, err
		}
	}
	switch {
	case len(run.connections) > 0 && !r.IsRemote():
		return a.planAdoption(ctx, run.env, change, run.connections[r.Build.Cluster])
	case !a.Adopted:
		return nil, errNotKnown
	case r.Build.HasOldFlux():
		run.env.Notice(fmt.Sprintf("%s: its patches drop replicas. %s.", r.Origin(), oldFluxSteps))
	case r.MayBeClientSide():
		return nil, errMayBeClientSide
	}
	return nil, nil
}

func (a Flux) planAdoption(
	ctx context.Context, env Env, change *store.Change, connection cluster.Connection,
) (*adopt.Plan, error) {
	r := change.Release
	name, namespace := r.HelmStorage()
	if name == "" || namespace == "" {
		return nil, errors.New("its name or namespace is an unknown variable; pass what sets it in --with FILE")
	}
	connection.Namespace = namespace
	env.Host = env.Host.InContext(connection.Context)
	c, err := env.connect(connection)
	if err != nil {
		return nil, err
	}
	ctx, done := env.clusterProgress(ctx, "reading the running release "+name)
	defer done()
	h, err := adopt.Open(ctx, c, name)
	if errors.Is(err, cluster.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	e, err := engine.New(a.Options.Options, env.Host)
	if err != nil {
		return nil, err
	}
	rules := adopt.Rules{Engine: e, Info: engine.ClusterInfo{Namespace: h.Base.Namespace, Adopts: true}}
	plan, err := h.PlanAdoption(ctx, rules, adopt.NextUpgrade{Coming: change.Outcome, HelmRelease: &r.HelmRelease})
	if err != nil {
		return nil, err
	}
	if plan.Flux != nil && plan.Flux.IsOld() {
		env.Notice(strings.Join(plan.NextSteps(), " "))
	}
	if plan.Flux != nil && plan.Flux.CorrectsDrift() {
		env.Warn(fmt.Sprintf("%s: drift detection undoes the adoption at its next interval; commit before then, "+
			"or suspend the release.", r.Origin()))
	}
	return plan, plan.Try(ctx)
}
