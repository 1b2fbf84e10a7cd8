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

// TakeOver holds the flags with which `hpafix flux` makes sure that newly dropping replicas removes no pod.
type TakeOver struct {
	// Clusters has a connection for each path, or none.
	Clusters []cluster.Connection
	Adoption Adoption
	// Adopted is set if the user states that the releases are new or already adopted.
	Adopted bool
	// Command is the current command line, which messages repeat with more flags.
	Command string
}

// A takeOverPlan is what the running releases need before any file is written.
type takeOverPlan struct {
	Adoption
	// plans are the adoptions that have something to write to a cluster.
	plans []*adopt.Plan
	// warnings say what can still remove pods after the adoptions.
	warnings []string
	// failure is set if some releases do not get all of their patches.
	failure error
}

func (p *takeOverPlan) apply(ctx context.Context, env Env) error {
	if len(p.plans) == 0 {
		return PrintLines(env.Err, p.warnings...)
	}
	ending := append([]string{"That touches no pod. Commit the patches afterwards."}, p.warnings...)
	return p.confirmAndApply(ctx, env, env.Err, proposal{plans: p.plans, ending: ending, needsConsent: true})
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
	errMayBeRunning    = errors.New("hpafix does not know whether it is running")
	errMayBeClientSide = errors.New("it may be applied client-side, where dropping replicas resets the count")
)

// planTakeOver plans the adoption of each release whose patches newly drop replicas. Where the drop is not known to be
// safe, the release keeps its old patches.
func (a Flux) planTakeOver(ctx context.Context, run *fluxRun, changes []*store.Change) (*takeOverPlan, error) {
	plans := map[*store.Change]*adopt.Plan{}
	var held []*store.Change
	var mayBeRunning []repository.Release
	for _, change := range changes {
		if len(change.NewDrops) == 0 {
			continue
		}
		plan, err := a.planRelease(ctx, run, change)
		plans[change] = plan
		if errors.Is(err, errMayBeRunning) {
			mayBeRunning = append(mayBeRunning, change.Release)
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
			change.KeepStoredPatches()
		}
	}
	isAnyWaiting, err := deferReplicasChanges(run.env, changes)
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
		p.failure = FindingsError{Message: message + a.adoptionAdvice(mayBeRunning, run.env.Host)}
	case isAnyWaiting:
		p.failure = errLacksOptionalValues
	}
	return p, nil
}

// planRelease returns a release's adoption, or nil if it needs none. An error says why it must keep its replicas.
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
		return nil, errMayBeRunning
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
	history, err := adopt.Open(ctx, c, name)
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
	rules := adopt.Rules{Engine: e, Info: engine.ClusterInfo{Namespace: history.Base.Namespace, Adopts: true}}
	next := adopt.NextUpgrade{Coming: change.Outcome, HelmRelease: &r.HelmRelease}
	plan, err := history.PlanAdoption(ctx, rules, next)
	if err != nil {
		return nil, err
	}
	if plan.Flux != nil && plan.Flux.LacksServerSideApply() {
		env.Notice(strings.Join(plan.NextSteps(), " "))
	}
	if plan.Flux != nil && plan.Flux.CorrectsDrift() {
		env.Warn(fmt.Sprintf("%s: drift detection undoes the adoption at its next interval; commit before then, "+
			"or suspend the release.", r.Origin()))
	}
	return plan, plan.DryRun(ctx)
}
